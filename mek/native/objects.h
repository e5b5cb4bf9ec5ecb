#define PY_SSIZE_T_CLEAN
#include <Python.h>

/* locate(text, tokens): returns the starts and ends at which each token is next found. */
PyObject *locate(PyObject *module, PyObject *arguments);

/* records(blank, columns): returns copies of a dict, filled from a dict of iterators. */
PyObject *records(PyObject *module, PyObject *arguments);
