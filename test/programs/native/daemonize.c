/* daemonize PROGRAM...: runs it as an orphan, in a session of its own and with no environment, and
 * waits until it has closed a pipe by ending. */

#include <unistd.h>

int main(int argc, char **argv)
{
    int ends[2];
    if (argc < 2 || pipe(ends) < 0)
        return 2;
    if (fork() == 0) {
        if (fork() == 0 && setsid() > 0)
            execve(argv[1], argv + 1, (char *[]){NULL});
        _exit(0);
    }
    close(ends[1]);
    return (int)read(ends[0], &(char){0}, 1);
}
