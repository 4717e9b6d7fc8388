/* Blocks every signal behind the C library's back for MS (300), between two shorter bursts. */
#include "../../hosts/common.h"
#include "raw_syscall.h"
#include <sys/syscall.h>

DEFINE_HOT(hot_blocked)
DEFINE_HOT(hot_unblocked)

int main(int argc, char **argv)
{
    uint64_t all = ~UINT64_C(0), old;
    FOR_CPU_TIME (50 * MS)
        spin(40000);
    MUST(raw_syscall(SYS_rt_sigprocmask, SIG_BLOCK, (long)&all, (long)&old, 8, 0, 0) == 0);
    hot_blocked((argc > 1 ? strtol(argv[1], NULL, 10) : 300) * MS);
    MUST(raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, (long)&old, 0, 8, 0, 0) == 0);
    hot_unblocked(100 * MS);
    return 0;
}
