/* Writing rows. The twins are in classes/encoding.py, and Replicator._write_deltas. */

#include "speedups.h"

typedef struct {
    int code; /* of `struct`, or: z for zigzag, t for text, a for owner or parent, p for `pack` */
    Py_ssize_t offset;
    double step;
    PyObject *pack; /* borrowed from the encoder's `plan` */
} Term;

typedef struct {
    PyObject_VAR_HEAD
    PyObject *twin, *mask, *plan;
    PyTypeObject *owner;
    Term terms[1];
} Encoder;

/* A writer returns DONE, or FAILED with an error set, or UNUSUAL to leave the row to the twin. */
typedef enum { FAILED = -1, DONE, UNUSUAL } Outcome;

typedef struct {
    unsigned char *data;
    Py_ssize_t size, capacity;
} Buffer;

#define LONGEST_NUMBER 16

static Outcome reserve(Buffer *buffer, Py_ssize_t more) {
    if (buffer->size + more <= buffer->capacity) return DONE;
    Py_ssize_t capacity = 2 * (buffer->size + more) + 128;
    unsigned char *data = PyMem_Realloc(buffer->data, capacity);
    if (!data) return PyErr_NoMemory(), FAILED;
    buffer->data = data, buffer->capacity = capacity;
    return DONE;
}

static Outcome put_data(Buffer *buffer, const void *data, Py_ssize_t size) {
    if (reserve(buffer, size + 1) == FAILED) return FAILED;
    memcpy(buffer->data + buffer->size, data, size);
    buffer->size += size;
    return DONE;
}

static Outcome put_bytes(Buffer *buffer, PyObject *bytes) {
    if (!is_exactly(bytes, &PyBytes_Type)) return UNUSUAL;
    return put_data(buffer, PyBytes_AS_STRING(bytes), PyBytes_GET_SIZE(bytes));
}

/* Takes the result of a call, which must be bytes. */
static Outcome put_result(Buffer *buffer, PyObject *result) {
    char *data;
    Py_ssize_t size;
    bool is_bytes = result && PyBytes_AsStringAndSize(result, &data, &size) == 0;
    Outcome outcome = is_bytes ? put_data(buffer, data, size) : FAILED;
    Py_XDECREF(result);
    return outcome;
}

/* These two need room for LONGEST_NUMBER. */
static Outcome put_little_endian(Buffer *buffer, uint64_t number, int size) {
    unsigned char *at = buffer->data + buffer->size;
    for (int index = 0; index < size; index++) at[index] = (unsigned char)(number >> 8 * index);
    buffer->size += size;
    return DONE;
}

static Outcome put_varint(Buffer *buffer, uint64_t number) {
    for (; number >= 0x80; number >>= 7) put_little_endian(buffer, number | 0x80, 1);
    return put_little_endian(buffer, number, 1);
}

/* Short ASCII, as MessagePack's fixstr or str 8. */
static Outcome put_text(Buffer *buffer, PyObject *text) {
    if (!PyUnicode_CheckExact(text) || !PyUnicode_IS_COMPACT_ASCII(text)) return UNUSUAL;
    Py_ssize_t length = PyUnicode_GET_LENGTH(text);
    if (length > 255) return UNUSUAL;
    int head = length < 32 ? 1 : 2;
    put_varint(buffer, (length + head) << 1);
    put_little_endian(buffer, head == 1 ? 0xa0 | length : 0xd9 | length << 8, head);
    return put_data(buffer, PyUnicode_DATA(text), length);
}

static Outcome put_float(Buffer *buffer, PyObject *value, int code) {
    if (!PyFloat_CheckExact(value) || isnan(PyFloat_AS_DOUBLE(value))) return UNUSUAL;
    union { double number; uint64_t bits; } wide = {PyFloat_AS_DOUBLE(value)};
    if (code == 'd') return put_little_endian(buffer, wide.bits, 8);
    if (fabs(wide.number) > 3e38) return UNUSUAL;
    union { float number; uint32_t bits; } narrow = {(float)wide.number};
    return put_little_endian(buffer, narrow.bits, 4);
}

/* The write barrier has made sure that it fits. */
static Outcome put_integer(Buffer *buffer, PyObject *value, Term *term) {
    long long number;
    if (term->step) {
        double steps = PyFloat_CheckExact(value) ? PyFloat_AS_DOUBLE(value) / term->step : NAN;
        if (!(fabs(steps) < 1e18)) return UNUSUAL;
        number = llrint(steps);
    } else if (!read_int(value, &number)) {
        return UNUSUAL;
    }
    uint64_t bits = (uint64_t)number;
    switch (Py_TOLOWER(term->code)) {
    case 'b': return put_little_endian(buffer, bits, 1);
    case 'h': return put_little_endian(buffer, bits, 2);
    case 'i': return put_little_endian(buffer, bits, 4);
    case 'q': return put_little_endian(buffer, bits, 8);
    case 'z': return put_varint(buffer, number >= 0 ? bits << 1 : ~bits << 1 | 1);
    default: return UNUSUAL;
    }
}

static Outcome put_term(Buffer *buffer, PyObject *entity, Term *term) {
    PyObject *value = AT(entity, term->offset);
    if (!value) return UNUSUAL;
    if (reserve(buffer, LONGEST_NUMBER) == FAILED) return FAILED;
    switch (term->code) {
    case 'f':
    case 'd': return put_float(buffer, value, term->code);
    case '?': return PyBool_Check(value) ? put_little_endian(buffer, value == Py_True, 1) : UNUSUAL;
    case 'a': return value == Py_None ? put_little_endian(buffer, 0, 1) : UNUSUAL;
    case 't': return put_text(buffer, value);
    case 'p': {
        Py_INCREF(value);
        Outcome outcome = put_result(buffer, PyObject_CallOneArg(term->pack, value));
        Py_DECREF(value);
        return outcome;
    }
    default: return put_integer(buffer, value, term);
    }
}

/* `header` is NULL for an update, whose mask takes its place. The caller holds all three. */
static Outcome put_row(Buffer *buffer, PyObject *callable, PyObject *entity, PyObject *header) {
    Py_ssize_t start = buffer->size;
    if (Py_IS_TYPE(callable, &EncoderType)) {
        Encoder *encoder = (Encoder *)callable;
        Outcome outcome = put_bytes(buffer, get_slot(entity, encoder->owner, Slots__key));
        if (outcome == DONE) outcome = put_bytes(buffer, header ? header : encoder->mask);
        for (Py_ssize_t index = 0; outcome == DONE && index < Py_SIZE(encoder); index++)
            outcome = put_term(buffer, entity, &encoder->terms[index]);
        if (outcome != UNUSUAL) return outcome;
        buffer->size = start, callable = encoder->twin;
    }
    return put_result(buffer, PyObject_CallFunctionObjArgs(callable, entity, header, NULL));
}

static PyObject *take_bytes(Buffer *buffer) {
    PyObject *bytes = PyBytes_FromStringAndSize((char *)buffer->data, buffer->size);
    buffer->size = 0;
    return bytes;
}

static PyObject *finish(Buffer *buffer, Outcome outcome) {
    PyObject *bytes = outcome == DONE ? take_bytes(buffer) : NULL;
    PyMem_Free(buffer->data);
    return bytes;
}

static PyObject *encoder_call(PyObject *self, PyObject *arguments, PyObject *keywords) {
    PyObject *entity, *header = NULL;
    Buffer buffer = {0};
    if (!PyArg_UnpackTuple(arguments, "encoder", 1, 2, &entity, &header)) return NULL;
    return finish(&buffer, put_row(&buffer, self, entity, header));
}

PyObject *join_rows(PyObject *module, PyObject *arguments) {
    PyObject *encoder, *entities, *header;
    if (!PyArg_ParseTuple(arguments, "OO!O", &encoder, &PyList_Type, &entities, &header))
        return NULL;
    Buffer buffer = {0};
    Outcome outcome = DONE;
    for (Py_ssize_t index = 0; outcome == DONE && index < PyList_GET_SIZE(entities); index++) {
        look_ahead(entities, index, NULL);
        PyObject *entity = Py_NewRef(PyList_GET_ITEM(entities, index));
        outcome = put_row(&buffer, encoder, entity, header);
        Py_DECREF(entity);
    }
    return finish(&buffer, outcome);
}

/* Neighbours in the list of written entities mostly changed alike, and have the same viewers. */
typedef struct {
    PyObject *nobody, *encoder_for, *with_rows, *write_slow_path;
    PyObject *type, *mask, *encoder, *group; /* of the run so far; owned */
    Buffer buffer;
} Run;

static Outcome call(PyObject *function, PyObject *first, PyObject *second) {
    PyObject *arguments[] = {first, second};
    PyObject *result = second ? PyObject_Vectorcall(function, arguments, 2, NULL) : NULL;
    Py_XDECREF(result);
    return result ? DONE : FAILED;
}

static Outcome end_run(Run *run) {
    if (!run->buffer.size) return DONE;
    PyObject *bytes = take_bytes(&run->buffer), *rows = GET(run->group, Group, rows);
    if (!is_exactly(rows, &PyList_Type)) rows = Py_None; /* which cannot be appended to */
    bool went_well = bytes && (!is_empty(rows) || PyList_Append(run->with_rows, run->group) == 0) &&
                     PyList_Append(rows, bytes) == 0;
    Py_XDECREF(bytes);
    return went_well ? DONE : FAILED;
}

static Outcome write_delta(Run *run, PyObject *entity) {
    PyObject *mask = GET(entity, Slots, _dirty);
    if (!is_exactly(mask, &PyLong_Type) || !SLOT(entity, Slots, _group))
        return PyErr_Format(PyExc_TypeError, "%R is not an entity", entity), FAILED;
    if (!PyObject_IsTrue(mask)) return DONE; /* it was written with its new viewers */

    if ((PyObject *)Py_TYPE(entity) != run->type ||
        !PyObject_RichCompareBool(mask, run->mask, Py_EQ)) {
        Py_XSETREF(run->mask, Py_NewRef(mask));
        Py_XSETREF(run->type, Py_NewRef(Py_TYPE(entity)));
        Py_XSETREF(run->encoder, PyObject_CallOneArg(run->encoder_for, entity));
        if (!run->encoder) return FAILED;
    }
    if (SLOT(entity, Slots, _group) != run->group || run->encoder == Py_None) {
        if (end_run(run) == FAILED) return FAILED;
        Py_XSETREF(run->group, Py_XNewRef(SLOT(entity, Slots, _group)));
    }
    if (!run->group) return PyErr_Format(PyExc_TypeError, "%R has no group", entity), FAILED;
    if (run->encoder == Py_None) return call(run->write_slow_path, entity, run->group);
    Py_XSETREF(SLOT(entity, Slots, _dirty), PyLong_FromLong(0));
    return run->group == run->nobody ? DONE : put_row(&run->buffer, run->encoder, entity, NULL);
}

static void look_at_group(PyObject *entity) { prefetch_slots(GET(entity, Slots, _group)); }

PyObject *write_deltas(PyObject *module, PyObject *arguments) {
    PyObject *written;
    Run run = {0};
    if (!PyArg_ParseTuple(arguments, "O!OOOO", &PyList_Type, &written, &run.nobody,
                          &run.encoder_for, &run.with_rows, &run.write_slow_path))
        return NULL;
    Outcome outcome = DONE;
    for (Py_ssize_t index = 0; outcome == DONE && index < PyList_GET_SIZE(written); index++) {
        look_ahead(written, index, look_at_group);
        PyObject *entity = Py_NewRef(PyList_GET_ITEM(written, index));
        outcome = write_delta(&run, entity);
        Py_DECREF(entity);
    }
    if (outcome == DONE) outcome = end_run(&run);
    PyMem_Free(run.buffer.data);
    Py_XDECREF(run.type);
    Py_XDECREF(run.mask);
    Py_XDECREF(run.encoder);
    Py_XDECREF(run.group);
    return outcome == DONE ? Py_NewRef(Py_None) : NULL;
}

static bool deliver_run(PyObject *views, PyObject *run) {
    for (Py_ssize_t index = 0; index < PyTuple_GET_SIZE(views); index++) {
        PyObject *view = PyTuple_GET_ITEM(views, index), *parts = GET(view, View, parts);
        if (!is_exactly(parts, &PyList_Type))
            return PyErr_Format(PyExc_TypeError, "%R is not a view", view), false;
        if (SLOT(view, View, is_current) == Py_True && PyList_Append(parts, run) < 0) return false;
    }
    return true;
}

static void look_at_views(PyObject *group) { prefetch_object(GET(group, Group, listed)); }

/* As the first loop of Groups.deliver. */
PyObject *deliver(PyObject *module, PyObject *groups) {
    if (!PyList_CheckExact(groups)) return PyErr_Format(PyExc_TypeError, "it takes a list");
    Buffer buffer = {0};
    Outcome outcome = DONE;
    for (Py_ssize_t index = 0; outcome == DONE && index < PyList_GET_SIZE(groups); index++) {
        look_ahead(groups, index, look_at_views);
        PyObject *group = PyList_GET_ITEM(groups, index), *rows = GET(group, Group, rows);
        if (!is_exactly(rows, &PyList_Type) || !is_exactly(SLOT(group, Group, listed), &PyTuple_Type))
            outcome = UNUSUAL;
        for (Py_ssize_t at = 0; outcome == DONE && at < PyList_GET_SIZE(rows); at++)
            outcome = put_bytes(&buffer, PyList_GET_ITEM(rows, at));
        if (outcome != DONE) break;
        PyObject *views = Py_NewRef(SLOT(group, Group, listed)), *run = take_bytes(&buffer);
        if (!run || PyList_SetSlice(rows, 0, PY_SSIZE_T_MAX, NULL) < 0 || !deliver_run(views, run))
            outcome = FAILED;
        Py_XDECREF(run);
        Py_DECREF(views);
    }
    PyMem_Free(buffer.data);
    if (outcome == UNUSUAL) PyErr_SetString(PyExc_TypeError, "it takes groups, with rows of bytes");
    return none_if(outcome == DONE);
}

static PyObject *encoder_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    PyObject *twin, *mask, *plan;
    PyTypeObject *owner;
    if (!PyArg_ParseTuple(arguments, "OO!SO!", &twin, &PyType_Type, &owner, &mask, &PyTuple_Type,
                          &plan))
        return NULL;
    if (!Slots_type || !PyType_IsSubtype(owner, Slots_type))
        return PyErr_Format(PyExc_TypeError, "only entities and worlds have rows");
    Encoder *encoder = (Encoder *)type->tp_alloc(type, PyTuple_GET_SIZE(plan));
    if (!encoder) return NULL;
    encoder->twin = Py_NewRef(twin), encoder->mask = Py_NewRef(mask);
    encoder->plan = Py_NewRef(plan), encoder->owner = (PyTypeObject *)Py_NewRef(owner);
    for (Py_ssize_t index = 0; encoder && index < PyTuple_GET_SIZE(plan); index++) {
        Term *term = &encoder->terms[index];
        PyObject *slot;
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(plan, index), "COdO", &term->code, &slot,
                              &term->step, &term->pack) ||
            (term->offset = offset_of(slot, owner)) < 0)
            Py_CLEAR(encoder);
    }
    return (PyObject *)encoder;
}

static int encoder_traverse(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(((Encoder *)self)->twin);
    Py_VISIT(((Encoder *)self)->plan);
    Py_VISIT(((Encoder *)self)->owner);
    return 0;
}

static void encoder_free(PyObject *self) {
    Encoder *encoder = (Encoder *)self;
    PyObject_GC_UnTrack(self);
    Py_XDECREF(encoder->twin);
    Py_XDECREF(encoder->mask);
    Py_XDECREF(encoder->plan);
    Py_XDECREF(encoder->owner);
    PyObject_GC_Del(self);
}

PyTypeObject EncoderType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "thinkwheel.speedups.native.Encoder",
    .tp_basicsize = offsetof(Encoder, terms),
    .tp_itemsize = sizeof(Term),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_new = encoder_new,
    .tp_call = encoder_call,
    .tp_traverse = encoder_traverse,
    .tp_dealloc = encoder_free,
};
