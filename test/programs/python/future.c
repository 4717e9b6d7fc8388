/* Exports what a Python or a V8 of some later year would. */
long PyCode_Type, _PyRuntime, _PyEval_EvalFrameDefault;
int major_version __asm__("_ZN2v88internal7Version6major_E") = 99;

const char *Py_GetVersion(void);
const char *Py_GetVersion(void)
{
    return "3.99.0 (main)";
}

int main(void)
{
    return 0;
}
