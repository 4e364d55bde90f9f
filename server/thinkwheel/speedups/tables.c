/* Recording a frame's writes. The twins are in recordings/values.py. */

#include "speedups.h"

PyObject *group_written(PyObject *module, PyObject *arguments) {
    PyObject *written, *groups, *type = NULL, *mask = NULL, *group = NULL;
    if (!PyArg_ParseTuple(arguments, "O!O", &PyList_Type, &written, &groups)) return NULL;
    bool went_well = true;
    for (Py_ssize_t index = 0; went_well && index < PyList_GET_SIZE(written); index++) {
        PyObject *entity = Py_NewRef(PyList_GET_ITEM(written, index));
        PyObject *dirty = GET(entity, Slots, _dirty);
        if (!is_exactly(dirty, &PyLong_Type)) {
            went_well = PyErr_Format(PyExc_TypeError, "%R is not an entity", entity);
        } else if ((PyObject *)Py_TYPE(entity) != type ||
                   !PyObject_RichCompareBool(dirty, mask, Py_EQ)) {
            Py_XSETREF(mask, Py_NewRef(dirty));
            Py_XSETREF(type, Py_NewRef(Py_TYPE(entity)));
            PyObject *key = PyTuple_Pack(2, type, mask);
            Py_XSETREF(group, key ? PyObject_GetItem(groups, key) : NULL);
            Py_XDECREF(key);
        }
        went_well = went_well && group && PyList_Append(group, entity) == 0;
        Py_DECREF(entity);
    }
    Py_XDECREF(type);
    Py_XDECREF(mask);
    Py_XDECREF(group);
    return none_if(went_well);
}

/* These two run no Python code, and return NULL with no error for a value that is unusual. */
static PyObject *floats_of(PyObject *entities, Py_ssize_t offset) {
    PyObject *column = PyBytes_FromStringAndSize(NULL, 4 * PyList_GET_SIZE(entities));
    for (Py_ssize_t index = 0; column && index < PyList_GET_SIZE(entities); index++) {
        double number;
        if (!read_float(AT(PyList_GET_ITEM(entities, index), offset), &number) ||
            !(fabs(number) <= 3e38)) {
            Py_DECREF(column);
            return NULL;
        }
        union { float number; uint32_t bits; } narrow = {(float)number};
        for (int byte = 0; byte < 4; byte++)
            PyBytes_AS_STRING(column)[4 * index + byte] = (char)(narrow.bits >> 8 * byte);
    }
    return column;
}

static PyObject *values_of(PyObject *entities, Py_ssize_t offset) {
    PyObject *column = PyList_New(PyList_GET_SIZE(entities));
    for (Py_ssize_t index = 0; column && index < PyList_GET_SIZE(entities); index++) {
        PyObject *value = AT(PyList_GET_ITEM(entities, index), offset);
        if (value) PyList_SET_ITEM(column, index, Py_NewRef(value));
        else Py_CLEAR(column);
    }
    return column;
}

/* Each term is a twin, which reads one column, the slot that it reads or None, and whether it packs
 * floats. The list of entities is the caller's alone, so nothing changes it meanwhile. */
PyObject *read_columns(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    if (count != 3 || !PyType_Check(arguments[0]) || !PyTuple_CheckExact(arguments[1]) ||
        !PyList_CheckExact(arguments[2]))
        return PyErr_Format(PyExc_TypeError, "it takes a class, terms, and a list of entities");
    PyTypeObject *owner = (PyTypeObject *)arguments[0];
    PyObject *terms = arguments[1], *entities = arguments[2];
    for (Py_ssize_t index = 0; index < PyList_GET_SIZE(entities); index++)
        if (!Py_IS_TYPE(PyList_GET_ITEM(entities, index), owner))
            return PyErr_Format(PyExc_TypeError, "they are not all of %s", owner->tp_name);

    PyObject *columns = PyList_New(0);
    for (Py_ssize_t index = 0; columns && index < PyTuple_GET_SIZE(terms); index++) {
        PyObject *twin, *slot, *is_packed, *column = NULL;
        Py_ssize_t offset;
        if (PyArg_UnpackTuple(PyTuple_GET_ITEM(terms, index), "term", 3, 3, &twin, &slot,
                              &is_packed) &&
            slot != Py_None && (offset = offset_of(slot, owner)) >= 0)
            column = (is_packed == Py_True ? floats_of : values_of)(entities, offset);
        if (!column && !PyErr_Occurred()) column = PyObject_CallOneArg(twin, entities);
        if (!column || PyList_Append(columns, column) < 0) Py_CLEAR(columns);
        Py_XDECREF(column);
    }
    return columns;
}
