/* Runs the main of a plugin, which it loads with FLAGS. */
#include <dlfcn.h>

#ifndef FLAGS
#define FLAGS 0
#endif

int main(int argc, char **argv)
{
    int (*run)(void) = dlsym(dlopen(argv[1], RTLD_LAZY | FLAGS), "main");
    return run();
}
