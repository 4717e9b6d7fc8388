/* Stays in the dynamic loader, which calls choose before any constructor, for long enough to be
 * sampled from outside. */
#include <stdlib.h>
#include <sys/ptrace.h>
#include <unistd.h>

static void done(void)
{
}

static void (*choose(void))(void)
{
    for (int round = 0; round < 30; round++) {
        usleep(10000);
        for (volatile int i = 0; i < 1000000; i++) {
        }
    }
    return done;
}

void start(void) __attribute__((ifunc("choose")));

/* With an argument, it fails if it already has a tracer. */
int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1)
        _exit(ptrace(PTRACE_TRACEME, 0, 0, 0) < 0);
    start();
    void *volatile block = malloc(64 << 20);
    free(block);
    return 0;
}
