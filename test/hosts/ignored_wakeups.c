/* Signals that a program ignores must not end its calls, as they do under a careless tracer. */
#include "common.h"

#include <sys/epoll.h>

enum { BYTES = 4 << 20 };

static char bytes[BYTES];

DEFINE_HOT(hot_before)

int main(void)
{
    int ends[2];
    hot_before(150 * MS);
    MUST(pipe(ends) == 0);
    pid_t parent = getpid(), child = must_fork();
    if (child == 0) {
        for (long left = BYTES, round = 0; left > 0; round++) {
            if (round % 8 == 0)
                kill(parent, SIGWINCH);
            usleep(500);
            left -= read(ends[0], bytes, 64 << 10);
        }
        for (int i = 0; i < 5; i++, usleep(10 * MS))
            kill(parent, SIGWINCH);
        _exit(0);
    }
    ssize_t written = write(ends[1], bytes, BYTES);
    CHECK(written == BYTES, "a write came back with %zd bytes", written);
    int result = epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 150);
    CHECK(result == 0, "epoll_wait failed: %m");
    expect_exit(child, 0);
    puts("ok");
    return 0;
}
