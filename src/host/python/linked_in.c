#include "host/python/linked_in.h"

#include "host/process/private_symbols.h"
#include "host/process/symbols.h"
#include "host/signal/runtime.h"

#include <string.h>
#include <sys/auxv.h>

static struct adopted_symbol needed[] = {{"PyCode_Type", NULL},
                                         {"PyUnicode_Type", NULL},
                                         {"_PyRuntime", NULL},
                                         {"Py_GetVersion", NULL},
                                         {"_PyEval_EvalFrameDefault", NULL},
                                         {"_PyThreadState_UncheckedGet", NULL},
                                         {"PyGILState_GetThisThreadState", NULL},
                                         {"PyMem_GetAllocator", NULL},
                                         {"PyMem_SetAllocator", NULL},
                                         {NULL, NULL}};

static void keep_if_needed(const char *name, const void *address, size_t size, void *data)
{
    for (struct adopted_symbol *symbol = needed; symbol->name; symbol++)
        if (strcmp(name, symbol->name) == 0)
            symbol->address = address;
}

/* Reading every program's symbol table would slow each start. CPython's core and the modules that
 * are always built in call these, and hardly any other program calls them all. */
static bool imports_as_python_does(void)
{
    static const char *const imports[] = {"forkpty", "wcscoll", "getloadavg", "sem_trywait",
                                          "confstr"};
    for (size_t i = 0; i < COUNT_OF(imports); i++)
        if (!symbol_is_imported_by_executable(imports[i]))
            return false;
    return true;
}

void python_adopt_linked_in(void)
{
    if (!imports_as_python_does() || symbol_find("PyCode_Type"))
        return;
    const void *program = (const void *)getauxval(AT_ENTRY);
    private_symbols_visit(program, keep_if_needed, NULL);
    private_functions_visit(program, keep_if_needed, NULL);
    if (needed[0].address)
        symbols_adopt(needed);
    else
        channel_note("A program seems to have Python linked in, but is stripped, so only native "
                     "frames are shown. Keep its symbols, or link it with -rdynamic.");
}
