/* Forks with a 600 MB heap. The kernel starts a fork over when a signal comes during it, so under a
 * profiler that signals in kernel mode it never ends. */
#include "common.h"

DEFINE_HOT(hot_after_large_fork)

int main(void)
{
    char *heap = map_guarded(600 * MIB);
    madvise(heap, 600 * MIB, MADV_NOHUGEPAGE);
    for (long offset = 0; offset < 600 * MIB; offset += 4 * KIB)
        heap[offset] = 1;
    for (int round = 0; round < 3; round++) {
        pid_t pid = must_fork();
        if (pid == 0)
            _exit(heap[0]);
        expect_exit(pid, 1);
    }
    hot_after_large_fork(50 * MS);
    return ok();
}
