/* The kernels as Python functions on contiguous buffers. Every type, size and index is checked,
   since they come from a model folder. Other threads run while a kernel does. */

#include "objects.h"

#include <ctype.h>
#ifdef __linux__
#include <sys/auxv.h>
#endif

#include "kernels.h"

enum { DONE = 0, NO_MEMORY = -1, MISFIT = -2 };

static const Kernels *supported[4]; /* the fastest first, and then NULL */
static const Kernels *_Atomic chosen; /* kernels read it without the GIL */

static int can_multiply_bytes(const Kernels *kernels) {
#ifdef __x86_64__
    return kernels != &SSE2;
#elif defined(__ARM_FEATURE_DOTPROD)
    return 1;
#elif defined(HWCAP_ASIMDDP)
    return !!(getauxval(AT_HWCAP) & HWCAP_ASIMDDP);
#else
    return 0;
#endif
}

static void release(Py_buffer *buffers, size_t count) {
    for (size_t at = 0; at < count; at++) PyBuffer_Release(buffers + at);
}

static int has_type(Py_buffer buffer, char code) {
    char found = buffer.format[0] == 'l' ? (buffer.itemsize == 8 ? 'q' : 'i') : buffer.format[0];
    return found == code && !buffer.format[1];
}

/* Reads the arguments: arrays, then a size. `types` has a `struct` code for each
   array, in capitals if the kernel writes to it. Returns 0 with an exception set, or 1. */
static int parse(PyObject *arguments, const char *types, Py_buffer *buffers, Py_ssize_t *size) {
    size_t count = 0;
    while (types[count] && !PyErr_Occurred()) {
        char code = tolower(types[count]);
        int flags = PyBUF_C_CONTIGUOUS | PyBUF_FORMAT | (code == types[count] ? 0 : PyBUF_WRITABLE);
        PyObject *array = PyTuple_GetItem(arguments, count);
        if (!array || PyObject_GetBuffer(array, buffers + count, flags)) break;
        if (!has_type(buffers[count++], code))
            PyErr_Format(PyExc_TypeError, "array %zu must have the type code '%c', not '%s'", count,
                         code, buffers[count - 1].format);
    }
    PyObject *last = PyErr_Occurred() ? NULL : PyTuple_GetItem(arguments, count);
    if (last) *size = PyNumber_AsSsize_t(last, PyExc_OverflowError);
    if (!PyErr_Occurred()) return 1;
    release(buffers, count);
    return 0;
}

/* Reads a flag that follows `count` arrays and a size. */
static int last_is_true(PyObject *arguments, Py_ssize_t count) {
    return PyTuple_Size(arguments) == count + 2 && PyTuple_GetItem(arguments, count + 1) == Py_True;
}

static int holds(Py_buffer buffer, size_t count, size_t item_size) {
    return (size_t)buffer.len == count * item_size;
}

static size_t packed_size(size_t rows, size_t columns) {
    return round_up(rows, 2) * round_up(columns, PANEL);
}

static int read_texts(Py_buffer edges, size_t tokens, Texts *texts) {
    size_t count = edges.len / sizeof(int64_t);
    *texts = (Texts){edges.buf, count - 1};
    if (!count || texts->edges[0] || texts->edges[count - 1] != (int64_t)tokens) return 0;
    for (size_t at = 1; at < count; at++)
        if (texts->edges[at] < texts->edges[at - 1]) return 0;
    return 1;
}

/* Checks three buffers: an LSTM's gates, its cells and the edges of the texts. */
static int read_history(const Py_buffer *buffers, Py_ssize_t units, Texts *texts) {
    size_t tokens = units > 0 ? buffers[1].len / sizeof(float) / units : 0;
    return units > 0 && holds(buffers[1], tokens * units, sizeof(float)) &&
           buffers[0].len == 4 * buffers[1].len && read_texts(buffers[2], tokens, texts);
}

static PyObject *finish(int status, Py_buffer *buffers, size_t count) {
    release(buffers, count);
    if (status == NO_MEMORY) return PyErr_NoMemory();
    if (status == MISFIT) return PyErr_Format(PyExc_ValueError, "the arrays do not fit together");
    Py_RETURN_NONE;
}

static PyObject *call_pack(PyObject *module, PyObject *arguments) {
    enum { GIVEN, VALUES, SCALES, COUNT };
    Py_buffer b[COUNT];
    Py_ssize_t rows;
    int status = MISFIT, is_transposed = last_is_true(arguments, COUNT);
    if (!parse(arguments, "fHF", b, &rows)) return NULL;
    size_t columns = b[SCALES].len / sizeof(float);
    if (rows > 0 && holds(b[GIVEN], rows * columns, sizeof(float)) &&
        holds(b[VALUES], packed_size(rows, columns), sizeof(int16_t))) {
        Py_BEGIN_ALLOW_THREADS
        status = chosen->pack(b[GIVEN].buf, rows, columns, is_transposed, b[VALUES].buf,
                              b[SCALES].buf);
        Py_END_ALLOW_THREADS
    }
    return finish(status, b, COUNT);
}

static PyObject *call_multiply(PyObject *module, PyObject *arguments) {
    enum { INPUTS, VALUES, SCALES, BIAS, OUTPUTS, COUNT };
    Py_buffer b[COUNT];
    Py_ssize_t rows;
    int status = MISFIT;
    int as_gates = last_is_true(arguments, COUNT);
    if (!parse(arguments, as_gates ? "fhffH" : "fhffF", b, &rows)) return NULL;
    size_t columns = b[BIAS].len / sizeof(float);
    size_t count = rows > 0 ? b[INPUTS].len / sizeof(float) / rows : 0;
    if (rows > 0 && holds(b[INPUTS], count * rows, sizeof(float)) &&
        holds(b[VALUES], packed_size(rows, columns), sizeof(int16_t)) &&
        holds(b[SCALES], columns, sizeof(float)) &&
        holds(b[OUTPUTS], count * columns, as_gates ? sizeof(int16_t) : sizeof(float))) {
        Matrix matrix = {b[VALUES].buf, b[SCALES].buf, rows, columns};
        Py_BEGIN_ALLOW_THREADS
        status = chosen->multiply(b[INPUTS].buf, count, matrix, b[BIAS].buf, b[OUTPUTS].buf,
                                  as_gates);
        Py_END_ALLOW_THREADS
    }
    return finish(status, b, COUNT);
}

static PyObject *call_recur(PyObject *module, PyObject *arguments) {
    enum { STORED, FRESH, IDS, EDGES, VALUES, SCALES, STATES, COUNT };
    Py_buffer b[COUNT];
    Py_ssize_t units;
    int has_8_bits = last_is_true(arguments, COUNT);
    if (!parse(arguments, has_8_bits ? "hhiqbfF" : "hhiqhfF", b, &units)) return NULL;
    const Kernels *kernels = chosen;
    Matrix recurrent = {b[VALUES].buf, b[SCALES].buf, units, 4 * units, has_8_bits};
    size_t width = b[SCALES].len / sizeof(float), tokens = b[IDS].len / sizeof(int32_t);
    size_t directions = units > 0 ? width / 4 / units : 0;
    size_t size = packed_size(depth_of(recurrent), 4 * units);
    Gates gates = {b[STORED].buf, b[FRESH].buf, b[IDS].buf};
    Texts texts;
    int fits = directions && holds(b[VALUES], directions * size, sizeof(int16_t)) &&
               holds(b[STATES], tokens * directions * units, sizeof(float)) &&
               read_texts(b[EDGES], tokens, &texts) && (!has_8_bits || can_multiply_bytes(kernels));
    for (size_t at = 0; fits && at < tokens; at++) {
        int32_t id = gates.ids[at];
        size_t rows = (size_t)(id < 0 ? ~id : id) + 1;
        fits = rows * width * sizeof(int16_t) <= (size_t)b[id < 0 ? FRESH : STORED].len;
    }
    int status = fits ? DONE : MISFIT;
    Py_BEGIN_ALLOW_THREADS
    for (size_t direction = 0; status == DONE && direction < directions; direction++) {
        status = kernels->recur(gates, texts, recurrent, direction, directions, b[STATES].buf);
        recurrent.values += size;
        recurrent.scales += 4 * units;
    }
    Py_END_ALLOW_THREADS
    return finish(status, b, COUNT);
}

static PyObject *call_recur_forward(PyObject *module, PyObject *arguments) {
    enum { GATES, CELLS, EDGES, VALUES, SCALES, STATES, COUNT };
    Py_buffer b[COUNT];
    Py_ssize_t units;
    int status = MISFIT, backwards = last_is_true(arguments, COUNT);
    if (!parse(arguments, "FFqhfF", b, &units)) return NULL;
    Texts texts;
    if (read_history(b, units, &texts) && b[STATES].len == b[CELLS].len &&
        holds(b[VALUES], packed_size(units, 4 * units), sizeof(int16_t)) &&
        holds(b[SCALES], 4 * units, sizeof(float))) {
        History history = {b[GATES].buf, b[CELLS].buf, b[STATES].buf};
        Matrix recurrent = {b[VALUES].buf, b[SCALES].buf, units, 4 * units};
        Py_BEGIN_ALLOW_THREADS
        status = chosen->recur_forward(history, texts, recurrent, backwards);
        Py_END_ALLOW_THREADS
    }
    return finish(status, b, COUNT);
}

static PyObject *call_recur_backward(PyObject *module, PyObject *arguments) {
    enum { GATES, CELLS, EDGES, VALUES, SCALES, OF_OUTPUTS, OF_GATES, COUNT };
    Py_buffer b[COUNT];
    Py_ssize_t units;
    int status = MISFIT, backwards = last_is_true(arguments, COUNT);
    if (!parse(arguments, "ffqhffF", b, &units)) return NULL;
    Texts texts;
    if (read_history(b, units, &texts) && b[OF_OUTPUTS].len == b[CELLS].len &&
        b[OF_GATES].len == b[GATES].len &&
        holds(b[VALUES], packed_size(4 * units, units), sizeof(int16_t)) &&
        holds(b[SCALES], units, sizeof(float))) {
        History history = {b[GATES].buf, b[CELLS].buf, NULL};
        Matrix transposed = {b[VALUES].buf, b[SCALES].buf, 4 * units, units};
        Py_BEGIN_ALLOW_THREADS
        status = chosen->recur_backward(history, texts, transposed, backwards, b[OF_OUTPUTS].buf,
                                        b[OF_GATES].buf);
        Py_END_ALLOW_THREADS
    }
    return finish(status, b, COUNT);
}

static PyObject *call_decode(PyObject *module, PyObject *arguments) {
    enum { EMISSIONS, EDGES, SCORES, MOVES, PATH, PASSES, COUNT };
    Py_buffer b[COUNT];
    Py_ssize_t tags;
    if (!parse(arguments, "fqddID", b, &tags)) return NULL;
    size_t size = b[EMISSIONS].len / sizeof(float), tokens = tags > 0 ? size / tags : 0;
    Texts texts;
    int32_t *path = b[PATH].len ? b[PATH].buf : NULL;
    int keeps_best = holds(b[PASSES], 4 * size, sizeof(double));
    int fits = tags > 0 && holds(b[EMISSIONS], tokens * tags, sizeof(float)) &&
               (!path || holds(b[PATH], tokens, sizeof *path)) &&
               holds(b[SCORES], (tags + 2) * tags, sizeof(double)) &&
               b[MOVES].len == b[SCORES].len &&
               (keeps_best || holds(b[PASSES], 3 * size, sizeof(double))) &&
               read_texts(b[EDGES], tokens, &texts);
    if (fits) {
        double *passes = b[PASSES].buf;
        Decoding found = {path, passes, passes + size, passes + 2 * size,
                          passes + (keeps_best ? 3 : 1) * size};
        Py_BEGIN_ALLOW_THREADS
        chosen->decode(b[EMISSIONS].buf, texts, tags, b[SCORES].buf, b[MOVES].buf, found);
        Py_END_ALLOW_THREADS
    }
    return finish(fits ? DONE : MISFIT, b, COUNT);
}

static PyObject *call_sum_rows(PyObject *module, PyObject *arguments) {
    enum { ROWS, IDS, EDGES, SUMS, COUNT };
    Py_buffer b[COUNT];
    Py_ssize_t width;
    int has_8_bits = last_is_true(arguments, COUNT);
    if (!parse(arguments, has_8_bits ? "biqF" : "fiqF", b, &width)) return NULL;
    const int32_t *ids = b[IDS].buf;
    size_t tokens = b[IDS].len / sizeof *ids;
    size_t row_size = has_8_bits ? width + sizeof(float) : width * sizeof(float);
    size_t rows = width > 0 && width <= b[ROWS].len ? b[ROWS].len / row_size : 0;
    Texts texts;
    int fits = rows && read_texts(b[EDGES], tokens, &texts) &&
               holds(b[SUMS], texts.count * width, sizeof(float));
    for (size_t at = 0; fits && at < tokens; at++) fits = (size_t)ids[at] < rows;
    if (fits) {
        Py_BEGIN_ALLOW_THREADS
        chosen->sum_rows((Rows){b[ROWS].buf, width, has_8_bits}, ids, texts, b[SUMS].buf);
        Py_END_ALLOW_THREADS
    }
    return finish(fits ? DONE : MISFIT, b, COUNT);
}

static PyObject *choose(PyObject *module, PyObject *name) {
    const Kernels *found = supported[0];
    for (const Kernels **one = supported; *one && PyUnicode_Check(name); one++)
        if (!PyUnicode_CompareWithASCIIString(name, (*one)->name)) found = *one;
    chosen = found;
    return PyUnicode_FromString(found->name);
}

static PyObject *has_8_bits(PyObject *module, PyObject *unused) {
    return PyBool_FromLong(can_multiply_bytes(chosen));
}

static PyMethodDef functions[] = {
    {"pack", call_pack, METH_VARARGS, "pack(given, values, scales, rows, is_transposed)"},
    {"multiply", call_multiply, METH_VARARGS,
     "multiply(inputs, values, scales, bias, outputs, rows, as_gates)"},
    {"recur", call_recur, METH_VARARGS,
     "recur(stored, fresh, ids, edges, values, scales, states, units, has_8_bits)"},
    {"recur_forward", call_recur_forward, METH_VARARGS,
     "recur_forward(gates, cells, edges, values, scales, states, units, backwards)"},
    {"recur_backward", call_recur_backward, METH_VARARGS,
     "recur_backward(gates, cells, edges, values, scales, of_outputs, of_gates, units, backwards)"},
    {"decode", call_decode, METH_VARARGS,
     "decode(emissions, edges, scores, moves, path, passes, tags)"},
    {"sum_rows", call_sum_rows, METH_VARARGS,
     "sum_rows(rows, ids, edges, sums, width, has_8_bits)"},
    {"locate", locate, METH_VARARGS, "locate(text, tokens)"},
    {"records", records, METH_VARARGS, "records(blank, columns)"},
    {"has_8_bits", has_8_bits, METH_NOARGS, "has_8_bits(): whether `recur` takes them here"},
    {"choose", choose, METH_O, "choose(name): takes those kernels or the fastest, and names them"},
    {NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_kernels", NULL, 0, functions};

PyMODINIT_FUNC PyInit__kernels(void) {
    const Kernels **next = supported;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512vl"))
        *next++ = &AVX512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) *next++ = &AVX2;
    *next = &SSE2;
#else
    *next = &NEON;
#endif
    chosen = supported[0];
    return PyModule_Create(&definition);
}
