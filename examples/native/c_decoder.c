/* A C extension that decodes bytes with a chmm model, without the GIL. */
#define PY_SSIZE_T_CLEAN
#include <chmm.h>

static const chmm_api *chmm;

/* decode(model, data: bytes) -> (states as the bytes of int64s, log probability) */
static PyObject *decode(PyObject *module, PyObject *arguments) {
    PyObject *hmm, *states, *result = NULL;
    const char *data;
    Py_ssize_t n_steps;
    chmm_model *model;
    chmm_workspace workspace;
    chmm_status status;
    double log_prob;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "Oy#", &hmm, &data, &n_steps)) return NULL;
    if ((model = chmm->prepare(hmm)) == NULL) return NULL;
    workspace.size = chmm->workspace_size(model, n_steps);
    workspace.memory = PyMem_Malloc(workspace.size);
    states = PyByteArray_FromStringAndSize(NULL, n_steps * (Py_ssize_t)sizeof(int64_t));

    if (workspace.memory == NULL || states == NULL) {
        PyErr_NoMemory();
    } else if (chmm->n_columns(model) != 1) {
        PyErr_SetString(PyExc_ValueError, "the model must take one column");
    } else {
        chmm_sequence x = {data, CHMM_UINT8, n_steps};
        int64_t *path = (int64_t *)PyByteArray_AsString(states);
        Py_BEGIN_ALLOW_THREADS
        status = chmm->decode(model, x, workspace, path, &log_prob);
        Py_END_ALLOW_THREADS
        if (status == CHMM_OK) result = Py_BuildValue("Od", states, log_prob);
        else PyErr_Format(PyExc_ValueError, "chmm returned status %d", (int)status);
    }
    Py_XDECREF(states);
    PyMem_Free(workspace.memory);
    chmm->release(model);
    return result;
}

static PyMethodDef methods[] = {{"decode", decode, METH_VARARGS, NULL}, {NULL, NULL, 0, NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "c_decoder", NULL, -1, methods};

PyMODINIT_FUNC PyInit_c_decoder(void) {
    PyObject *module;
    if ((chmm = chmm_import()) == NULL) return NULL;
    module = PyModule_Create(&definition);
#ifdef Py_GIL_DISABLED
    if (module != NULL) PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED);
#endif
    return module;
}
