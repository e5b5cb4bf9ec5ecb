/* Makes the Python objects that each token needs, faster than Python does. */

#include "objects.h"

PyObject *locate(PyObject *module, PyObject *arguments) {
    PyObject *text, *tokens;
    if (!PyArg_ParseTuple(arguments, "UO!", &text, &PyList_Type, &tokens)) return NULL;
    Py_ssize_t count = PyList_Size(tokens), size = PyUnicode_GetLength(text), end = 0;
    PyObject *starts = PyTuple_New(count), *ends = PyTuple_New(count), *found = NULL;
    for (Py_ssize_t at = 0; at < count && !PyErr_Occurred(); at++) {
        PyObject *token = PyList_GetItem(tokens, at);
        Py_ssize_t start = token ? PyUnicode_Find(text, token, end, size, 1) : -2;
        if (start == -1) PyErr_SetString(PyExc_ValueError, "a token is not in the text");
        if (start < 0) break;
        end = start + PyUnicode_GetLength(token);
        PyTuple_SetItem(starts, at, PyLong_FromSsize_t(start));
        PyTuple_SetItem(ends, at, PyLong_FromSsize_t(end));
    }
    if (!PyErr_Occurred()) found = PyTuple_Pack(2, starts, ends);
    Py_XDECREF(starts);
    Py_XDECREF(ends);
    return found;
}

/* Copying `blank` sizes the new dict at once, with its keys in place. */
static PyObject *next_record(PyObject *blank, PyObject *columns, PyObject *no_arguments) {
    PyTypeObject *type = Py_TYPE(blank);
    PyObject *record = ((newfunc)PyType_GetSlot(&PyDict_Type, Py_tp_new))(type, no_arguments, NULL);
    int has_failed = !record || PyDict_Update(record, blank), has_containers = 0;
    PyObject *key, *column;
    for (Py_ssize_t at = 0; !has_failed && PyDict_Next(columns, &at, &key, &column);) {
        PyObject *value = PyIter_Next(column);
        has_failed = !value || PyDict_SetItem(record, key, value);
        has_containers |= value && PyType_IS_GC(Py_TYPE(value));
        Py_XDECREF(value);
    }
    if (has_failed) Py_CLEAR(record);
    /* Python does this for a plain dict, which spares the collector, but not for a subclass. */
    else if (!has_containers) PyObject_GC_UnTrack(record);
    return record;
}

PyObject *records(PyObject *module, PyObject *arguments) {
    PyObject *blank, *columns, *key, *column, *record;
    if (!PyArg_ParseTuple(arguments, "O!O!", &PyDict_Type, &blank, &PyDict_Type, &columns))
        return NULL;
    int fits = PyDict_Size(columns) > 0;
    for (Py_ssize_t at = 0; PyDict_Next(columns, &at, &key, &column);) fits &= PyIter_Check(column);
    if (!fits) return PyErr_Format(PyExc_TypeError, "each column must be an iterator");
    PyObject *made = PyList_New(0), *no_arguments = PyTuple_New(0);
    while (!PyErr_Occurred() && (record = next_record(blank, columns, no_arguments))) {
        PyList_Append(made, record);
        Py_DECREF(record);
    }
    Py_XDECREF(no_arguments);
    if (PyErr_Occurred()) Py_CLEAR(made);
    return made;
}
