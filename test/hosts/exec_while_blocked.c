/* Blocks every signal and execs, again and again. A tick must not be left pending for the next. */
#include "common.h"

DEFINE_HOT(hot_before_exec)

int main(int argc, char **argv)
{
    sigset_t set;
    long round = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    sigpending(&set);
    CHECK(!sigismember(&set, SIGURG), "SIGURG is pending in round %ld", round);
    if (round == 60)
        return ok();
    sigfillset(&set);
    sigprocmask(SIG_BLOCK, &set, NULL);
    hot_before_exec(6 * MS);
    char next[24];
    snprintf(next, sizeof next, "%ld", round + 1);
    exec_self(next);
}
