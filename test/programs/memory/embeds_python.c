/* Runs a script as a frozen program's launcher does. With a second argument, it then goes on. */
#include <stdlib.h>

void Py_Initialize(void);
int PyRun_SimpleString(const char *code);
int Py_FinalizeEx(void);

void *volatile sink;

int main(int argc, char **argv)
{
    void *own = sink = malloc(20 << 20);
    Py_Initialize();
    if (PyRun_SimpleString(argv[1]) || Py_FinalizeEx())
        return 1;
    free(own);
    if (argc > 2)
        free(sink = malloc(8 << 20));
    return 0;
}
