/* Line of sight. space/sight.py is the twin, and explains it. */

#include "speedups.h"
#include <math.h>

#define SPECK 0x1p-20
#define SKIN 0x1p-10
#define SLIVER 1e-13
#define MOST_BEAMS 256

typedef struct { Py_ssize_t count, home; double size, eye; } Axis;
typedef struct { double left, top, right, bottom; } Box;
typedef struct { double wide, tall, radius; } Outline;
typedef struct { Py_ssize_t column; double near, low, high; } Beam;
typedef struct {
    const char *cells;
    Axis across, down;
    double speck, skin;
    bool gave_up;
} Eye;

/* Rounded by itself, as in Python: a compiler may not fuse it with a sum. */
static inline double times(double a, double b) {
    volatile double product = a * b;
    return product;
}

static inline double least(double a, double b) { return b < a ? b : a; }
static inline double most(double a, double b) { return b > a ? b : a; }
static inline double within(double at, double low, double high) { return least(most(at, low), high); }

static inline Py_ssize_t index_at(const Axis *axis, double at) {
    double tiles = at / axis->size;
    return tiles >= 0 ? (Py_ssize_t)least(tiles, (double)axis->count) : -1;
}

static inline double edge(const Axis *axis, Py_ssize_t index) {
    if (index < 0 || index > axis->count) return index < 0 ? -INFINITY : INFINITY;
    return times((double)index, axis->size) - axis->eye;
}

static double inside(const Axis *axis, Py_ssize_t index, double at, double speck) {
    double gap = speck + speck;
    return within(at - axis->eye, edge(axis, index) + gap, edge(axis, index + 1) - gap);
}

static inline bool is_opaque(const Eye *eye, Py_ssize_t column, Py_ssize_t row) {
    return column >= 0 && column < eye->across.count && row >= 0 && row < eye->down.count &&
           eye->cells[row * eye->across.count + column] &&
           (column != eye->across.home || row != eye->down.home);
}

static inline double low_slope(Box box) { return box.top / (box.top < 0 ? box.left : box.right); }

static inline double high_slope(Box box) {
    return box.bottom / (box.bottom > 0 ? box.left : box.right);
}

static inline bool is_open(double low, double high) {
    return high - low > SLIVER * (fabs(low) + fabs(high));
}

static inline bool covers(double low, double high, Box box) {
    return box.left < box.right && box.top < box.bottom &&
           is_open(most(low, low_slope(box)), least(high, high_slope(box)));
}

static double distance(double x, double y, double low, double high, Box box) {
    double nearest_x = within(x, box.left, box.right), nearest_y = within(y, box.top, box.bottom);
    double its_slope = nearest_y / nearest_x;
    if (!(low <= its_slope && its_slope <= high)) {
        double slope = its_slope < low ? low : high;
        if (slope != 0) {
            box.left = most(box.left, (slope > 0 ? box.top : box.bottom) / slope);
            box.right = least(box.right, (slope > 0 ? box.bottom : box.top) / slope);
        }
        nearest_x = within((x + times(slope, y)) / (1 + times(slope, slope)), box.left, box.right);
        nearest_y = times(slope, nearest_x);
    }
    return times(nearest_x - x, nearest_x - x) + times(nearest_y - y, nearest_y - y);
}

static bool sweep(Eye *eye, int step, Box box, double radius) {
    const Axis *across = &eye->across, *down = &eye->down;
    double x = box.left + radius, y = box.top + radius;
    box.left = most(box.left, eye->speck / 4);
    if (box.left >= box.right || box.top >= box.bottom) return false;
    Beam beams[MOST_BEAMS];
    beams[0] = (Beam){across->home, 0, low_slope(box), high_slope(box)};
    for (int count = 1; count;) {
        Beam beam = beams[--count];
        double near = beam.near;
        double far = step > 0 ? edge(across, beam.column + 1) : -edge(across, beam.column);
        far = least(far, box.right);
        double first = most(times(beam.low, beam.low < 0 ? far : near), least(box.top, 0));
        double last = least(times(beam.high, beam.high > 0 ? far : near), most(box.bottom, 0));
        Py_ssize_t next = index_at(down, first + down->eye);
        Py_ssize_t stop = index_at(down, last + down->eye) + 1;
        for (Py_ssize_t row = next; row <= stop; row++) {
            if (row < stop && !is_opaque(eye, beam.column, row)) continue;
            Py_ssize_t start = next;
            next = row + 1;
            if (start == row) continue;
            double ceiling = edge(down, start), ground = edge(down, row);
            double low = beam.low, high = beam.high;
            if (near != 0) low = most(low, ceiling / near), high = least(high, ground / near);
            if (!(is_open(low, high) && (near != 0 || (ceiling < 0 && ground > 0)))) continue;
            Box part = {most(near, box.left), most(ceiling, box.top), far, least(ground, box.bottom)};
            if (covers(low, high, part) &&
                (radius == 0 || distance(x, y, low, high, part) < radius * radius))
                return true;
            low = most(low, ceiling / far), high = least(high, ground / far);
            if (far < box.right && is_open(low, high)) {
                if (count == MOST_BEAMS) return eye->gave_up = true;
                beams[count++] = (Beam){beam.column + step, far, low, high};
            }
        }
    }
    return false;
}

static bool sees_box(Eye *eye, Box box, double radius) {
    Box mirrored = {-box.right, box.top, -box.left, box.bottom};
    return sweep(eye, 1, box, radius) || sweep(eye, -1, mirrored, radius);
}

static void arms(const Eye *eye, const Axis *axis, double at, double length, Py_ssize_t column,
                 Py_ssize_t row, double *low, double *high) {
    bool is_level = axis == &eye->across;
    Py_ssize_t first = is_level ? column : row, last = first;
#define IS_CLEAR(index) !(is_level ? is_opaque(eye, index, row) : is_opaque(eye, column, index))
    while (edge(axis, first) > at - length && IS_CLEAR(first - 1)) first--;
    while (edge(axis, last + 1) < at + length && IS_CLEAR(last + 1)) last++;
    *low = most(at - length, edge(axis, first) + eye->speck);
    *high = least(at + length, edge(axis, last + 1) - eye->speck);
}

static bool sees(Eye *eye, double x, double y, Outline outline, double margin) {
    const Axis *across = &eye->across, *down = &eye->down;
    if (!across->count) return true;
    double speck = eye->speck;
    Py_ssize_t column = index_at(across, x), row = index_at(down, y);
    x = inside(across, column, x, speck), y = inside(down, row, y, speck);
    double wide = most(outline.wide - eye->skin, speck), tall = most(outline.tall - eye->skin, speck);
    double radius = outline.radius - eye->skin;
    if (radius > speck && !(radius == wide && wide == tall)) return eye->gave_up = true;
    if (sees_box(eye, (Box){x - wide, y - tall, x + wide, y + tall}, radius > speck ? radius : 0))
        return true;
    Box level = {0, y - speck, 0, y + speck}, upright = {x - speck, 0, x + speck, 0};
    if (is_opaque(eye, column, row)) {
        double left = edge(across, column), right = edge(across, column + 1);
        double top = edge(down, row), bottom = edge(down, row + 1);
        level = (Box){left - speck, top + speck, right + speck, bottom - speck};
        upright = (Box){left + speck, top - speck, right - speck, bottom + speck};
    } else if (margin != 0) {
        arms(eye, across, x, wide + margin, column, row, &level.left, &level.right);
        arms(eye, down, y, tall + margin, column, row, &upright.top, &upright.bottom);
    } else {
        return false;
    }
    return sees_box(eye, level, 0) || sees_box(eye, upright, 0);
}

static void place_eye(Axis *axis, double at, double speck) {
    axis->home = index_at(axis, at);
    axis->eye = inside(axis, axis->home, at, speck);
}

static bool read_length(PyObject *shape, const char *text, PyObject **name, double *length) {
    if (!*name) *name = PyUnicode_InternFromString(text);
    PyObject *value = *name ? PyObject_GetAttr(shape, *name) : NULL;
    if (value) *length = PyFloat_AsDouble(value);
    return drop(value) && !PyErr_Occurred();
}

static bool measure(Outline *outline, PyObject *shape) {
    static PyObject *names[3];
    double width = 0, height = 0, radius = 0;
    if (shape != Py_None && !(read_length(shape, "width", &names[0], &width) &&
                              read_length(shape, "height", &names[1], &height) &&
                              read_length(shape, "radius", &names[2], &radius)))
        return false;
    *outline = (Outline){times(width, 0.5), times(height, 0.5), radius};
    return true;
}

/* False with an error set. What is not as the twin's types say makes the eye give up. */
static bool look_at(Eye *eye, PyObject *crowd, double x, double y, double radius, double margin,
                    PyObject *seen) {
    PyObject *last_shape = Py_None; /* neighbours mostly share one */
    Outline outline = {0};
    eye->gave_up |= !PyList_CheckExact(crowd);
    for (Py_ssize_t index = 0; !eye->gave_up && index < PyList_GET_SIZE(crowd); index++) {
        PyObject *target = PyList_GET_ITEM(crowd, index);
        double at_x, at_y;
#define ITEM(index) PyTuple_GET_ITEM(target, index)
        if (!(PyTuple_CheckExact(target) && PyTuple_GET_SIZE(target) == 4 &&
              read_number(ITEM(1), &at_x) && read_number(ITEM(2), &at_y)))
            return eye->gave_up = true;
        if (!(times(at_x - x, at_x - x) + times(at_y - y, at_y - y) <= radius * radius)) continue;
        if (ITEM(3) != last_shape && !measure(&outline, last_shape = ITEM(3))) return false;
        if (sees(eye, at_x, at_y, outline, margin) && PyList_Append(seen, ITEM(0)) < 0) return false;
    }
    return true;
}

/* It takes the twin's arguments, and returns None where it leaves the answer to the twin. */
PyObject *in_sight(PyObject *module, PyObject *arguments) {
    Eye eye = {0};
    Py_buffer cells;
    PyObject *crowds;
    double x, y, radius, margin;
    if (!PyArg_ParseTuple(arguments, "(y*nndd)ddddO!", &cells, &eye.across.count, &eye.down.count,
                          &eye.across.size, &eye.down.size, &x, &y, &radius, &margin, &PyList_Type,
                          &crowds))
        return NULL;
    double tile = least(eye.across.size, eye.down.size);
    eye.cells = cells.buf, eye.speck = times(SPECK, tile), eye.skin = times(SKIN, tile);
    eye.gave_up = !(tile > 0) || eye.across.count < 0 || eye.down.count < 0 ||
                  (double)eye.across.count * (double)eye.down.count != (double)cells.len;
    if (!eye.gave_up) place_eye(&eye.across, x, eye.speck), place_eye(&eye.down, y, eye.speck);

    PyObject *seen = PyList_New(0);
    for (Py_ssize_t index = 0; seen && index < PyList_GET_SIZE(crowds); index++)
        if (!look_at(&eye, PyList_GET_ITEM(crowds, index), x, y, radius, margin, seen))
            Py_CLEAR(seen);
    PyBuffer_Release(&cells);
    if (seen && eye.gave_up) Py_SETREF(seen, Py_NewRef(Py_None));
    return seen;
}
