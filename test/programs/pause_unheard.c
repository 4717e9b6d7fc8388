/* Stops its parent, the worker, until the ring is full, and pauses meanwhile. Prints the
 * milliseconds that it spent outside the pause. */
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>
#include <wick.h>

enum { TICKS_PER_MS = CLOCKS_PER_SEC / 1000 };

/* Stacks that differ near the root take the most room. */
__attribute__((noinline)) static int descend(int depth)
{
    volatile int sum = 0;
    for (int i = 0; depth == 0 && i < 20000; i++)
        sum += i;
    return (depth ? descend(depth - 1) : 0) + sum;
}

static void work(long ms)
{
    for (clock_t end = clock() + ms * TICKS_PER_MS; clock() < end;) {
        descend(900);
        descend(901);
    }
}

int main(int argc, char **argv)
{
    work(50);
    /* By the time that the worker answers, it has given this thread its perf event. */
    if (argc != 2 || wick_write(argv[1]) != 0)
        return 1;
    kill(getppid(), SIGSTOP);
    work(1500);
    wick_pause();
    clock_t paused = clock();
    work(400);
    paused = clock() - paused;
    wick_resume();
    kill(getppid(), SIGCONT);
    work(100);
    printf("%ld\n", (clock() - paused) / TICKS_PER_MS);
    return 0;
}
