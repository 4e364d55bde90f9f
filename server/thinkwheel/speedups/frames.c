/* A frame's way out, which every client's takes on every tick. */

#include "speedups.h"

/* MessagePack's unsigned integer, or with `bin` the head of that many bytes. Returns its end. */
static unsigned char *put_size(unsigned char *at, unsigned long long size, bool bin) {
    int code = size < 1 << 8 ? 0 : size < 1 << 16 ? 1 : size < 1ULL << 32 ? 2 : 3;
    if (bin || size >= 128) *at++ = (unsigned char)((bin ? 0xc4 : 0xcc) + code);
    for (int left = 1 << code; left--;) *at++ = (unsigned char)(size >> 8 * left);
    return at;
}

/* As Session._frame, with no events. NULL with no error if it is long, and so worth sharing. */
static PyObject *short_frame(long long tick, long long last_call, PyObject *parts) {
    unsigned char frame[4096];
    size_t size = 0, room = sizeof frame - 32;
    for (Py_ssize_t index = 0; index < PyList_GET_SIZE(parts); index++) {
        PyObject *part = PyList_GET_ITEM(parts, index);
        if (!PyBytes_CheckExact(part) || (size += PyBytes_GET_SIZE(part)) > room) return NULL;
    }
    frame[0] = 0x95, frame[1] = 1; /* an array of five, and Frame's tag */
    unsigned char *at = put_size(put_size(frame + 2, tick, false), last_call, false);
    at = put_size(at, size, true);
    for (Py_ssize_t index = 0; index < PyList_GET_SIZE(parts); index++) {
        PyObject *part = PyList_GET_ITEM(parts, index);
        memcpy(at, PyBytes_AS_STRING(part), PyBytes_GET_SIZE(part));
        at += PyBytes_GET_SIZE(part);
    }
    *at++ = 0x90;
    return PyBytes_FromStringAndSize((char *)frame, at - frame);
}

/* Whether a message leaves the link short of its next mark, and so with the room that it had. */
static bool is_before_mark(PyObject *sender, PyObject *message) {
    long long sent;
    double check_at;
    return read_int(GET(sender, Sender, _sent), &sent) && PyBytes_CheckExact(message) &&
           read_number(SLOT(sender, Sender, _check_at), &check_at) &&
           sent + PyBytes_GET_SIZE(message) < check_at;
}

/* As Sender.send, once that is known. */
static bool send_before_mark(PyObject *sender, PyObject *message) {
    PyObject *counters = SLOT(sender, Sender, _counters), *write = SLOT(sender, Sender, _write);
    if (!is_a(counters, Counters_type) || !write)
        return PyErr_SetString(PyExc_TypeError, "the sender is not whole"), false;
    return add_to(&SLOT(sender, Sender, _sent), PyBytes_GET_SIZE(message)) &&
           add_to(&SLOT(counters, Counters, bytes_sent), PyBytes_GET_SIZE(message)) &&
           call_with(write, message);
}

/* A client that is up to date, and is owed rows and nothing else. */
SHORTCUT(Session, send_frame) {
    PyObject *self = arguments[0], *sessions = GET(self, Session, _sessions);
    PyObject *view = GET(GET(self, Session, viewer), Viewer, view), *parts = GET(view, View, parts);
    PyObject *sender = GET(GET(self, Session, connection), Connection, sender);
    PyObject *ticker = GET(sessions, Sessions, _ticker), *schedule = GET(ticker, Ticker, schedule);
    PyObject *entries = GET(GET(sessions, Sessions, _catalog), Catalog, entries);
    long long tick, last_call, catalog_sent;
    if (!is_exactly(parts, &PyList_Type) || is_empty(parts) ||
        GET(ticker, Ticker, tempo) != Py_None ||
        SLOT(view, View, is_current) != Py_True || SLOT(self, Session, takes_calls) != Py_True ||
        !is_empty(GET(SLOT(self, Session, events), Events, unsent)) ||
        GET(sender, Sender, has_room) != Py_True || !is_exactly(entries, &PyList_Type) ||
        !read_int(SLOT(self, Session, _catalog_sent), &catalog_sent) ||
        catalog_sent != PyList_GET_SIZE(entries) || !read_int(GET(schedule, Schedule, now), &tick) ||
        !read_int(SLOT(self, Session, last_call), &last_call) || tick < 0 || last_call < 0)
        return USE_TWIN;
    PyObject *frame = short_frame(tick, last_call, parts);
    if (!frame || !is_before_mark(sender, frame)) {
        Py_XDECREF(frame);
        return USE_TWIN;
    }
    bool went_well =
        replace(&SLOT(self, Session, _last_call_sent), Py_NewRef(SLOT(self, Session, last_call))) &&
        PyList_SetSlice(parts, 0, PY_SSIZE_T_MAX, NULL) == 0 && send_before_mark(sender, frame);
    Py_DECREF(frame);
    return none_if(went_well);
}

SHORTCUT(WebSocket, send) {
    PyObject *self = arguments[0], *message = arguments[1];
    long long copied;
    if (GET(self, WebSocket, _is_writable) != Py_True || !PyBytes_CheckExact(message) ||
        !read_int(GLOBAL(COPIED_BYTES), &copied) ||
        PyBytes_GET_SIZE(message) > Py_MIN(copied, 0xffff))
        return USE_TWIN;
    if (is_empty(SLOT(self, WebSocket, _unwritten)) &&
        !DO(write_soon, SLOT(self, WebSocket, _sockets), self))
        return NULL;
    Py_ssize_t length = PyBytes_GET_SIZE(message), head = length < 126 ? 2 : 4;
    unsigned char header[] = {0x82, head == 2 ? length : 126, length >> 8, length & 0xff};
    PyObject *framed = PyBytes_FromStringAndSize(NULL, head + length);
    if (!framed) return NULL;
    memcpy(PyBytes_AS_STRING(framed), header, head);
    memcpy(PyBytes_AS_STRING(framed) + head, PyBytes_AS_STRING(message), length);
    bool went_well = DO(append, SLOT(self, WebSocket, _unwritten), framed);
    Py_DECREF(framed);
    return none_if(went_well);
}

SHORTCUT(WebSocket, write) {
    PyObject *self = arguments[0], *parts = GET(self, WebSocket, _unwritten);
    if (!is_exactly(parts, &PyList_Type) || PyList_GET_SIZE(parts) != 1) return USE_TWIN;
    PyObject *data = Py_NewRef(PyList_GET_ITEM(parts, 0)), *is_closing = NULL;
    if (PyList_SetSlice(parts, 0, 1, NULL) == 0)
        is_closing = CALL(is_closing, SLOT(self, WebSocket, _transport));
    bool went_well =
        is_closing && (is_closing == Py_True || DO(write, SLOT(self, WebSocket, _transport), data));
    Py_XDECREF(is_closing);
    Py_DECREF(data);
    return none_if(went_well);
}
