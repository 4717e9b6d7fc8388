/* Loads a library twice, at two addresses, as Apache may, and then runs two threads in it. */
#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>

static void (*execute)(const char *name);

static void *run(void *name)
{
    execute(name);
    return NULL;
}

int main(int argc, char **argv)
{
    void *library = dlopen(argv[1], RTLD_NOW);
    Dl_info first;
    if (!library || !dladdr(dlsym(library, "execute_ex"), &first) || dlclose(library) ||
        mmap(first.dli_fbase, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
        return 1;
    execute = dlsym(dlopen(argv[1], RTLD_NOW), "execute_ex");
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, run, i ? "second" : "first");
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
