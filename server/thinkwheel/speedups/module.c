/* The module, and how it learns where Python's classes keep their slots. */

#include "speedups.h"

#define DEFINE_CLASS(class) PyTypeObject *class##_type;
#define DEFINE_SLOT(class, name) Py_ssize_t class##_##name;
CLASSES(DEFINE_CLASS)
SLOTS(DEFINE_SLOT)
#define DEFINE_NAME(name) PyObject *name_##name, *global_##name;
NAMES(DEFINE_NAME)

Py_ssize_t offset_of(PyObject *descriptor, PyTypeObject *owner) {
    if (Py_IS_TYPE(descriptor, &PyMemberDescr_Type)) {
        PyMemberDef *member = ((PyMemberDescrObject *)descriptor)->d_member;
        if (member->type == T_OBJECT_EX && PyType_IsSubtype(owner, PyDescr_TYPE(descriptor)))
            return member->offset;
    }
    PyErr_Format(PyExc_TypeError, "%R is not a slot of %s", descriptor, owner->tp_name);
    return -1;
}

static Py_ssize_t find_slot(PyTypeObject *type, const char *name) {
    PyObject *descriptor = PyObject_GetAttrString((PyObject *)type, name);
    Py_ssize_t offset = descriptor ? offset_of(descriptor, type) : -1;
    Py_XDECREF(descriptor);
    return offset;
}

static PyObject *learn(PyObject *module, PyObject *arguments) {
    PyTypeObject *type;
    if (!PyArg_ParseTuple(arguments, "O!", &PyType_Type, &type)) return NULL;

#define IS_NEW(class) (!class##_type && strcmp(type->tp_name, #class) == 0)
#define LEARN_SLOT(class, name) \
    if (IS_NEW(class) && (class##_##name = find_slot(type, #name)) < 0) return NULL;
#define LEARN_CLASS(class) \
    if (IS_NEW(class)) class##_type = (PyTypeObject *)Py_NewRef(type);
#define IS_LISTED(class) || strcmp(type->tp_name, #class) == 0
    if (!(false CLASSES(IS_LISTED)))
        return PyErr_Format(PyExc_TypeError, "speedups.h does not list %s", type->tp_name);
    SLOTS(LEARN_SLOT)
    CLASSES(LEARN_CLASS)
    Py_RETURN_NONE;
}

/* True once. The classes that are learnt are those of the first import of the package. */
static PyObject *claim(PyObject *module, PyObject *unused) {
    static bool is_claimed;
    if (is_claimed) Py_RETURN_FALSE;
    is_claimed = true;
    Py_RETURN_TRUE;
}

static PyMethodDef functions[] = {
    {"claim", claim, METH_NOARGS, NULL},
    {"learn", learn, METH_VARARGS, NULL},
    {"join_rows", join_rows, METH_VARARGS, NULL},
    {"write_deltas", write_deltas, METH_VARARGS, NULL},
    {"block_differences", block_differences, METH_VARARGS, NULL},
    {"in_sight", in_sight, METH_VARARGS, NULL},
    {"deliver", deliver, METH_O, NULL},
    {"group_written", group_written, METH_VARARGS, NULL},
    {"read_columns", (PyCFunction)(void (*)(void))read_columns, METH_FASTCALL, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "thinkwheel.speedups.native",
    .m_size = -1,
    .m_methods = functions,
};

PyMODINIT_FUNC PyInit_native(void) {
    PyTypeObject *types[] = {&FieldType,   &WorldTimeType, &MethodType,
                             &EncoderType, &SearchType,    &AheadType};
#define INTERN(name) \
    if (!(name_##name = PyUnicode_InternFromString(#name))) return NULL;
    NAMES(INTERN)
    PyObject *module = PyModule_Create(&definition);
    for (size_t index = 0; module && index < Py_ARRAY_LENGTH(types); index++)
        if (PyModule_AddType(module, types[index]) < 0) Py_CLEAR(module);
    return module;
}
