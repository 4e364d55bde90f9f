/* Shortcuts through the hottest Python functions.
 *
 * Each has a plain twin, which says what is right. A shortcut takes only the common case, and
 * decides that before it changes anything. Every other case, and so every error, goes to the twin.
 * Both work on the same objects: the C keeps no state of a world's.
 */

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <structmember.h>
#include <stdbool.h>

/* The classes whose slots are read here. Python names each with `@shared_with_c`. */
#define CLASSES(X) \
    X(Timer) X(Schedule) X(Ticker) X(Changes) X(Zone) X(Group) X(Engine) X(Slots) X(Actor) X(World)

#define SLOTS(X) \
    X(Timer, _due) X(Timer, _order) X(Timer, _schedule) \
    X(Schedule, recent) X(Schedule, rescheduled) X(Schedule, _placed) \
    X(Ticker, state) X(Ticker, time) \
    X(Changes, written) \
    X(Zone, min_x) X(Zone, max_x) X(Zone, min_y) X(Zone, max_y) \
    X(Group, rows) \
    X(Engine, ticker) X(Engine, changes) \
    X(Slots, _access) X(Slots, _dirty) X(Slots, _group) X(Slots, _key) X(Slots, _zone) \
    X(Actor, world) \
    X(World, _thinkwheel_engine)

#define DECLARE_CLASS(class) extern PyTypeObject *class##_type;
#define DECLARE_SLOT(class, name) extern Py_ssize_t class##_##name;
CLASSES(DECLARE_CLASS)
SLOTS(DECLARE_SLOT)

#define AT(object, offset) (*(PyObject **)((char *)(object) + (offset)))

/* A slot of an object that is known to be of the class. It is NULL while unset. */
#define SLOT(object, class, name) AT(object, class##_##name)

/* A borrowed reference, or NULL if the object is NULL or of another class. So these chain. */
#define GET(object, class, name) get_slot(object, class##_type, class##_##name)

static inline bool is_a(PyObject *object, PyTypeObject *type) {
    return object && type && PyObject_TypeCheck(object, type);
}

static inline PyObject *get_slot(PyObject *object, PyTypeObject *type, Py_ssize_t offset) {
    return is_a(object, type) ? AT(object, offset) : NULL;
}

static inline bool is_exactly(PyObject *object, PyTypeObject *type) {
    return object && Py_IS_TYPE(object, type);
}

/* False unless it is an int of up to 64 bits. */
static inline bool read_int(PyObject *object, long long *number) {
    int overflow = 1;
    if (is_exactly(object, &PyLong_Type)) *number = PyLong_AsLongLongAndOverflow(object, &overflow);
    return !overflow;
}

/* Where the instances of `owner` keep a slot, from its descriptor. -1 with an error, if it is none. */
Py_ssize_t offset_of(PyObject *descriptor, PyTypeObject *owner);

extern PyTypeObject FieldType, WorldTimeType, SetNextThinkType, EncoderType;

PyObject *prefetch(PyObject *module, PyObject *timers);
PyObject *join_rows(PyObject *module, PyObject *arguments);
PyObject *write_deltas(PyObject *module, PyObject *arguments);
