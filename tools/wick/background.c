#include "background.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

pid_t foreground_group(void)
{
    int fd = open("/dev/tty", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    pid_t group = tcgetpgrp(fd);
    close(fd);
    return group;
}

bool pass_terminal(pid_t from_group, pid_t to_group)
{
    int fd = open("/dev/tty", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    sigset_t stop, mask;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTTOU); /* which tcsetpgrp sends to a caller in the background */
    pthread_sigmask(SIG_BLOCK, &stop, &mask);
    bool has_passed = tcgetpgrp(fd) == from_group && tcsetpgrp(fd, to_group) == 0;
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    close(fd);
    return has_passed;
}

void background_begin(struct background *background, pid_t pid)
{
    *background = (struct background){.group = setpgid(pid, pid) == 0 ? pid : 0};
}

static void resume(const struct background *background)
{
    pass_terminal(getpgrp(), background->group);
    killpg(background->group, SIGCONT);
}

void background_handle_stop(struct background *background, int number)
{
    bool is_for_terminal = number != SIGTSTP;
    if (!background->may_have_terminal) {
        background->wants_terminal |= is_for_terminal;
        return;
    }
    /* A shell sees only wick's group, so that stops in the command's place. */
    if (!is_for_terminal || !pass_terminal(getpgrp(), background->group))
        killpg(getpgrp(), number);
    resume(background);
}

void background_yield_terminal(struct background *background)
{
    background->may_have_terminal = true;
    if (background->wants_terminal)
        resume(background);
    else if (background->group) /* so that Ctrl-Z reaches it */
        pass_terminal(getpgrp(), background->group);
    background->wants_terminal = false;
}

void background_end(struct background *background)
{
    if (background->group && background->may_have_terminal)
        pass_terminal(background->group, getpgrp());
    *background = (struct background){0};
}
