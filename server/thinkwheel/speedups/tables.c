/* Recording calls, and a frame's writes. The twins are in recordings/. */

#include "speedups.h"

/* The twin meets it again, and ends the recording. Raised from here, it would harm the game. */
static PyObject *leave_fault_to_twin(void) {
    if (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_Exception)) PyErr_Clear();
    return USE_TWIN;
}

static bool are_scalars(PyObject *arguments) {
    if (!is_exactly(arguments, &PyDict_Type)) return false;
    PyObject *value;
    for (Py_ssize_t at = 0; PyDict_Next(arguments, &at, NULL, &value);)
        if (!(PyFloat_CheckExact(value) || PyLong_CheckExact(value) || PyBool_Check(value) ||
              PyUnicode_CheckExact(value) || value == Py_None))
            return false;
    return true;
}

static PyObject *read_milliseconds(PyObject *self) {
    PyObject *clock = read_clock(SLOT(self, InputRecorder, _now));
    double now, began;
    bool is_read =
        read_number(clock, &now) && read_float(SLOT(self, InputRecorder, _began), &began);
    Py_XDECREF(clock);
    return is_read ? PyLong_FromDouble(nearbyint((now - began) * 1000)) : NULL;
}

/* NULL, perhaps with an error, if its caller is a spectator or anything is amiss. */
static PyObject *entry_of_call(PyObject *make_entry, PyObject *self, PyObject *input) {
    PyObject *player = SLOT(input, Input, caller), *target = SLOT(input, Input, target);
    PyObject *milliseconds = NULL, *player_id = NULL, *seat = NULL, *identity = NULL;
    PyObject *target_id = NULL, *target_class = NULL, *tick, *entry = NULL;
    long long number;
    if (player && target && SLOT(input, Input, name) && (milliseconds = read_milliseconds(self)) &&
        read_int(player_id = PyObject_GetAttr(player, name_id), &number) && number &&
        (seat = PyObject_GetAttr(player, name__seat)) &&
        (identity = PyObject_GetAttr(seat, name_identity)) &&
        (target_id = PyObject_GetAttr(target, name_id)) &&
        (target_class = PyType_GetName(Py_TYPE(target))) &&
        (tick = GET(SLOT(self, InputRecorder, _schedule), Schedule, now))) {
        PyObject *fields[] = {
            name_call, tick, milliseconds, player_id, identity, target_id, target_class,
            SLOT(input, Input, name), SLOT(input, Input, arguments),
        };
        entry = PyObject_Vectorcall(make_entry, fields, Py_ARRAY_LENGTH(fields), NULL);
    }
    Py_XDECREF(milliseconds), Py_XDECREF(player_id), Py_XDECREF(seat), Py_XDECREF(identity);
    Py_XDECREF(target_id), Py_XDECREF(target_class);
    return entry;
}

/* A player's call, within no other input, whose arguments are plain. It is listed already encoded:
 * by the end of the frame, its entry and its arguments would have left the cache. */
SHORTCUT(InputRecorder, begin) {
    PyObject *self = arguments[0], *input = arguments[1], *make_entry = GLOBAL(InputEntry);
    PyObject *encode = GLOBAL(_encode_entry), *raw = GLOBAL(Raw);
    if (!is_exactly(self, InputRecorder_type) || !is_exactly(input, Input_type) || !make_entry ||
        !encode || !raw || SLOT(input, Input, kind) != GLOBAL(CALL) ||
        !is_empty(SLOT(self, InputRecorder, _running)) ||
        !are_scalars(SLOT(input, Input, arguments)))
        return USE_TWIN;
    PyObject *entry = entry_of_call(make_entry, self, input);
    if (entry) Py_SETREF(entry, PyObject_CallOneArg(encode, entry));
    if (entry) Py_SETREF(entry, PyObject_CallOneArg(raw, entry));
    PyObject *listed = SLOT(self, InputRecorder, _listed);
    bool is_listed = entry && is_exactly(listed, &PyList_Type) && PyList_Append(listed, entry) == 0;
    Py_XDECREF(entry);
    if (is_listed) return none_if(replace(&SLOT(self, InputRecorder, _hot), Py_NewRef(input)));
    return leave_fault_to_twin();
}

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

static bool has_value(PyObject *object, PyObject *name, PyObject *value) {
    PyObject *found = object && !PyErr_Occurred() ? PyObject_GetAttr(object, name) : NULL;
    bool is_equal = found && PyObject_RichCompareBool(found, value, Py_EQ) == 1;
    Py_XDECREF(found);
    return is_equal;
}

static bool has_nothing(PyObject *items) { return items && PyObject_Not(items) == 1; }

static bool is_short_way_open(PyObject *globals, PyObject *self, PyObject *changes) {
    PyObject *recorder = SLOT(self, StateCapture, _recorder);
    PyObject *settings = SLOT(self, StateCapture, _settings);
    PyObject *world = SLOT(self, StateCapture, _world);
    if (!has_nothing(GET(changes, Changes, visibility)) ||
        !has_nothing(SLOT(changes, Changes, touched)) ||
        !has_nothing(SLOT(changes, Changes, carried)) ||
        !has_nothing(SLOT(changes, Changes, emitted)) ||
        !has_nothing(SLOT(changes, Changes, teleported)) ||
        !has_value(recorder, name_is_open, Py_True) ||
        !has_value(recorder, name_must_be_whole, Py_False) ||
        !is_exactly(settings, &PyTuple_Type) || PyTuple_GET_SIZE(settings) != 3 ||
        !has_value(world, name_options, PyTuple_GET_ITEM(settings, 0)) ||
        !has_value(world, name__thinkwheel_labels, PyTuple_GET_ITEM(settings, 1)) ||
        !has_value(world, name_locked, PyTuple_GET_ITEM(settings, 2)))
        return false;
    PyObject *frames = PyObject_GetAttr(recorder, name_frames);
    long long count, period;
    bool is_open = read_int(frames, &count) && read_int(GLOBAL(LOOK_AFTER), &period) &&
                   period > 0 && count % period;
    Py_XDECREF(frames);
    return is_open;
}

#define MOST_KINDS 8

typedef struct {
    PyObject *type, *mask, *entities; /* all owned */
} Kind;

/* As `group_written` does. False if there are too many kinds, or anything is amiss. */
static bool sort_into_kinds(PyObject *written, Kind *kinds, int *count) {
    for (Py_ssize_t index = 0; index < PyList_GET_SIZE(written); index++) {
        PyObject *entity = PyList_GET_ITEM(written, index), *type = (PyObject *)Py_TYPE(entity);
        PyObject *mask = GET(entity, Slots, _dirty);
        if (!is_exactly(mask, &PyLong_Type)) return false;
        int at = *count - 1;
        while (at >= 0 &&
               !(kinds[at].type == type && PyObject_RichCompareBool(kinds[at].mask, mask, Py_EQ)))
            at--;
        if (at < 0) {
            if (*count == MOST_KINDS) return false;
            at = (*count)++;
            kinds[at] = (Kind){Py_NewRef(type), Py_NewRef(mask), NULL};
            Py_INCREF(entity); /* a new list may start a collection, and so any code */
            kinds[at].entities = PyList_New(0);
            bool is_added = kinds[at].entities && PyList_Append(kinds[at].entities, entity) == 0;
            Py_DECREF(entity);
            if (!is_added) return false;
        } else if (PyList_Append(kinds[at].entities, entity) < 0) {
            return false;
        }
    }
    return true;
}

/* NULL, perhaps with an error, unless all that was written of them is small. */
static PyObject *table_of(PyObject *globals, PyObject *self, Kind *kind) {
    if (!GLOBAL(plan_for) || !GLOBAL(Table)) return NULL;
    PyObject *key[] = {kind->type, kind->mask}, *columns = NULL, *number = NULL, *table = NULL;
    PyObject *plan = PyObject_Vectorcall(GLOBAL(plan_for), key, 2, NULL);
    if (plan && PyTuple_Check(plan) && PyTuple_GET_SIZE(plan) == 3 &&
        !has_nothing(PyTuple_GET_ITEM(plan, 0)) && is_empty(PyTuple_GET_ITEM(plan, 2)) &&
        (columns = PyObject_CallOneArg(PyTuple_GET_ITEM(plan, 1), kind->entities)) &&
        (number = PyObject_GetItem(SLOT(self, StateCapture, _numbers), kind->type))) {
        PyObject *fields[] = {number, PyTuple_GET_ITEM(plan, 0), columns};
        table = PyObject_Vectorcall(GLOBAL(Table), fields, 3, NULL);
    }
    Py_XDECREF(plan), Py_XDECREF(columns), Py_XDECREF(number);
    return table;
}

static PyObject *tables_of(PyObject *globals, PyObject *self, PyObject *written) {
    if (!is_exactly(written, &PyList_Type) || is_empty(written)) return NULL;
    Kind kinds[MOST_KINDS];
    int count = 0;
    Py_INCREF(written);
    PyObject *tables = sort_into_kinds(written, kinds, &count) ? PyList_New(0) : NULL;
    Py_DECREF(written);
    for (Kind *kind = kinds; kind < kinds + count; kind++) {
        PyObject *table = tables ? table_of(globals, self, kind) : NULL;
        if (!table || PyList_Append(tables, table) < 0) Py_CLEAR(tables);
        Py_XDECREF(table), Py_DECREF(kind->type), Py_DECREF(kind->mask), Py_XDECREF(kind->entities);
    }
    return tables;
}

/* A frame in which a few kinds of small fields were written, and nothing else happened. */
SHORTCUT(StateCapture, _read) {
    PyObject *self = arguments[0], *changes = arguments[1], *tables = NULL;
    if (GET(self, StateCapture, _is_steady) != Py_True) return USE_TWIN;
    prefetch_slots(self);
    prefetch_slots(changes);
    if (is_short_way_open(globals, self, changes))
        tables = tables_of(globals, self, SLOT(changes, Changes, written));
    if (!tables) return leave_fault_to_twin();
    PyObject *result = CALL(_end_short_frame, self, tables);
    Py_DECREF(tables);
    return result;
}
