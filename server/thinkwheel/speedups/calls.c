/* A call's way in. The rules for what it may reach, and for who may make it, are not here. */

#include "speedups.h"

#define HEADER 2
#define MASK 4

/* How many bytes the first message takes up, with its length. 0 unless it is binary and whole. */
static Py_ssize_t measure_message(const unsigned char *data, Py_ssize_t size, Py_ssize_t *length) {
    if (size < HEADER + MASK || data[0] != 0x82 || data[1] < 0x80 || data[1] == 0xff) return 0;
    bool is_medium = data[1] == 0xfe;
    *length = is_medium ? data[2] << 8 | data[3] : data[1] - 0x80;
    Py_ssize_t whole = HEADER + 2 * is_medium + MASK + *length;
    return whole <= size ? whole : 0;
}

/* NULL with no error, unless the data is nothing but such messages. */
static PyObject *unmask_messages(const unsigned char *data, Py_ssize_t size, long long max_length) {
    PyObject *messages = PyList_New(0);
    for (Py_ssize_t whole, length; messages && size; data += whole, size -= whole) {
        whole = measure_message(data, size, &length);
        PyObject *message =
            whole && length <= max_length ? PyBytes_FromStringAndSize(NULL, length) : NULL;
        if (message) {
            const unsigned char *masked = data + whole - length, *mask = masked - MASK;
            for (Py_ssize_t at = 0; at < length; at++)
                PyBytes_AS_STRING(message)[at] = (char)(masked[at] ^ mask[at % MASK]);
        }
        if (!message || PyList_Append(messages, message) < 0) Py_CLEAR(messages);
        Py_XDECREF(message);
    }
    return messages;
}

SHORTCUT(WebSocket, data_received) {
    PyObject *self = arguments[0], *data = arguments[1];
    long long max_length, short_read;
    if (GET(self, WebSocket, _is_writable) != Py_True ||
        SLOT(self, WebSocket, _connection) == Py_None ||
        SLOT(self, WebSocket, _awaits_turn) != Py_False ||
        !is_empty(SLOT(self, WebSocket, _unread)) || !is_empty(SLOT(self, WebSocket, _fragments)) ||
        !read_int(SLOT(self, WebSocket, _max_length), &max_length) ||
        !read_int(GLOBAL(SHORT_READ), &short_read) || !PyBytes_CheckExact(data) || is_empty(data) ||
        PyBytes_GET_SIZE(data) > short_read)
        return USE_TWIN;
    prefetch_object(SLOT(self, WebSocket, _connection));
    PyObject *messages = unmask_messages((unsigned char *)PyBytes_AS_STRING(data),
                                         PyBytes_GET_SIZE(data), max_length);
    if (!messages) return USE_TWIN;
    bool went_well = DO(receive, SLOT(self, WebSocket, _connection), messages);
    Py_DECREF(messages);
    if (went_well && SLOT(self, WebSocket, _is_writable) != Py_True)
        went_well = DO(_end_connection, self, SLOT(self, WebSocket, _connection));
    return none_if(went_well);
}

static bool has_no_items(PyObject *deque) { return deque && PyObject_Length(deque) == 0; }

static PyObject *ticker_state(PyObject *connection) {
    return GET(GET(GET(connection, Connection, _runtime), Runtime, ticker), Ticker, state);
}

static bool count_received(PyObject *counters, PyObject *messages) {
    Py_ssize_t size = 0;
    for (Py_ssize_t index = 0; index < PyList_GET_SIZE(messages); index++)
        size += PyBytes_Size(PyList_GET_ITEM(messages, index));
    return !PyErr_Occurred() && add_to(&SLOT(counters, Counters, bytes_received), size);
}

/* Among many clients, little of what this one's call will read is still in the cache. */
static void prefetch_client(PyObject *connection, PyObject *session) {
    prefetch_slots(connection);
    prefetch_object(session);
    PyObject *runtime = GET(connection, Connection, _runtime);
    prefetch_slots(runtime);
    prefetch_slots(session);
    prefetch_slots(GET(session, Session, rate_limit));
    PyObject *viewer = GET(session, Session, viewer);
    prefetch_slots(viewer);
    prefetch_slots(GET(viewer, Viewer, _changes));
    prefetch_slots(GET(viewer, Viewer, _registry));
    prefetch_slots(GET(runtime, Runtime, inputs));
}

/* Ids are ints, so the lookup runs no other code. False with an error set. */
static bool prefetch_target(PyObject *session, PyObject *call) {
    PyObject *registry = GET(GET(session, Session, viewer), Viewer, _registry);
    PyObject *entities = GET(registry, Registry, entities), *id = PyObject_GetAttr(call, name_target);
    if (is_exactly(entities, &PyDict_Type) && is_exactly(id, &PyLong_Type))
        prefetch_slots(PyDict_GetItem(entities, id));
    return drop(id);
}

static bool begin_turn(PyObject *self) {
    PyObject *session = Py_NewRef(SLOT(self, Connection, session));
    PyObject *began = read_clock(SLOT(self, Connection, _now));
    bool went_well = began && DO(check_lease, SLOT(self, Connection, _process)) &&
                     DO(fill, SLOT(session, Session, rate_limit), began) &&
                     DO(_handle_inbox, self, session, began);
    Py_XDECREF(began);
    Py_DECREF(session);
    return went_well;
}

/* A seated client that takes calls, between ticks. It needs `_take_turn` only for what is left. */
SHORTCUT(Connection, receive) {
    PyObject *self = arguments[0], *messages = arguments[1];
    PyObject *session = GET(self, Connection, session);
    prefetch_client(self, session);
    PyObject *state = ticker_state(self);
    if (!state || state == GLOBAL(TICKING) || !PyList_CheckExact(messages) ||
        GET(session, Session, takes_calls) != Py_True ||
        GET(SLOT(self, Connection, sender), Sender, has_room) != Py_True ||
        !is_a(SLOT(self, Connection, _counters), Counters_type) ||
        SLOT(self, Connection, is_open) != Py_True ||
        SLOT(self, Connection, _is_resuming) != Py_False ||
        SLOT(self, Connection, _is_paused) != Py_False ||
        SLOT(self, Connection, _is_leaving) != Py_False)
        return USE_TWIN;
    return none_if(replace(&SLOT(self, Connection, _silent_pings), PyLong_FromLong(0)) &&
                   count_received(SLOT(self, Connection, _counters), messages) &&
                   DO(extend, SLOT(self, Connection, _inbox), messages) &&
                   begin_turn(self) &&
                   (has_no_items(SLOT(self, Connection, _inbox)) || DO(_take_turn, self)) &&
                   DO(flush, SLOT(self, Connection, _runtime)));
}

/* The first message of the inbox, if it may be handled now. Else NULL, with no error. */
static PyObject *peek(PyObject *globals, PyObject *self, PyObject *session) {
    PyObject *lifecycle = GET(SLOT(self, Connection, _runtime), Runtime, lifecycle);
    PyObject *inbox = SLOT(self, Connection, _inbox), *decode = GLOBAL(_decode);
    long long holds;
    if (SLOT(session, Session, takes_calls) != Py_True || !inbox || !decode ||
        !read_int(SLOT(session, Session, holds), &holds) || holds ||
        GET(lifecycle, Lifecycle, stage) != GLOBAL(RUNNING) || ticker_state(self) == GLOBAL(ASLEEP) ||
        !has_no_items(SLOT(self, Connection, _set_aside)))
        return NULL;
    PyObject *data = PySequence_GetItem(inbox, 0);
    PyObject *message = data ? PyObject_CallOneArg(decode, data) : NULL;
    Py_XDECREF(data);
    if (!message) PyErr_Clear();
    return message;
}

/* False, with no error, if an input may be ahead of it, its serial does not rise, or it is over the
 * rate limit. */
static bool take_call(PyObject *self, PyObject *session, PyObject *call) {
    if (SLOT(session, Session, steering) != Py_None || !prefetch_target(session, call)) return false;
    PyObject *serial = PyObject_GetAttr(call, name_serial);
    PyObject *rate_limit = SLOT(session, Session, rate_limit);
    PyObject *counters = SLOT(self, Connection, _counters);
    long long number, last_call;
    double tokens;
    bool is_taken =
        read_int(serial, &number) && read_int(SLOT(session, Session, last_call), &last_call) &&
        number > last_call && read_float(GET(rate_limit, RateLimit, tokens), &tokens) &&
        tokens >= 1 && is_a(counters, Counters_type) &&
        replace(&SLOT(session, Session, last_call), Py_NewRef(serial)) &&
        replace(&SLOT(rate_limit, RateLimit, tokens), PyFloat_FromDouble(tokens - 1)) &&
        add_to(&SLOT(counters, Counters, calls), 1) && DO(popleft, SLOT(self, Connection, _inbox)) &&
        DO(receive, SLOT(self, Connection, _calls), session, call);
    Py_XDECREF(serial);
    return is_taken;
}

/* False, with no error, if it is a call that the twin must see to. */
static bool take(PyObject *globals, PyObject *const *arguments, PyObject *message) {
    PyObject *self = arguments[0], *session = arguments[1], *began = arguments[2];
    PyObject *kind = (PyObject *)Py_TYPE(message);
    if (kind == GLOBAL(Call)) return take_call(self, session, message);
    return DO(popleft, SLOT(self, Connection, _inbox)) &&
           (kind == GLOBAL(Step) ? DO(_take_step, self, session, message, began)
                                 : DO(_handle_other, self, session, message));
}

static bool is_turn_over(PyObject *connection, PyObject *began) {
    PyObject *clock = read_clock(SLOT(connection, Connection, _now));
    double now, then, seconds;
    bool is_in_time = read_number(clock, &now) && read_number(began, &then) &&
                      read_number(SLOT(connection, Connection, _turn_seconds), &seconds) &&
                      now <= then + seconds;
    Py_XDECREF(clock);
    return !is_in_time;
}

/* It takes messages from the front of the inbox. From the first unusual one, the twin goes on. */
SHORTCUT(Connection, _handle_inbox) {
    PyObject *self = arguments[0], *session = arguments[1], *message;
    if (GET(self, Connection, _any_depth) != Py_True || !is_a(session, Session_type)) return USE_TWIN;
    while ((message = peek(globals, self, session))) {
        bool is_taken = take(globals, arguments, message);
        Py_DECREF(message);
        if (!is_taken) break;
        if (has_no_items(SLOT(self, Connection, _inbox))) Py_RETURN_NONE;
        if (is_turn_over(self, arguments[2])) return PyErr_Occurred() ? NULL : CALL(resume_soon, self);
    }
    return USE_TWIN;
}

SHORTCUT(RateLimit, fill) {
    PyObject *self = arguments[0];
    double now, then, rate, tokens, excess;
    if (!read_float(GET(self, RateLimit, _excess), &excess) || excess ||
        !read_float(arguments[1], &now) || !read_float(SLOT(self, RateLimit, _filled_at), &then) ||
        !read_float(SLOT(self, RateLimit, rate), &rate) ||
        !read_float(SLOT(self, RateLimit, tokens), &tokens))
        return USE_TWIN;
    volatile double earned = (now - then) * rate; /* rounded, so never fused with the sum */
    if (tokens < rate &&
        !replace(&SLOT(self, RateLimit, tokens), PyFloat_FromDouble(Py_MIN(rate, tokens + earned))))
        return NULL;
    return none_if(replace(&SLOT(self, RateLimit, _filled_at), Py_NewRef(arguments[1])));
}

SHORTCUT(Inputs, enter) {
    PyObject *self = arguments[0], *cause = GLOBAL(_cause);
    PyObject *state = GET(GET(self, Inputs, _ticker), Ticker, state);
    if (!state || state == GLOBAL(ASLEEP) || !is_empty(SLOT(self, Inputs, observers)) || !cause)
        return USE_TWIN;
    PyObject *witness = SLOT(self, Inputs, witness);
    if (witness != Py_None && !DO(begin, witness, arguments[1])) return NULL;
    return PyContextVar_Set(cause, arguments[1]);
}

SHORTCUT(Inputs, leave) {
    PyObject *input = arguments[1], *cause = GLOBAL(_cause), *kind = GET(input, Input, kind);
    if (!is_empty(GET(arguments[0], Inputs, observers)) || !kind || kind == GLOBAL(TASK) || !cause)
        return USE_TWIN;
    return none_if(PyContextVar_Reset(cause, arguments[2]) == 0 &&
                   replace(&SLOT(input, Input, caller), Py_NewRef(Py_None)));
}
