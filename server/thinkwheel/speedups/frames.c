/* A frame's way out, which every client's takes on every tick. */

#include "speedups.h"

/* MessagePack's unsigned integer, or with `bin` the head of that many bytes. Returns its end. */
static unsigned char *put_size(unsigned char *at, unsigned long long size, bool bin) {
    int code = size < 1 << 8 ? 0 : size < 1 << 16 ? 1 : size < 1ULL << 32 ? 2 : 3;
    if (bin || size >= 128) *at++ = (unsigned char)((bin ? 0xc4 : 0xcc) + code);
    for (int left = 1 << code; left--;) *at++ = (unsigned char)(size >> 8 * left);
    return at;
}

/* Copies bytes, or Raw events. Returns their end, or NULL if that would be past `limit`. */
static unsigned char *put_all(unsigned char *at, unsigned char *limit, PyObject *list) {
    for (Py_ssize_t index = 0; at && index < PyList_GET_SIZE(list); index++) {
        PyObject *part = PyList_GET_ITEM(list, index);
        Py_buffer item = {0};
        if (PyBytes_CheckExact(part)) item.buf = PyBytes_AS_STRING(part), item.len = Py_SIZE(part);
        else if (PyObject_GetBuffer(part, &item, PyBUF_SIMPLE) < 0) return NULL;
        at = item.len <= limit - at ? (unsigned char *)memcpy(at, item.buf, item.len) + item.len : NULL;
        if (item.obj) PyBuffer_Release(&item);
    }
    return at;
}

/* As Session._frame. NULL with no error if it is long. */
static PyObject *short_frame(long long tick, long long last_call, PyObject *parts, PyObject *events) {
    unsigned char frame[4096], *limit = frame + sizeof frame - 3; /* for the events' head */
    Py_ssize_t size = 0, count = PyList_GET_SIZE(events);
    for (Py_ssize_t index = 0; index < PyList_GET_SIZE(parts); index++) {
        if (!PyBytes_CheckExact(PyList_GET_ITEM(parts, index))) return NULL;
        size += PyBytes_GET_SIZE(PyList_GET_ITEM(parts, index));
    }
    frame[0] = 0x95, frame[1] = 1; /* an array of five, and Frame's tag */
    unsigned char *at = put_size(put_size(frame + 2, tick, false), last_call, false);
    if (!(at = put_all(put_size(at, size, true), limit, parts))) return NULL;
    if (count < 16) *at++ = (unsigned char)(0x90 | count);
    else *at++ = 0xdc, *at++ = (unsigned char)(count >> 8), *at++ = (unsigned char)count;
    at = put_all(at, limit, events);
    return at ? PyBytes_FromStringAndSize((char *)frame, at - frame) : NULL;
}

/* A long one, if another client has had the same on this tick. Else NULL. */
static PyObject *shared_frame(PyObject *encoded, long long last_call, PyObject *parts) {
    PyObject *key = Py_BuildValue("LN", last_call, PyList_AsTuple(parts));
    PyObject *frame = key ? Py_XNewRef(PyDict_GetItemWithError(encoded, key)) : NULL;
    Py_XDECREF(key);
    return frame;
}

/* The first test of Sender.send. A message that passes leaves the link with the room that it had. */
static bool needs_no_review(PyObject *sender, PyObject *message) {
    double sent, check_at, review_at, review_time, now;
    if (!PyBytes_CheckExact(message) || !read_number(SLOT(sender, Sender, _sent), &sent) ||
        !read_number(SLOT(sender, Sender, _check_at), &check_at))
        return false;
    if ((sent += PyBytes_GET_SIZE(message)) < check_at) return true;
    if (!read_number(SLOT(sender, Sender, _review_at), &review_at) || sent >= review_at ||
        !read_number(SLOT(sender, Sender, _review_time), &review_time))
        return false;
    PyObject *clock = read_clock(SLOT(sender, Sender, _now));
    bool is_early = read_number(clock, &now) && now < review_time;
    Py_XDECREF(clock);
    return is_early;
}

/* As Sender.send, once that is known. */
static bool send_unreviewed(PyObject *sender, PyObject *message, Py_ssize_t events) {
    PyObject *counters = SLOT(sender, Sender, _counters), *write = SLOT(sender, Sender, _write);
    if (!is_a(counters, Counters_type) || !write)
        return PyErr_SetString(PyExc_TypeError, "the sender is not whole"), false;
    return add_to(&SLOT(sender, Sender, _sent), PyBytes_GET_SIZE(message)) &&
           (!events || add_to(&SLOT(sender, Sender, _events_sent), events)) &&
           add_to(&SLOT(counters, Counters, bytes_sent), PyBytes_GET_SIZE(message)) &&
           call_with(write, message);
}

/* A client that is up to date, has room, and is owed nothing but a frame. */
SHORTCUT(Session, send_frame) {
    PyObject *self = arguments[0], *encoded = arguments[1];
    PyObject *sender = GET(GET(self, Session, connection), Connection, sender);
    prefetch_slots(self); /* as in prefetch_client */
    prefetch_slots(sender);
    PyObject *sessions = GET(self, Session, _sessions);
    PyObject *view = GET(GET(self, Session, viewer), Viewer, view), *parts = GET(view, View, parts);
    PyObject *events = GET(GET(self, Session, events), Events, unsent);
    PyObject *ticker = GET(sessions, Sessions, _ticker), *schedule = GET(ticker, Ticker, schedule);
    PyObject *entries = GET(GET(sessions, Sessions, _catalog), Catalog, entries);
    long long tick, last_call, last_call_sent, catalog_sent;
    if (!is_exactly(parts, &PyList_Type) || !is_exactly(events, &PyList_Type) ||
        GET(ticker, Ticker, tempo) != Py_None || !PyDict_CheckExact(encoded) ||
        SLOT(view, View, is_current) != Py_True || SLOT(self, Session, takes_calls) != Py_True ||
        SLOT(self, Session, downloads) != Py_None || GET(sender, Sender, has_room) != Py_True ||
        !is_exactly(entries, &PyList_Type) ||
        !read_int(SLOT(self, Session, _catalog_sent), &catalog_sent) ||
        catalog_sent != PyList_GET_SIZE(entries) || !read_int(GET(schedule, Schedule, now), &tick) ||
        !read_int(SLOT(self, Session, _last_call_sent), &last_call_sent) ||
        !read_int(SLOT(self, Session, last_call), &last_call) || tick < 0 || last_call < 0)
        return USE_TWIN;
    Py_ssize_t count = PyList_GET_SIZE(events);
    if (is_empty(parts) && !count && last_call == last_call_sent) Py_RETURN_NONE;

    PyObject *frame = short_frame(tick, last_call, parts, events), *taken = NULL;
    PyObject *result = USE_TWIN;
    Py_INCREF(parts); /* other code may run from here on: the clock's, or a finalizer */
    Py_INCREF(sender);
    if (!frame && !count && !PyErr_Occurred()) frame = shared_frame(encoded, last_call, parts);
    if (frame && needs_no_review(sender, frame) && (!count || (taken = CALL(_take_events, self)))) {
        if (is_exactly(taken, &PyList_Type) && PyList_GET_SIZE(taken) > count)
            result = CALL(_send, self, taken, encoded); /* that code has added an event */
        else
            result = none_if(
                replace(&SLOT(self, Session, _last_call_sent), PyLong_FromLongLong(last_call)) &&
                PyList_SetSlice(parts, 0, PY_SSIZE_T_MAX, NULL) == 0 &&
                send_unreviewed(sender, frame, count));
    }
    Py_XDECREF(taken);
    Py_XDECREF(frame);
    Py_DECREF(parts);
    Py_DECREF(sender);
    return result;
}

/* For a client that has joined a world that is awake. */
SHORTCUT(Session, emit) {
    PyObject *self = arguments[0], *event = arguments[1], *encode = GLOBAL(_encode), *raw = GLOBAL(Raw);
    PyObject *state = GET(GET(GET(self, Session, _sessions), Sessions, _ticker), Ticker, state);
    long long overhead, waiting, many;
    if (!state || state == GLOBAL(ASLEEP) || SLOT(self, Session, is_joined) != Py_True || !encode ||
        !raw || !read_int(GLOBAL(OVERHEAD), &overhead))
        return USE_TWIN;
    PyObject *bytes = PyObject_CallOneArg(encode, event), *result = USE_TWIN;
    PyObject *encoded = bytes ? PyObject_CallOneArg(raw, bytes) : NULL;
    PyObject *sessions = SLOT(self, Session, _sessions), *events = SLOT(self, Session, events);
    PyObject *unsent = GET(events, Events, unsent), *due = GET(sessions, Sessions, due);
    if (encoded && is_exactly(unsent, &PyList_Type) && is_exactly(due, &PyDict_Type) &&
        read_int(SLOT(events, Events, unsent_bytes), &waiting) &&
        read_int(SLOT(sessions, Sessions, _many_bytes), &many)) {
        waiting += PyBytes_Size(bytes) + overhead;
        result = none_if(PyList_Append(unsent, encoded) == 0 &&
                         replace(&SLOT(events, Events, unsent_bytes), PyLong_FromLongLong(waiting)) &&
                         PyDict_SetItem(due, self, Py_None) == 0 &&
                         (waiting <= many || DO(_limit_events, self, event)));
    }
    Py_XDECREF(bytes);
    Py_XDECREF(encoded);
    return result;
}

/* After most inputs and ticks, nothing is waiting. */
SHORTCUT(Runtime, flush) {
    PyObject *stage = GET(GET(arguments[0], Runtime, lifecycle), Lifecycle, stage);
    PyObject *due = GET(GET(arguments[0], Runtime, sessions), Sessions, due);
    if (stage != GLOBAL(RUNNING) || !is_exactly(due, &PyDict_Type) || PyDict_GET_SIZE(due))
        return USE_TWIN;
    Py_RETURN_NONE;
}

SHORTCUT(Sockets, write_soon) {
    PyObject *sockets = GET(arguments[0], Sockets, _to_write);
    if (!is_exactly(sockets, &PyList_Type) || is_empty(sockets)) return USE_TWIN;
    return none_if(PyList_Append(sockets, arguments[1]) == 0);
}

/* As the twin would queue it. NULL with no error if it is long, and has no shared copy yet. */
static PyObject *with_header(PyObject *sockets, PyObject *message, long long most_copied) {
    Py_ssize_t length = PyBytes_GET_SIZE(message), head = length < 126 ? 2 : 4;
    if (length > most_copied) {
        PyObject *copy = GET(sockets, Sockets, _framed);
        bool is_shared = copy && !is_empty(copy) && SLOT(sockets, Sockets, _message) == message;
        return is_shared ? Py_NewRef(copy) : NULL;
    }
    unsigned char header[] = {0x82, head == 2 ? length : 126, length >> 8, length & 0xff};
    PyObject *framed = PyBytes_FromStringAndSize(NULL, head + length);
    if (!framed) return NULL;
    memcpy(PyBytes_AS_STRING(framed), header, head);
    memcpy(PyBytes_AS_STRING(framed) + head, PyBytes_AS_STRING(message), length);
    return framed;
}

SHORTCUT(WebSocket, send) {
    PyObject *self = arguments[0], *message = arguments[1];
    long long most_copied;
    if (GET(self, WebSocket, _is_writable) != Py_True || !PyBytes_CheckExact(message) ||
        !read_int(GLOBAL(COPIED_BYTES), &most_copied) || PyBytes_GET_SIZE(message) > 0xffff)
        return USE_TWIN;
    PyObject *framed = with_header(SLOT(self, WebSocket, _sockets), message, most_copied);
    if (!framed) return USE_TWIN;
    bool went_well = (!is_empty(SLOT(self, WebSocket, _unwritten)) ||
                      DO(write_soon, SLOT(self, WebSocket, _sockets), self)) &&
                     DO(append, SLOT(self, WebSocket, _unwritten), framed);
    Py_DECREF(framed);
    return none_if(went_well);
}

SHORTCUT(WebSocket, write) {
    PyObject *self = arguments[0], *parts = GET(self, WebSocket, _unwritten);
    if (!is_exactly(parts, &PyList_Type) || is_empty(parts)) return USE_TWIN;
    bool is_one = PyList_GET_SIZE(parts) == 1;
    if (!is_one && SLOT(self, WebSocket, _takes_parts) != Py_True) return USE_TWIN;
    PyObject *data = Py_NewRef(is_one ? PyList_GET_ITEM(parts, 0) : parts), *is_closing = NULL;
    if (is_one ? PyList_SetSlice(parts, 0, 1, NULL) == 0
               : replace(&SLOT(self, WebSocket, _unwritten), PyList_New(0)))
        is_closing = CALL(is_closing, SLOT(self, WebSocket, _transport));
    PyObject *transport = SLOT(self, WebSocket, _transport);
    bool went_well = is_closing && (is_closing == Py_True || (is_one ? DO(write, transport, data)
                                                                     : DO(writelines, transport, data)));
    Py_XDECREF(is_closing);
    Py_DECREF(data);
    return none_if(went_well);
}
