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

/* A seated client that takes calls, between ticks. It needs `_take_turn` only for what is left. */
SHORTCUT(Connection, receive) {
    PyObject *self = arguments[0], *messages = arguments[1], *state = ticker_state(self);
    if (!state || state == GLOBAL(TICKING) || !PyList_CheckExact(messages) ||
        GET(SLOT(self, Connection, session), Session, takes_calls) != Py_True ||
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
                   DO(_handle_inbox, self, SLOT(self, Connection, session)) &&
                   (has_no_items(SLOT(self, Connection, _inbox)) || DO(_take_turn, self)) &&
                   DO(flush, SLOT(self, Connection, _runtime)));
}

/* The first message of the inbox, if it is an input, or a call that may run now and that no input
 * can be ahead of. Else NULL, with no error. */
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
    else if ((PyObject *)Py_TYPE(message) == GLOBAL(Call) ? SLOT(session, Session, steering) != Py_None
                                                          : (PyObject *)Py_TYPE(message) != GLOBAL(Step))
        Py_CLEAR(message);
    return message;
}

/* False, with no error, if its serial does not rise or it is over the rate limit. */
static bool take_call(PyObject *self, PyObject *session, PyObject *call) {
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

static bool take_step(PyObject *self, PyObject *session, PyObject *step, PyObject *now) {
    return DO(popleft, SLOT(self, Connection, _inbox)) && DO(_take_step, self, session, step, now);
}

static PyObject *read_clock(PyObject *connection) {
    PyObject *clock = SLOT(connection, Connection, _now);
    return clock ? PyObject_CallNoArgs(clock) : PyErr_Format(PyExc_TypeError, "it has no clock");
}

static bool is_turn_over(PyObject *connection, PyObject *began) {
    PyObject *clock = read_clock(connection);
    double now, then, seconds;
    bool is_in_time = read_number(clock, &now) && read_number(began, &then) &&
                      read_number(SLOT(connection, Connection, _turn_seconds), &seconds) &&
                      now - then <= seconds;
    Py_XDECREF(clock);
    return !is_in_time;
}

/* It takes the calls and inputs at the front of the inbox, and leaves the twin whatever follows them. */
SHORTCUT(Connection, _handle_inbox) {
    PyObject *self = arguments[0], *session = arguments[1], *result = USE_TWIN, *message;
    if (GET(self, Connection, _any_depth) != Py_True || !is_a(session, Session_type)) return USE_TWIN;
    PyObject *began = read_clock(self);
    bool goes_on = began && DO(check_lease, SLOT(self, Connection, _process)) &&
                   DO(fill, SLOT(session, Session, rate_limit), began);
    while (goes_on && !result && (message = peek(globals, self, session))) {
        goes_on = (PyObject *)Py_TYPE(message) == GLOBAL(Call) ? take_call(self, session, message)
                                                               : take_step(self, session, message, began);
        Py_DECREF(message);
        if (goes_on && has_no_items(SLOT(self, Connection, _inbox))) {
            result = Py_NewRef(Py_None);
        } else if (goes_on && is_turn_over(self, began)) {
            result = PyErr_Occurred() ? NULL : CALL(resume_soon, self);
            goes_on = false;
        }
    }
    Py_XDECREF(began);
    return result;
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

/* `quick` is as in classes/barrier.py, and needs no rounding. */
static bool is_quick(PyObject *quick, PyObject *value) {
    if (!is_a(quick, &PyTuple_Type) || PyTuple_GET_SIZE(quick) < 3 ||
        PyTuple_GET_ITEM(quick, 0) != (PyObject *)Py_TYPE(value))
        return false;
    PyObject *low = PyTuple_GET_ITEM(quick, 1), *high = PyTuple_GET_ITEM(quick, 2);
    if (PyUnicode_CheckExact(value)) return PyUnicode_IS_COMPACT_ASCII(value);
    double number, least, most;
    if (read_float(value, &number) && read_float(low, &least) && read_float(high, &most))
        return least <= number && number <= most;
    long long whole, lowest, highest;
    if (read_int(value, &whole) && read_int(low, &lowest) && read_int(high, &highest))
        return lowest <= whole && whole <= highest;
    return PyBool_Check(value);
}

/* load_parameters(quick_by_name, twin, parameters, scope), where the twin is Signature.load. */
PyObject *load_parameters(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    if (count != 4) return PyErr_Format(PyExc_TypeError, "it takes 4 arguments");
    PyObject *table = arguments[0], *given = arguments[2], *name, *value;
    bool are_quick = PyDict_CheckExact(table) && PyDict_CheckExact(given) &&
                     PyDict_GET_SIZE(given) == PyDict_GET_SIZE(table);
    for (Py_ssize_t at = 0; are_quick && PyDict_Next(given, &at, &name, &value);)
        are_quick = PyUnicode_CheckExact(name) && is_quick(PyDict_GetItem(table, name), value);
    return are_quick ? PyDict_Copy(given) : PyObject_Vectorcall(arguments[1], arguments + 2, 2, NULL);
}

SHORTCUT(Inputs, enter) {
    PyObject *self = arguments[0], *cause = GLOBAL(_cause);
    PyObject *state = GET(GET(self, Inputs, _ticker), Ticker, state);
    if (!state || state == GLOBAL(ASLEEP) || !is_empty(SLOT(self, Inputs, observers)) || !cause)
        return USE_TWIN;
    return PyContextVar_Set(cause, arguments[1]);
}

SHORTCUT(Inputs, leave) {
    PyObject *input = arguments[1], *cause = GLOBAL(_cause), *kind = GET(input, Input, kind);
    if (!is_empty(GET(arguments[0], Inputs, observers)) || !kind || kind == GLOBAL(TASK) || !cause)
        return USE_TWIN;
    return none_if(PyContextVar_Reset(cause, arguments[2]) == 0 &&
                   replace(&SLOT(input, Input, caller), Py_NewRef(Py_None)));
}
