/* A method with a shortcut, as `@with_shortcut` makes it. One of each exists, for good. */

#include "speedups.h"

typedef PyObject *(*Shortcut)(PyObject *globals, PyObject *const *arguments);

typedef struct {
    PyObject_HEAD
    PyObject *twin; /* first, as in StandIn */
    Shortcut shortcut;
    Py_ssize_t count; /* of arguments, with `self` */
    bool is_public;
    vectorcallfunc call;
} Method;

static PyObject *method_call(PyObject *self, PyObject *const *arguments, size_t count,
                             PyObject *keywords) {
    Method *method = (Method *)self;
    if (PyVectorcall_NARGS(count) == method->count && !keywords) {
        PyObject *result = method->shortcut(PyFunction_GET_GLOBALS(method->twin), arguments);
        if (result || PyErr_Occurred()) return result;
    }
    return PyObject_Vectorcall(method->twin, arguments, count, keywords);
}

/* A call needs no lookup of this kind. So a game that looks at a method gets the plain one. */
static PyObject *method_get(PyObject *self, PyObject *object, PyObject *type) {
    Method *method = (Method *)self;
    if (object && !method->is_public) return PyMethod_New(self, object);
    return PyFunction_Type.tp_descr_get(method->twin, object, type);
}

static PyObject *method_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    PyObject *twin;
    if (!PyArg_ParseTuple(arguments, "O!", &PyFunction_Type, &twin)) return NULL;
    PyObject *name = ((PyFunctionObject *)twin)->func_qualname;
    Shortcut shortcut = NULL;
    Py_ssize_t count = 0;
#define FIND(class, method, its_count) \
    if (PyUnicode_CompareWithASCIIString(name, #class "." #method) == 0) \
        shortcut = class##_##method, count = its_count;
    SHORTCUTS(FIND)
    if (!shortcut) return PyErr_Format(PyExc_TypeError, "%U has no shortcut", name);

    Method *method = (Method *)type->tp_alloc(type, 0);
    if (!method) return NULL;
    method->twin = Py_NewRef(twin), method->shortcut = shortcut, method->count = count;
    method->is_public = shortcut == Timer_set_next_think, method->call = method_call;
    return (PyObject *)method;
}

PyTypeObject MethodType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "thinkwheel.speedups.native.Method",
    .tp_basicsize = sizeof(Method),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR,
    .tp_new = method_new,
    .tp_vectorcall_offset = offsetof(Method, call),
    .tp_call = PyVectorcall_Call,
    .tp_descr_get = method_get,
    LOOKS_LIKE_TWIN,
};

PyObject *get_from_twin(PyObject *stand_in, PyObject *name) {
    return PyObject_GetAttr(((StandIn *)stand_in)->twin, name);
}

int set_on_twin(PyObject *stand_in, PyObject *name, PyObject *value) {
    return PyObject_SetAttr(((StandIn *)stand_in)->twin, name, value);
}

static PyObject *get_doc(PyObject *stand_in, void *unused) {
    return PyObject_GetAttrString(stand_in, "__doc__");
}

/* `help` reads it with `object.__getattribute__`. */
PyGetSetDef twins_doc[] = {{"__doc__", get_doc}, {NULL}};

PyObject *call_method(PyObject *name, PyObject **arguments, size_t count) {
    for (size_t index = 0; index < count; index++)
        if (!arguments[index]) return PyErr_Format(PyExc_AttributeError, "no value for %U", name);
    for (size_t index = 0; index < count; index++) Py_INCREF(arguments[index]);
    PyObject *result = PyObject_VectorcallMethod(name, arguments, count, NULL);
    for (size_t index = 0; index < count; index++) Py_DECREF(arguments[index]);
    return result;
}
