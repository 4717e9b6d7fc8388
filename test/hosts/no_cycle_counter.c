/* Makes rdtsc fault, as sandboxes and replay tools do. A profiler that reads the clock through the
 * vDSO dies of SIGSEGV. */
#include "seccomp.h"

DEFINE_HOT_LEAF(hot_without_rdtsc)

int main(void)
{
    if (unseen_call(SYS_prctl, PR_SET_TSC, PR_TSC_SIGSEGV, 0, 0) < 0)
        SKIP("this CPU has no PR_SET_TSC");
    hot_without_rdtsc(80000000);
    MUST(prctl(PR_SET_TSC, PR_TSC_ENABLE) == 0);
    return ok();
}
