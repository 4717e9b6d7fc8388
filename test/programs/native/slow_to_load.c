/* Stays in the dynamic loader, which calls choose before any constructor, for long enough to be
 * sampled from outside. */
#include <stdlib.h>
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

int main(void)
{
    start();
    void *volatile block = malloc(64 << 20);
    free(block);
    return 0;
}
