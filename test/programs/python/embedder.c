/* Loads the Python library that it is given, long after its own start, and runs a script. */
#include <dlfcn.h>
#include <stdio.h>

static __attribute__((noinline)) int run_script(void *python, const char *script)
{
    ((void (*)(void))dlsym(python, "Py_Initialize"))();
    int status = ((int (*)(const char *))dlsym(python, "PyRun_SimpleString"))(script);
    return ((int (*)(void))dlsym(python, "Py_FinalizeEx"))() || status;
}

int main(int argc, char **argv)
{
    void *python = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
    return python ? run_script(python, argv[2]) || dlclose(python) : puts(dlerror());
}
