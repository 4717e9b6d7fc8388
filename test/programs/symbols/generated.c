/* A tiny JIT: copies a function into anonymous memory, lists it in a perf map, and calls it.
 * With an argument, a forked child does. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifndef MAP_NAME
#define MAP_NAME path
#endif

/* Calls its first argument, in a frame with a frame pointer. */
#if defined(__x86_64__)
static const unsigned char trampoline[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
#else
static const unsigned trampoline[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#endif

static void spin(void)
{
    while (clock() < CLOCKS_PER_SEC * 3 / 10)
        for (volatile int i = 0; i < 1000000; i++)
            continue;
}

int main(int argc, char **argv)
{
    char *code = mmap(NULL, sizeof trampoline, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char path[32];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(MAP_NAME, "w");
    if (code == MAP_FAILED || !map)
        return 1;
    memcpy(code, trampoline, sizeof trampoline);
    __builtin___clear_cache(code, code + sizeof trampoline);
    fprintf(map, "%p %zx generated code\n", (void *)code, sizeof trampoline);
    fclose(map);
    if (argc > 1 && fork() != 0)
        return wait(NULL) < 0;
    ((void (*)(void (*)(void)))code)(spin);
    puts(path);
    return 0;
}
