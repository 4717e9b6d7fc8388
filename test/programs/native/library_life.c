/* A library that works in its constructor and its destructor. With -DPROGRAM, a program that needs
 * it; or that, given a path, loads it from there and deletes the file at once. RELOADS has it
 * load and unload the library so many times before that, at another address. */
#include "../../hosts/common.h"
#include <dlfcn.h>
#include <sys/mman.h>

#ifdef PROGRAM
int main(int argc, char **argv)
{
    if (argc > 1) {
        if (getenv("RELOADS")) {
            for (long left = strtol(getenv("RELOADS"), NULL, 10); left > 0; left--)
                MUST(dlclose(dlopen(argv[1], RTLD_NOW)) == 0);
            for (int i = 0; i < 64; i++)
                MUST(mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
        }
        void *library = dlopen(argv[1], RTLD_NOW);
        MUST(library && unlink(argv[1]) == 0);
        ((void (*)(void))dlsym(library, "work"))();
    }
    return 0;
}
#else
DEFINE_HOT(hot_constructor)
DEFINE_HOT(hot_destructor)
DEFINE_HOT(hot_work)

__attribute__((constructor)) static void construct(void)
{
    hot_constructor(getenv("SLOW_START") ? 200 * MS : 0);
}

__attribute__((destructor)) static void destruct(void)
{
    hot_destructor(getenv("RELOADS") ? 0 : 200 * MS);
}

void work(void);
void work(void)
{
    hot_work(200 * MS);
}
#endif
