/* The write barrier. Its twin is the property that classes/barrier.py generates. */

#include "speedups.h"

typedef struct {
    PyObject_HEAD
    PyObject *twin; /* first, as in StandIn */
    PyTypeObject *owner;
    Py_ssize_t offset;
    PyTypeObject *type; /* of the values that may be quick, or NULL if none are */
    long long bits, int_low, int_high;
    double low, high, step;
    int is_f32, axis;
} Field;

/* Whether a value is good, and is not equal to the old one. */
typedef enum { UNUSUAL, SAME, NEW } Verdict;

static Verdict judge_float(Field *field, double *value, double old) {
    if (!(*value >= field->low && *value <= field->high)) return UNUSUAL;
    if (field->is_f32) {
        if (*value != 0 && fabs(*value) < 2e-38) return UNUSUAL;
        *value = (float)*value;
    } else if (field->step) {
        *value = (nearbyint(*value / field->step) + 0.0) * field->step; /* never -0.0 */
    }
    return *value == old ? SAME : NEW;
}

static Verdict judge_other(Field *field, PyObject *value, PyObject *old) {
    long long number, old_number;
    if (field->type == &PyBool_Type) return value == old ? SAME : NEW;
    if (field->type == &PyUnicode_Type) {
        if (!PyUnicode_IS_COMPACT_ASCII(value) || !PyUnicode_IS_COMPACT(old)) return UNUSUAL;
        return PyUnicode_Compare(value, old) == 0 ? SAME : NEW;
    }
    if (!read_int(value, &number) || !read_int(old, &old_number)) return UNUSUAL;
    if (number < field->int_low || number > field->int_high) return UNUSUAL;
    return number == old_number ? SAME : NEW;
}

static bool stays_in_zone(Field *field, PyObject *entity, double value) {
    PyObject *zone = SLOT(entity, Slots, _zone);
    PyObject *low = field->axis == 'x' ? GET(zone, Zone, min_x) : GET(zone, Zone, min_y);
    PyObject *high = field->axis == 'x' ? GET(zone, Zone, max_x) : GET(zone, Zone, max_y);
    return is_exactly(low, &PyFloat_Type) && value >= PyFloat_AS_DOUBLE(low) &&
           is_exactly(high, &PyFloat_Type) && value <= PyFloat_AS_DOUBLE(high);
}

/* The list of written entities, unless a Waker stands in for it. */
static PyObject *written_so_far(PyObject *entity) {
    PyObject *written = GET(SLOT(entity, Actor, world), World, _thinkwheel_written);
    return is_exactly(written, &PyList_Type) ? written : NULL;
}

static int set_by_twin(Field *field, PyObject *entity, PyObject *value) {
    return PyProperty_Type.tp_descr_set(field->twin, entity, value);
}

/* Only exact numbers and text are compared or freed here, so no other code can run meanwhile. */
static int field_set(PyObject *self, PyObject *entity, PyObject *value) {
    Field *field = (Field *)self;
    PyObject *old = get_slot(entity, field->owner, field->offset), *written = NULL;
    if (!is_exactly(value, field->type) || !is_exactly(old, field->type))
        return set_by_twin(field, entity, value);

    bool is_float = field->type == &PyFloat_Type;
    double number = is_float ? PyFloat_AS_DOUBLE(value) : 0;
    Verdict verdict = is_float ? judge_float(field, &number, PyFloat_AS_DOUBLE(old))
                               : judge_other(field, value, old);
    if (verdict == SAME) return 0;
    long long dirty;
    if (verdict == UNUSUAL || !read_int(SLOT(entity, Slots, _dirty), &dirty) ||
        (!dirty && !(written = written_so_far(entity))) ||
        (field->axis && !stays_in_zone(field, entity, number)))
        return set_by_twin(field, entity, value);

    if (written && PyList_Append(written, entity) < 0) return -1;
    if ((dirty | field->bits) != dirty) {
        PyObject *mask = PyLong_FromLongLong(dirty | field->bits);
        if (!mask) return -1;
        Py_SETREF(SLOT(entity, Slots, _dirty), mask);
    }
    if (is_float && Py_REFCNT(old) == 1) { /* nobody else can see it, and it is in cache */
        ((PyFloatObject *)old)->ob_fval = number;
        return 0;
    }
    PyObject *stored = is_float ? PyFloat_FromDouble(number) : Py_NewRef(value);
    if (!stored) return -1;
    Py_SETREF(AT(entity, field->offset), stored);
    return 0;
}

static PyObject *field_get(PyObject *self, PyObject *entity, PyObject *type) {
    Field *field = (Field *)self;
    PyObject *value = get_slot(entity, field->owner, field->offset);
    return value ? Py_NewRef(value) : PyProperty_Type.tp_descr_get(field->twin, entity, type);
}

static PyObject *field_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    Field *field = (Field *)type->tp_alloc(type, 0);
    if (!field) return NULL;
    PyObject *twin, *slot, *low, *high;
    PyTypeObject *owner, *quick;
    if (!PyArg_ParseTuple(arguments, "O!O!OLC(O!OOpd)", &PyProperty_Type, &twin, &PyType_Type,
                          &owner, &slot, &field->bits, &field->axis, &PyType_Type, &quick, &low,
                          &high, &field->is_f32, &field->step) ||
        (field->offset = offset_of(slot, owner)) < 0)
        goto failed;
    if (!Actor_type || !PyType_IsSubtype(owner, Actor_type)) {
        PyErr_SetString(PyExc_TypeError, "only entities and worlds have fields");
        goto failed;
    }
    field->twin = Py_NewRef(twin);
    field->owner = (PyTypeObject *)Py_NewRef(owner);
    field->axis = field->axis == 'x' || field->axis == 'y' ? field->axis : 0;
    if (quick == &PyFloat_Type) {
        field->low = PyFloat_AsDouble(low), field->high = PyFloat_AsDouble(high);
    } else if (quick == &PyLong_Type) {
        field->int_low = PyLong_AsLongLong(low), field->int_high = PyLong_AsLongLong(high);
    } else if (quick != &PyBool_Type && quick != &PyUnicode_Type) {
        quick = NULL;
    }
    field->type = quick;
    if (!PyErr_Occurred()) return (PyObject *)field;
failed:
    Py_DECREF(field);
    return NULL;
}

/* No tp_clear: every cycle through a field also passes its class's dict, which has one. */
static int field_traverse(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(((Field *)self)->twin);
    Py_VISIT(((Field *)self)->owner);
    return 0;
}

static void field_free(PyObject *self) {
    PyObject_GC_UnTrack(self);
    Py_XDECREF(((Field *)self)->twin);
    Py_XDECREF(((Field *)self)->owner);
    PyObject_GC_Del(self);
}

PyTypeObject FieldType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "thinkwheel.speedups.native.Field",
    .tp_basicsize = sizeof(Field),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_new = field_new,
    .tp_traverse = field_traverse,
    .tp_dealloc = field_free,
    .tp_descr_get = field_get,
    .tp_descr_set = field_set,
    LOOKS_LIKE_TWIN,
};
