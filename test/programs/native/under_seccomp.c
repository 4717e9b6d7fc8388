/* under_seccomp errno|kill NUMBER COMMAND...: runs a command with one system call denied. */
#include "../../hosts/seccomp.h"

int main(int argc, char **argv)
{
    CHECK(argc > 3, "too few arguments");
    long call = strtol(argv[2], NULL, 10);
    int kills = strcmp(argv[1], "kill") == 0;
    filter_calls(&call, 1, kills ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ERRNO | EPERM,
                 SECCOMP_RET_ALLOW);
    execvp(argv[3], argv + 3);
    FAIL("exec: %s", strerror(errno));
}
