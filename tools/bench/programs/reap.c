/* Runs a command, and waits also for the orphans that it leaves, such as a bare preload's worker,
 * so that their CPU time counts as this process's. Exits with 1 if the command failed. */
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    pid_t command = argc < 2 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 ? -1 : fork();
    if (command == 0)
        execvp(argv[1], argv + 1);
    if (command <= 0) {
        perror("reap COMMAND");
        return 1;
    }
    int status, result = 1;
    for (pid_t ended; (ended = wait(&status)) > 0;)
        if (ended == command)
            result = status != 0;
    return result;
}
