/* The twin of `PlainSearch`, in space/paths.py. It settles the same cells in the same order. */

#include "speedups.h"

#include <math.h>
#include <stdint.h>

#define DIAGONAL (6074001000.0 / 4294967296.0)
#define SIDE 32 /* of a block. They are made as the search spreads, so a short one is cheap. */

static const int DX[] = {1, 0, -1, 0, 1, -1, -1, 1}, DY[] = {0, 1, 0, -1, 1, 1, -1, -1};

enum { STEP = 7, ORIGIN = 8, SEEN = 16, SETTLED = 32 }; /* STEP masks the one that led here */

typedef struct Block {
    struct Block *older;
    uint8_t state[SIDE * SIDE];
    double distance[SIDE * SIDE];
} Block;

typedef struct {
    double total, rest;
    int x, y;
} Entry;

typedef struct {
    PyObject_HEAD
    Py_buffer solid, cost;
    int columns, rows, steps, target_x, target_y;
    bool has_target;
    Block **blocks, *newest;
    Entry *frontier; /* a binary heap */
    Py_ssize_t length, capacity, settled;
} Search;

static inline bool is_inside(Search *self, int x, int y) {
    return (unsigned)x < (unsigned)self->columns && (unsigned)y < (unsigned)self->rows;
}

static inline Block **block_at(Search *self, unsigned x, unsigned y) {
    return &self->blocks[(size_t)(y / SIDE) * (self->columns / SIDE + 1) + x / SIDE];
}

static inline unsigned within(unsigned x, unsigned y) { return y % SIDE * SIDE + x % SIDE; }

static inline int state_at(Search *self, int x, int y) {
    Block *block = *block_at(self, x, y);
    return block ? block->state[within(x, y)] : 0;
}

static double cost_at(Py_buffer *cost, Py_ssize_t at) {
#define READ(code, type) case code: return (double)((type *)cost->buf)[at];
    switch (cost->format[0]) {
        READ('b', signed char) READ('B', unsigned char) READ('h', short) READ('H', unsigned short)
        READ('i', int) READ('I', unsigned) READ('l', long) READ('L', unsigned long)
        READ('q', long long) READ('Q', unsigned long long) READ('f', float) READ('d', double)
    }
    return NAN;
}

/* 0 if the cell cannot be entered, and -1 with an error set. */
static inline double weight(Search *self, int x, int y) {
    Py_ssize_t at = (Py_ssize_t)y * self->columns + x;
    if (!is_inside(self, x, y) || ((uint8_t *)self->solid.buf)[at]) return 0;
    double cost = self->cost.obj ? cost_at(&self->cost, at) : 0;
    if (cost == 0) return 1;
    if (cost < 0 || isinf(cost)) return 0;
    if (cost >= 1) return cost;
    PyErr_Format(PyExc_ValueError, "the cost of cell (%d, %d) must be at least 1", x, y);
    return -1;
}

/* Its product is exact, so a fused multiply-add gives the same. */
static inline double estimate(Search *self, int x, int y) {
    if (!self->has_target) return 0;
    int across = abs(x - self->target_x), down = abs(y - self->target_y);
    return self->steps == 4 ? across + down : abs(across - down) + DIAGONAL * Py_MIN(across, down);
}

static inline bool is_before(const Entry *a, const Entry *b) {
    if (a->total != b->total) return a->total < b->total;
    if (a->rest != b->rest) return a->rest < b->rest;
    return a->y != b->y ? a->y < b->y : a->x < b->x;
}

static inline void sift_up(Entry *heap, Py_ssize_t at, Entry entry) {
    for (; at && is_before(&entry, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = entry;
}

static inline Entry pop(Search *self) {
    Entry *heap = self->frontier, first = heap[0];
    Py_ssize_t length = --self->length, at = 0;
    for (Py_ssize_t child; (child = 2 * at + 1) < length; at = child) {
        child += child + 1 < length && is_before(&heap[child + 1], &heap[child]);
        heap[at] = heap[child];
    }
    sift_up(heap, at, heap[length]);
    return first;
}

/* Notes a way to a cell, unless it has one as short. False with an error set. */
static inline bool offer(Search *self, int x, int y, double distance, int step) {
    Block **block = block_at(self, x, y);
    if (!*block) {
        if (!(*block = PyMem_Malloc(sizeof(Block)))) return PyErr_NoMemory(), false;
        memset((*block)->state, 0, SIDE * SIDE);
        (*block)->older = self->newest;
        self->newest = *block;
    }
    unsigned at = within(x, y);
    int state = (*block)->state[at];
    if (state & SETTLED || (state && !(distance < (*block)->distance[at]))) return true;
    if (self->length == self->capacity) {
        Py_ssize_t capacity = 2 * self->capacity + 64;
        Entry *grown = PyMem_Realloc(self->frontier, capacity * sizeof(Entry));
        if (!grown) return PyErr_NoMemory(), false;
        self->frontier = grown, self->capacity = capacity;
    }
    (*block)->state[at] = (uint8_t)(SEEN | step), (*block)->distance[at] = distance;
    double rest = estimate(self, x, y);
    sift_up(self->frontier, self->length++, (Entry){distance + rest, rest, x, y});
    return true;
}

static bool settle_next(Search *self) {
    Entry entry = pop(self);
    int x = entry.x, y = entry.y;
    Block *block = *block_at(self, x, y);
    if (block->state[within(x, y)] & SETTLED) return true;
    block->state[within(x, y)] |= SETTLED;
    self->settled++;
    double so_far = block->distance[within(x, y)], own = weight(self, x, y), sides[4];
    if (own < 0) return false;
    for (int step = 0; step < 4; step++)
        if ((sides[step] = weight(self, x + DX[step], y + DY[step])) < 0) return false;
    for (int step = 0; step < self->steps; step++) {
        if (step >= 4 && !(sides[step - 4] && sides[(step - 3) % 4])) continue;
        double entered = step < 4 ? sides[step] : weight(self, x + DX[step], y + DY[step]);
        if (entered < 0) return false;
        if (!entered) continue;
        /* Volatile, so that it is rounded before the sum, as Python's is. */
        volatile double length = (step < 4 ? 1 : DIAGONAL) * (self->has_target ? entered : own);
        if (!offer(self, x + DX[step], y + DY[step], so_far + length, step)) return false;
    }
    return true;
}

/* Toward the origin, from a cell that has been seen. False at the origin. */
static bool step_back(Search *self, int *x, int *y) {
    int state = state_at(self, *x, *y);
    if (state & ORIGIN) return false;
    *x -= DX[state & STEP], *y -= DY[state & STEP];
    return true;
}

static PyObject *reach(Search *self, PyObject *arguments) {
    int x, y;
    Py_ssize_t limit;
    if (!PyArg_ParseTuple(arguments, "(ii)n", &x, &y, &limit)) return NULL;
    double own = weight(self, x, y);
    if (own <= 0) return none_if(own == 0);
    while (!(state_at(self, x, y) & SETTLED)) {
        if (!self->length || self->settled >= limit) Py_RETURN_NONE;
        if (!settle_next(self)) return NULL;
    }
    double distance = (*block_at(self, x, y))->distance[within(x, y)];
    step_back(self, &x, &y);
    return Py_BuildValue("d(ii)", distance, x, y);
}

static PyObject *trace(Search *self, PyObject *arguments) {
    int x, y;
    if (!PyArg_ParseTuple(arguments, "(ii)", &x, &y)) return NULL;
    if (!is_inside(self, x, y) || !state_at(self, x, y))
        return PyErr_Format(PyExc_KeyError, "(%d, %d)", x, y);
    PyObject *path = PyList_New(0);
    for (bool has_more = true; path && has_more; has_more = step_back(self, &x, &y)) {
        PyObject *cell = Py_BuildValue("ii", x, y);
        if (!cell || PyList_Append(path, cell) < 0) Py_CLEAR(path);
        Py_XDECREF(cell);
    }
    if (path) PyList_Reverse(path);
    return path;
}

static bool begin(Search *self, PyObject *arguments) {
    PyObject *cost, *target;
    int diagonal, x, y;
    if (!PyArg_ParseTuple(arguments, "y*Oip(ii)O", &self->solid, &cost, &self->columns, &diagonal,
                          &x, &y, &target))
        return false;
    if (cost != Py_None && PyObject_GetBuffer(cost, &self->cost, PyBUF_FORMAT | PyBUF_ND) < 0)
        return false;
    self->has_target = target != Py_None;
    if (self->has_target && !PyArg_Parse(target, "(ii)", &self->target_x, &self->target_y))
        return false;
    if (self->columns <= 0 || self->solid.len > INT_MAX ||
        (self->cost.obj && self->cost.len != self->solid.len * self->cost.itemsize))
        return PyErr_SetString(PyExc_ValueError, "the layers are not of one size"), false;
    self->rows = (int)(self->solid.len / self->columns);
    self->steps = diagonal ? 8 : 4;
    size_t blocks = (size_t)(self->columns / SIDE + 1) * (self->rows / SIDE + 1);
    if (!(self->blocks = PyMem_Calloc(blocks, sizeof(Block *)))) return PyErr_NoMemory(), false;
    double own = weight(self, x, y);
    return own == 0 || (own > 0 && offer(self, x, y, 0, ORIGIN));
}

static PyObject *new_search(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    PyObject *self = type->tp_alloc(type, 0);
    if (self && !begin((Search *)self, arguments)) Py_CLEAR(self);
    return self;
}

static void free_search(Search *self) {
    for (Block *block = self->newest, *older; block; block = older) {
        older = block->older;
        PyMem_Free(block);
    }
    PyMem_Free(self->blocks);
    PyMem_Free(self->frontier);
    PyBuffer_Release(&self->solid);
    PyBuffer_Release(&self->cost);
    Py_TYPE(self)->tp_free(self);
}

static PyMethodDef methods[] = {
    {"reach", (PyCFunction)reach, METH_VARARGS, NULL},
    {"trace", (PyCFunction)trace, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

PyTypeObject SearchType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "thinkwheel.speedups.native.Search",
    .tp_basicsize = sizeof(Search),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = new_search,
    .tp_dealloc = (destructor)free_search,
    .tp_methods = methods,
};
