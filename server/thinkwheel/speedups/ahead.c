/* A tick waits mostly for memory. Asked for a few turns ahead, it comes while others are at work.
 * Nothing here changes a result.
 */

#include "speedups.h"

#ifdef __GNUC__ /* With no `asm`, GCC drops a call to a function that only prefetches. */
#define PREFETCH(address) do { __builtin_prefetch(address); __asm__ volatile(""); } while (0)
#else
#define PREFETCH(address) (void)(address)
#endif

#define LINE 64
#define LEAD 3 /* turns between asking for something and reading it */

void prefetch_object(PyObject *object) {
    for (int at = 0; object && at < 4 * LINE; at += LINE) PREFETCH((char *)object + at);
}

/* A word that is no pointer does no harm. But a built-in, as a str, may be short of its type's size. */
void prefetch_slots(PyObject *object) {
    if (!object || !PyType_HasFeature(Py_TYPE(object), Py_TPFLAGS_HEAPTYPE)) return;
    Py_ssize_t size = Py_MIN(Py_TYPE(object)->tp_basicsize, 4 * LINE);
    for (Py_ssize_t at = sizeof(PyObject); at + 8 <= size; at += sizeof(PyObject *))
        PREFETCH(AT(object, at));
}

static PyObject *item_at(PyObject *list, Py_ssize_t index) {
    return index >= 0 && index < PyList_GET_SIZE(list) ? PyList_GET_ITEM(list, index) : NULL;
}

void look_ahead(PyObject *list, Py_ssize_t index, void (*look_closer)(PyObject *)) {
    for (Py_ssize_t at = index ? index : -3 * LEAD; at <= index; at++) {
        prefetch_object(item_at(list, at + 3 * LEAD));
        prefetch_slots(item_at(list, at + 2 * LEAD));
        if (look_closer && item_at(list, at + LEAD)) look_closer(item_at(list, at + LEAD));
    }
}

/* An iterator over `items[start:stop]`. */
typedef struct {
    PyObject_HEAD
    PyObject *items;
    Py_ssize_t index, stop;
} Ahead;

/* For the bounds that a move must keep. */
static void look_at_zone(PyObject *item) { prefetch_slots(GET(item, Slots, _zone)); }

static PyObject *ahead_next(PyObject *self) {
    Ahead *ahead = (Ahead *)self;
    if (ahead->index >= ahead->stop) return NULL;
    look_ahead(ahead->items, ahead->index, look_at_zone);
    return Py_XNewRef(item_at(ahead->items, ahead->index++));
}

static PyObject *ahead_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    PyObject *items;
    int start, stop;
    if (!PyArg_ParseTuple(arguments, "O!ii", &PyList_Type, &items, &start, &stop)) return NULL;
    Ahead *ahead = (Ahead *)type->tp_alloc(type, 0);
    if (ahead) ahead->items = Py_NewRef(items), ahead->index = start, ahead->stop = stop;
    return (PyObject *)ahead;
}

static int ahead_traverse(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(((Ahead *)self)->items);
    return 0;
}

static void ahead_free(PyObject *self) {
    PyObject_GC_UnTrack(self);
    Py_DECREF(((Ahead *)self)->items);
    PyObject_GC_Del(self);
}

PyTypeObject AheadType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "thinkwheel.speedups.native.Ahead",
    .tp_basicsize = sizeof(Ahead),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_new = ahead_new,
    .tp_traverse = ahead_traverse,
    .tp_dealloc = ahead_free,
    .tp_iter = PyObject_SelfIter,
    .tp_iternext = ahead_next,
};
