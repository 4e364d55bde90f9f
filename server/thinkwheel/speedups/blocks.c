/* The differences between two samples of a swarm, as replication/swarm_blocks.py writes them. */

#include "speedups.h"

#include <stdint.h>

typedef struct {
    PyObject *parts, *pack_plane;
    Py_ssize_t least_packed;
    uint64_t *numbers; /* the next run's */
} Writer;

static bool put(Writer *writer, PyObject *part) {
    bool went_well = part && PyList_Append(writer->parts, part) == 0;
    Py_XDECREF(part);
    return went_well;
}

static bool put_varint(Writer *writer, size_t number) {
    char bytes[10];
    Py_ssize_t length = 0;
    for (; number >= 0x80; number >>= 7) bytes[length++] = (char)(number | 0x80);
    bytes[length++] = (char)number;
    return put(writer, PyBytes_FromStringAndSize(bytes, length));
}

static bool put_run(Writer *writer, Py_ssize_t count) {
    uint64_t used = 0;
    for (Py_ssize_t index = 0; index < count; index++) used |= writer->numbers[index];
    int width = 0;
    for (; used; used >>= 8) width++;
    if (count && !put_varint(writer, width)) return false;
    for (int place = 0; place < width; place++) {
        PyObject *plane = PyBytes_FromStringAndSize(NULL, count);
        if (!plane) return false;
        char *bytes = PyBytes_AS_STRING(plane);
        const uint64_t *numbers = writer->numbers;
        for (Py_ssize_t index = 0; index < count; index++)
            bytes[index] = (char)(numbers[index] >> 8 * place);
        if (count > writer->least_packed)
            Py_SETREF(plane, PyObject_CallOneArg(writer->pack_plane, plane));
        else if (!put_varint(writer, 0))
            Py_CLEAR(plane);
        if (!put(writer, plane)) return false;
    }
    return true;
}

static bool put_rising(Writer *writer, Py_ssize_t count) {
    for (Py_ssize_t index = count - 1; index > 0; index--)
        writer->numbers[index] -= writer->numbers[index - 1];
    return put_varint(writer, count) && put_run(writer, count);
}

/* In the top bits, so that arithmetic wraps round as the column's type does. */
static inline uint64_t value_at(const Py_buffer *column, Py_ssize_t row) {
    switch (column->itemsize) {
        case 1: return (uint64_t)((const uint8_t *)column->buf)[row] << 56;
        case 2: return (uint64_t)((const uint16_t *)column->buf)[row] << 48;
        case 4: return (uint64_t)((const uint32_t *)column->buf)[row] << 32;
        default: return ((const uint64_t *)column->buf)[row];
    }
}

static inline uint64_t zigzag(uint64_t value, const Py_buffer *column) {
    return ((value << 1) ^ (0 - (value >> 63))) >> (64 - 8 * column->itemsize);
}

/* Of the members that stay, their old and new rows. Of those that are added, their new rows. */
typedef struct {
    Py_ssize_t *stayed, *kept, *added, kept_count, added_count;
} Lines;

/* Returns how many values have changed, or -1 with an error. */
static Py_ssize_t put_column(Writer *writer, const Lines *lines, const Py_buffer *old,
                             const Py_buffer *new, uint64_t *differences) {
    Py_ssize_t changed = 0, count = lines->kept_count;
    for (Py_ssize_t index = 0; index < count; index++) {
        differences[index] =
            value_at(new, lines->kept[index]) - value_at(old, lines->stayed[index]);
        writer->numbers[changed] = index;
        changed += differences[index] != 0;
    }
    bool is_dense = changed > count / 2;
    if (!(is_dense ? put_varint(writer, count) : put_rising(writer, changed))) return -1;
    Py_ssize_t length = 0;
    for (Py_ssize_t index = 0; changed && index < count; index++) {
        writer->numbers[length] = zigzag(differences[index], new);
        length += is_dense || differences[index];
    }
    if (!put_run(writer, length)) return -1;
    for (Py_ssize_t index = 0; index < lines->added_count; index++)
        writer->numbers[index] = zigzag(value_at(new, lines->added[index]), new);
    return put_run(writer, lines->added_count) ? changed : -1;
}

/* Returns how many members are dropped or added, or -1 with an error. */
static Py_ssize_t put_members(Writer *writer, Lines *lines, const Py_buffer *old,
                              const Py_buffer *new) {
    const int64_t *before = old->buf, *after = new->buf;
    Py_ssize_t from = 0, to = 0, dropped = 0, old_count = old->len / 8, new_count = new->len / 8;
    while (from < old_count || to < new_count) {
        if (to == new_count || (from < old_count && before[from] < after[to]))
            writer->numbers[dropped++] = from++;
        else if (from == old_count || after[to] < before[from])
            lines->added[lines->added_count++] = to++;
        else
            lines->stayed[lines->kept_count] = from++, lines->kept[lines->kept_count++] = to++;
    }
    if (!put_rising(writer, dropped)) return -1;
    for (Py_ssize_t index = 0; index < lines->added_count; index++)
        writer->numbers[index] = after[lines->added[index]];
    return put_rising(writer, lines->added_count) ? dropped + lines->added_count : -1;
}

/* False with an error, unless it is a contiguous array of so many integers. */
static bool get_column(PyObject *columns, Py_ssize_t index, Py_ssize_t count, Py_buffer *column) {
    if (PyObject_GetBuffer(PyTuple_GET_ITEM(columns, index), column, PyBUF_ND) < 0) return false;
    Py_ssize_t size = column->itemsize;
    if ((size == 1 || size == 2 || size == 4 || size == 8) && column->len == count * size)
        return true;
    PyBuffer_Release(column);
    return PyErr_SetString(PyExc_ValueError, "a column does not fit its ids"), false;
}

/* As `_differences`. It also takes `_plane`, and the length up to which that deflates nothing. */
PyObject *block_differences(PyObject *module, PyObject *arguments) {
    Py_buffer old_ids, new_ids;
    PyObject *old_columns, *new_columns;
    Writer writer;
    if (!PyArg_ParseTuple(arguments, "y*y*O!O!On", &old_ids, &new_ids, &PyTuple_Type, &old_columns,
                          &PyTuple_Type, &new_columns, &writer.pack_plane, &writer.least_packed))
        return NULL;
    Py_ssize_t old_count = old_ids.len / 8, new_count = new_ids.len / 8, news = -1;
    Py_ssize_t room = Py_MAX(old_count, new_count) + 1, columns = PyTuple_GET_SIZE(new_columns);
    Py_ssize_t *rows = PyMem_New(Py_ssize_t, 3 * room);
    writer.numbers = PyMem_New(uint64_t, 2 * room), writer.parts = PyList_New(0);
    if (!(rows && writer.numbers && writer.parts)) {
        PyErr_NoMemory();
    } else if (old_count && PyTuple_GET_SIZE(old_columns) != columns) {
        PyErr_SetString(PyExc_ValueError, "the samples have different columns");
    } else {
        Lines lines = {rows, rows + room, rows + 2 * room, 0, 0};
        news = put_members(&writer, &lines, &old_ids, &new_ids);
        for (Py_ssize_t index = 0; news >= 0 && index < columns; index++) {
            Py_buffer old = {0}, new = {0};
            Py_ssize_t changed = -1;
            if ((!old_count || get_column(old_columns, index, old_count, &old)) &&
                get_column(new_columns, index, new_count, &new))
                changed = put_column(&writer, &lines, &old, &new, writer.numbers + room);
            news = changed < 0 ? -1 : news + changed;
            PyBuffer_Release(&old), PyBuffer_Release(&new);
        }
    }
    PyObject *result = news < 0 ? NULL : Py_BuildValue("On", writer.parts, news);
    Py_XDECREF(writer.parts);
    PyMem_Free(rows), PyMem_Free(writer.numbers);
    PyBuffer_Release(&old_ids), PyBuffer_Release(&new_ids);
    return result;
}
