/* What nearly every think does: `self.set_next_think(self.world.time + period)`.
 * The twins are Timer.set_next_think and World.time.
 */

#include "speedups.h"

static PyObject *time_get(PyObject *self, PyObject *world, PyObject *type) {
    PyObject *time = GET(GET(world, Timer, _schedule), Schedule, time);
    if (is_exactly(time, &PyFloat_Type) && PyFloat_AS_DOUBLE(time)) return Py_NewRef(time);
    return PyProperty_Type.tp_descr_get(((StandIn *)self)->twin, world, type);
}

static int time_set(PyObject *self, PyObject *world, PyObject *value) {
    return PyProperty_Type.tp_descr_set(((StandIn *)self)->twin, world, value);
}

static PyObject *time_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    PyObject *twin;
    if (!PyArg_ParseTuple(arguments, "O!", &PyProperty_Type, &twin)) return NULL;
    StandIn *shortcut = (StandIn *)type->tp_alloc(type, 0);
    if (shortcut) shortcut->twin = Py_NewRef(twin);
    return (PyObject *)shortcut;
}

PyTypeObject WorldTimeType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "thinkwheel.speedups.native.WorldTime",
    .tp_basicsize = sizeof(StandIn),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = time_new,
    .tp_descr_get = time_get,
    .tp_descr_set = time_set,
    LOOKS_LIKE_TWIN,
};

/* As Schedule.number. Timers hash by identity, so no other code runs. */
static int number(PyObject *schedule, PyObject *timer) {
    int result = PySet_Add(SLOT(schedule, Schedule, rescheduled), timer);
    long long placed;
    if (result < 0 || !read_int(SLOT(schedule, Schedule, _placed), &placed)) return result;
    PyObject *order = PyLong_FromLongLong(placed + 1);
    if (!order) return -1;
    Py_SETREF(SLOT(schedule, Schedule, _placed), Py_NewRef(order));
    Py_XSETREF(SLOT(timer, Timer, _order), order);
    return 0;
}

/* The tick and the batch that this tick has already found for the same time, or NULL. */
static PyObject *find_known(PyObject *schedule, PyObject *time) {
    double last;
    if (read_float(SLOT(schedule, Schedule, last_time), &last) && last == PyFloat_AS_DOUBLE(time))
        return Py_XNewRef(SLOT(schedule, Schedule, last_known));
    PyObject *recent = SLOT(schedule, Schedule, recent);
    if (!is_exactly(recent, &PyDict_Type)) return NULL;
    Py_INCREF(recent); /* another key may be of a class with an `__eq__` */
    PyObject *known = Py_XNewRef(PyDict_GetItemWithError(recent, time));
    Py_DECREF(recent);
    return known;
}

/* 1 if the timer was idle, and has joined that batch. */
static int join_known_batch(PyObject *schedule, PyObject *timer, PyObject *time) {
    PyObject *known = find_known(schedule, time);
    if (!known) return PyErr_Occurred() ? -1 : 0;

    long long due;
    int result = 0;
    PyObject *rescheduled = SLOT(schedule, Schedule, rescheduled);
    if (PyTuple_CheckExact(known) && PyTuple_GET_SIZE(known) == 2 && rescheduled &&
        read_int(SLOT(timer, Timer, _due), &due) && !due) {
        Py_SETREF(SLOT(timer, Timer, _due), Py_NewRef(PyTuple_GET_ITEM(known, 0)));
        bool has_failed = PyList_Append(PyTuple_GET_ITEM(known, 1), timer) < 0 ||
                          (rescheduled != Py_None && number(schedule, timer) < 0);
        result = has_failed ? -1 : 1;
    }
    Py_DECREF(known);
    return result;
}

SHORTCUT(Timer, set_next_think) {
    PyObject *schedule = GET(arguments[0], Timer, _schedule);
    if (!PyFloat_CheckExact(arguments[1]) || !is_a(schedule, Schedule_type)) return USE_TWIN;
    Py_INCREF(schedule);
    int result = join_known_batch(schedule, arguments[0], arguments[1]);
    Py_DECREF(schedule);
    return result ? none_if(result > 0) : USE_TWIN;
}
