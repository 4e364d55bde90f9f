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

#ifdef __GNUC__ /* Nothing here is exported, so each offset and function is reached directly. */
#pragma GCC visibility push(hidden)
#endif

/* The classes whose slots are read here. Python names each with `@shared_with_c`. */
#define CLASSES(X) \
    X(Timer) X(Schedule) X(Ticker) X(Changes) X(Zone) X(Group) X(Slots) X(Actor) \
    X(World) X(WebSocket) X(RateLimit) X(Inputs) X(Input) X(Sender) X(Counters) X(Session) \
    X(Sessions) X(Events) X(Connection) X(Viewer) X(View) X(Catalog) X(Runtime) X(Lifecycle) \
    X(Sockets) X(Registry) X(InputRecorder) X(StateCapture)

#define SLOTS(X) \
    X(Timer, _due) X(Timer, _order) X(Timer, _schedule) \
    X(Schedule, recent) X(Schedule, rescheduled) X(Schedule, _placed) X(Schedule, now) \
    X(Schedule, last_time) X(Schedule, last_known) X(Schedule, time) \
    X(Ticker, state) X(Ticker, schedule) X(Ticker, tempo) \
    X(Changes, written) X(Changes, visibility) X(Changes, touched) X(Changes, carried) \
    X(Changes, emitted) X(Changes, teleported) \
    X(Zone, min_x) X(Zone, max_x) X(Zone, min_y) X(Zone, max_y) \
    X(Group, rows) X(Group, listed) \
    X(Slots, _access) X(Slots, _dirty) X(Slots, _group) X(Slots, _key) X(Slots, _zone) \
    X(Actor, world) \
    X(World, _thinkwheel_written) \
    X(WebSocket, _is_writable) X(WebSocket, _awaits_turn) X(WebSocket, _connection) \
    X(WebSocket, _unread) X(WebSocket, _fragments) X(WebSocket, _max_length) \
    X(WebSocket, _unwritten) X(WebSocket, _sockets) X(WebSocket, _transport) \
    X(WebSocket, _takes_parts) \
    X(RateLimit, rate) X(RateLimit, tokens) X(RateLimit, _filled_at) X(RateLimit, _excess) \
    X(Inputs, _ticker) X(Inputs, observers) X(Inputs, witness) \
    X(Input, caller) X(Input, kind) X(Input, target) X(Input, name) X(Input, arguments) \
    X(Sender, has_room) X(Sender, _sent) X(Sender, _check_at) X(Sender, _counters) \
    X(Sender, _write) X(Sender, _review_at) X(Sender, _review_time) X(Sender, _now) \
    X(Sender, _events_sent) \
    X(Counters, bytes_sent) X(Counters, bytes_received) X(Counters, calls) \
    X(Session, viewer) X(Session, connection) X(Session, events) X(Session, takes_calls) \
    X(Session, last_call) X(Session, _last_call_sent) X(Session, _catalog_sent) \
    X(Session, _sessions) X(Session, holds) X(Session, rate_limit) X(Session, steering) \
    X(Session, downloads) X(Session, is_joined) \
    X(Sessions, _ticker) X(Sessions, _catalog) X(Sessions, due) X(Sessions, _many_bytes) \
    X(Events, unsent) X(Events, unsent_bytes) \
    X(Connection, sender) X(Connection, session) X(Connection, is_open) X(Connection, _inbox) \
    X(Connection, _set_aside) X(Connection, _is_resuming) X(Connection, _is_paused) \
    X(Connection, _is_leaving) X(Connection, _any_depth) X(Connection, _silent_pings) \
    X(Connection, _runtime) X(Connection, _process) X(Connection, _now) X(Connection, _counters) \
    X(Connection, _turn_seconds) X(Connection, _calls) \
    X(Runtime, ticker) X(Runtime, lifecycle) X(Runtime, sessions) X(Runtime, inputs) \
    X(Sockets, _to_write) X(Sockets, _message) X(Sockets, _framed) \
    X(Lifecycle, stage) \
    X(Viewer, view) X(Viewer, _registry) X(Viewer, _changes) \
    X(Registry, entities) \
    X(View, parts) X(View, is_current) \
    X(Catalog, entries) \
    X(InputRecorder, _schedule) X(InputRecorder, _now) X(InputRecorder, _began) \
    X(InputRecorder, _listed) X(InputRecorder, _hot) X(InputRecorder, _running) \
    X(StateCapture, _recorder) X(StateCapture, _settings) X(StateCapture, _is_steady) \
    X(StateCapture, _world) X(StateCapture, _numbers)

/* The methods that Python marks `@with_shortcut`, and how many arguments each takes. */
#define SHORTCUTS(X) \
    X(Timer, set_next_think, 2) X(WebSocket, data_received, 2) X(RateLimit, fill, 2) \
    X(Inputs, enter, 2) X(Inputs, leave, 3) X(Session, send_frame, 2) X(WebSocket, send, 2) \
    X(WebSocket, write, 1) X(Connection, receive, 2) X(Connection, _handle_inbox, 3) \
    X(Session, emit, 2) X(Runtime, flush, 1) X(Sockets, write_soon, 2) \
    X(InputRecorder, begin, 2) X(StateCapture, _read, 2)

/* The methods that they call, and the constants of the twin's module that they read. */
#define NAMES(X) \
    X(receive) X(_end_connection) X(write_soon) X(append) X(is_closing) X(write) \
    X(check_lease) X(fill) X(flush) X(serial) X(extend) X(popleft) X(_handle_inbox) \
    X(_take_turn) X(resume_soon) X(_take_step) X(_handle_other) X(writelines) \
    X(_take_events) X(_send) X(_limit_events) X(begin) X(id) X(_seat) X(identity) X(call) \
    X(options) X(_thinkwheel_labels) X(locked) X(frames) X(is_open) X(must_be_whole) \
    X(_end_short_frame) X(target) \
    X(SHORT_READ) X(COPIED_BYTES) X(ASLEEP) X(TASK) X(_cause) X(TICKING) X(RUNNING) X(Call) \
    X(Step) X(_decode) X(_encode) X(Raw) X(OVERHEAD) X(CALL) X(InputEntry) X(_encode_entry) \
    X(plan_for) X(Table) X(LOOK_AFTER)

#define SHORTCUT(class, method) \
    PyObject *class##_##method(PyObject *globals, PyObject *const *arguments)
#define USE_TWIN NULL /* with no error set */
/* It is looked up once and kept, so a name must mean the same in every twin's module. */
#define GLOBAL(name) \
    (global_##name ? global_##name \
                   : (global_##name = Py_XNewRef(PyDict_GetItemWithError(globals, name_##name))))

#define DECLARE_CLASS(class) extern PyTypeObject *class##_type;
#define DECLARE_SLOT(class, name) extern Py_ssize_t class##_##name;
CLASSES(DECLARE_CLASS)
SLOTS(DECLARE_SLOT)
#define DECLARE_SHORTCUT(class, method, count) SHORTCUT(class, method);
#define DECLARE_NAME(name) extern PyObject *name_##name, *global_##name;
SHORTCUTS(DECLARE_SHORTCUT)
NAMES(DECLARE_NAME)

#define AT(object, offset) (*(PyObject **)((char *)(object) + (offset)))

/* A slot of an object that is known to be of the class. It is NULL while unset. */
#define SLOT(object, class, name) AT(object, class##_##name)

/* A borrowed reference, or NULL if the object is NULL or of another class. So these chain. */
#define GET(object, class, name) get_slot(object, class##_type, class##_##name)

/* By its layout: a base that has slots is always on this line. */
static inline bool is_a(PyObject *object, PyTypeObject *type) {
    PyTypeObject *base = object ? Py_TYPE(object) : NULL;
    while (base && base != type) base = base->tp_base;
    return base;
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

static inline bool read_float(PyObject *object, double *number) {
    if (is_exactly(object, &PyFloat_Type)) *number = PyFloat_AS_DOUBLE(object);
    return is_exactly(object, &PyFloat_Type);
}

static inline bool read_number(PyObject *object, double *number) {
    long long whole;
    return read_int(object, &whole) ? (*number = (double)whole, true) : read_float(object, number);
}

static inline bool is_empty(PyObject *object) {
    return (is_exactly(object, &PyList_Type) || is_exactly(object, &PyBytes_Type)) &&
           !Py_SIZE(object);
}

/* Those that return a bool from here on return false with an error set. */

/* Takes a new reference, or NULL from what failed to make one. */
static inline bool replace(PyObject **slot, PyObject *value) {
    if (value) Py_XSETREF(*slot, value);
    return value;
}

static inline bool add_to(PyObject **slot, long long amount) {
    long long number;
    if (read_int(*slot, &number)) return replace(slot, PyLong_FromLongLong(number + amount));
    return PyErr_SetString(PyExc_TypeError, "a count is not an int"), false;
}

static inline bool drop(PyObject *result) {
    Py_XDECREF(result);
    return result;
}

static inline PyObject *none_if(bool went_well) { return went_well ? Py_NewRef(Py_None) : NULL; }

/* These hold what they are given, so it may be borrowed. But any code may run under them, so a
 * slot that was read before must be read again. The first argument of CALL is `self`. */
PyObject *call_method(PyObject *name, PyObject **arguments, size_t count);
#define CALL(name, ...) \
    call_method(name_##name, (PyObject *[]){__VA_ARGS__}, \
                sizeof((PyObject *[]){__VA_ARGS__}) / sizeof(PyObject *))
#define DO(name, ...) drop(CALL(name, __VA_ARGS__))

static inline bool call_with(PyObject *function, PyObject *argument) {
    bool went_well = drop(PyObject_CallOneArg(Py_NewRef(function), argument));
    Py_DECREF(function);
    return went_well;
}

static inline PyObject *read_clock(PyObject *clock) {
    return clock ? PyObject_CallNoArgs(clock) : PyErr_Format(PyExc_TypeError, "it has no clock");
}

/* Where the instances of `owner` keep a slot, from its descriptor. -1 with an error, if it is none. */
Py_ssize_t offset_of(PyObject *descriptor, PyTypeObject *owner);

/* A shortcut in a class's dict has its twin's attributes, `__class__` included. So `inspect`,
 * `unittest.mock` and the inspector take it for the property or function that it stands for. */
typedef struct {
    PyObject_HEAD
    PyObject *twin;
} StandIn;

PyObject *get_from_twin(PyObject *stand_in, PyObject *name);
int set_on_twin(PyObject *stand_in, PyObject *name, PyObject *value);
extern PyGetSetDef twins_doc[];
#define LOOKS_LIKE_TWIN \
    .tp_getattro = get_from_twin, .tp_setattro = set_on_twin, .tp_getset = twins_doc

extern PyTypeObject FieldType, WorldTimeType, MethodType, EncoderType, SearchType, AheadType;

/* These ask memory for an object, and for what it refers to. It may be NULL. */
void prefetch_object(PyObject *object);
void prefetch_slots(PyObject *object);
/* For each turn of a loop over a list. `look_closer` gets a later item, whose slots have come. */
void look_ahead(PyObject *list, Py_ssize_t index, void (*look_closer)(PyObject *));

PyObject *join_rows(PyObject *module, PyObject *arguments);
PyObject *write_deltas(PyObject *module, PyObject *arguments);
PyObject *deliver(PyObject *module, PyObject *groups);
PyObject *block_differences(PyObject *module, PyObject *arguments);
PyObject *in_sight(PyObject *module, PyObject *arguments);
PyObject *group_written(PyObject *module, PyObject *arguments);
PyObject *read_columns(PyObject *module, PyObject *const *arguments, Py_ssize_t count);

#ifdef __GNUC__ /* What a later system header declares could not be linked if it were hidden. */
#pragma GCC visibility pop
#endif
