/* random_program SEED: acts out a random program of signal actions, masks, waits, jumps, threads,
 * forks, execs and changes of rights, and prints all that it sees. One thread runs at a time, so
 * a seed always gives the same trace. */
#include "../../hosts/common.h"

#include <poll.h>
#include <semaphore.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <sys/signalfd.h>
#include <ucontext.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum { STEPS = 60, MAX_DEPTH = 3, STACK_BYTES = 256 * 1024, NOBODY = 65534 };

static const int signals[] = {SIGUSR1, SIGUSR2, SIGWINCH, SIGALRM, SIGPROF, SIGURG};
static uint64_t state;
static int steps_left, depth, handlers_running, threads_running;
static int shy_steps; /* until then, SIGURG and SIGPROF are named only among all signals */

static void act(int count);

static unsigned choose(unsigned count)
{
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (state >> 33) % count;
}

__attribute__((format(printf, 1, 2))) static void say(const char *format, ...)
{
    char line[128];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    MUST(write(STDOUT_FILENO, line, length) == length);
}

static int choose_signal(void)
{
    return signals[choose(COUNT_OF(signals) - (steps_left > shy_steps ? 2 : 0))];
}

static sigset_t choose_set(void)
{
    sigset_t set;
    unsigned kind = choose(6);
    if (kind < 3)
        sigfillset(&set);
    else
        sigemptyset(&set);
    if (kind == 2)
        sigdelset(&set, choose_signal());
    for (unsigned i = 3; i < kind; i++)
        sigaddset(&set, choose_signal());
    return set;
}

static unsigned long bits(const sigset_t *set)
{
    return *(const unsigned long *)set & 0x7fffffff;
}

static sigset_t current_mask(void)
{
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    return mask;
}

static bool is_handled(int number)
{
    struct sigaction action;
    sigaction(number, NULL, &action);
    return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

static void handle(int number, siginfo_t *info, void *context)
{
    stack_t stack;
    sigset_t mask = current_mask();
    sigaltstack(NULL, &stack);
    /* For the signals that are left out here, see Limits in docs/hosts.md. */
    unsigned long saved = bits(&((ucontext_t *)context)->uc_sigmask) &
                          ~(1UL << (SIGURG - 1) | 1UL << (SIGPROF - 1) | 1UL << (SIGSTKFLT - 1));
    say("handler %d code %d mask %lx saved %lx stack %d\n", number, info->si_code, bits(&mask),
        saved, stack.ss_flags);
    handlers_running++;
    act((int)choose(3));
    handlers_running--;
}

static void set_action(void)
{
    static const int flags[] = {0, SA_RESTART, SA_NODEFER, SA_ONSTACK};
    int number = choose_signal();
    unsigned kind = choose(6);
    struct sigaction old, action = {.sa_sigaction = handle, .sa_mask = choose_set()};
    action.sa_flags = SA_SIGINFO | flags[choose(COUNT_OF(flags))];
    if (kind < 2)
        action = (struct sigaction){
            .sa_handler = kind && (number == SIGURG || number == SIGWINCH) ? SIG_DFL : SIG_IGN};
    MUST(sigaction(number, &action, &old) == 0);
    say("action %d was %s flags %x mask %lx\n", number,
        old.sa_handler == SIG_DFL   ? "default"
        : old.sa_handler == SIG_IGN ? "ignored"
                                    : "handled",
        old.sa_flags & (SA_SIGINFO | SA_RESTART | SA_NODEFER | SA_ONSTACK), bits(&old.sa_mask));
}

static void set_mask(void)
{
    sigset_t old, set = choose_set();
    int how = (int)choose(3);
    MUST((choose(2) ? sigprocmask : pthread_sigmask)(how, &set, &old) == 0);
    say("mask %d %lx was %lx\n", how, bits(&set), bits(&old));
}

static void send_signal(void)
{
    int number = choose_signal();
    struct sigaction action;
    sigaction(number, NULL, &action);
    if (action.sa_handler == SIG_DFL && number != SIGURG && number != SIGWINCH)
        return;
    say("send %d\n", number);
    unsigned way = choose(threads_running ? 2 : 3);
    MUST((way == 0   ? raise(number)
          : way == 1 ? pthread_kill(pthread_self(), number)
                     : kill(getpid(), number)) == 0);
}

static void look(void)
{
    sigset_t pending, mask = current_mask();
    sigpending(&pending);
    say("mask %lx pending %lx\n", bits(&mask), bits(&pending));
}

static void take_pending(void)
{
    sigset_t set = choose_set();
    sigdelset(&set, SIGCHLD);
    if (choose(8) || steps_left > shy_steps) {
        say("took %d\n", sigtimedwait(&set, NULL, &(struct timespec){0}));
        return;
    }
    struct signalfd_siginfo info;
    int fd = signalfd(-1, &set, SFD_NONBLOCK);
    say("read %d\n", read(fd, &info, sizeof info) > 0 ? (int)info.ssi_signo : -1);
    close(fd);
}

static void wait_with_mask(void)
{
    sigset_t pending, mask = choose_set();
    bool will_end = false;
    sigpending(&pending);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        will_end |= sigismember(&pending, signals[i]) && !sigismember(&mask, signals[i]) &&
                    is_handled(signals[i]);
    say("waited %d\n", will_end && choose(2) ? sigsuspend(&mask)
                                             : ppoll(NULL, 0, &(struct timespec){0, 1000}, &mask));
}

static void compute(void)
{
    spin(300000 + choose(4) * 1000000);
}

static void jump(void)
{
    sigjmp_buf start;
    ucontext_t context;
    volatile bool has_jumped = false;
    bool by_context = choose(3) == 0;
    if (by_context)
        getcontext(&context);
    else
        sigsetjmp(start, 1);
    if (!has_jumped) {
        has_jumped = true;
        act(4);
        if (by_context)
            setcontext(&context);
        siglongjmp(start, 1);
    }
    look();
}

static void *run_thread(void *unused)
{
    look();
    act(6);
    say("same group %d\n", setgid(getgid()));
    return NULL;
}

static void in_thread(void)
{
    threads_running++;
    join(start_thread(run_thread, NULL));
    threads_running--;
}

static void in_child(void)
{
    pid_t pid = must_fork();
    if (pid > 0) {
        sigset_t child;
        sigemptyset(&child);
        sigaddset(&child, SIGCHLD);
        expect_exit(pid, 0);
        sigtimedwait(&child, NULL, &(struct timespec){0});
        return;
    }
    threads_running = 0;
    look();
    act(6);
    char seed[32];
    snprintf(seed, sizeof seed, "%u", choose(1 << 30));
    if (choose(2))
        MUST(execl(self_path(), self_path(), seed, "short", (char *)NULL) == 0);
    say("dropped %d\n", geteuid() == 0 ? setuid(NOBODY) : 0);
    compute();
    look();
    _exit(0);
}

static void act(int count)
{
    static void (*const deeds[])(void) = {set_action,   set_action,  set_mask,    set_mask,
                                          set_mask,     send_signal, send_signal, send_signal,
                                          look,         compute,     compute,     wait_with_mask,
                                          take_pending, jump,        in_thread,   in_child};
    enum { NESTING = 3, NOT_IN_HANDLERS = 2 };
    depth++;
    for (; count > 0 && steps_left > 0; count--) {
        steps_left--;
        unsigned excluded = depth > MAX_DEPTH ? NESTING : handlers_running ? NOT_IN_HANDLERS : 0;
        deeds[choose(COUNT_OF(deeds) - excluded)]();
    }
    depth--;
}

int main(int argc, char **argv)
{
    CHECK(argc > 1, "usage: random_program SEED");
    state = strtoull(argv[1], NULL, 10) * 0x9e3779b97f4a7c15ULL;
    steps_left = argc > 2 ? STEPS / 6 : STEPS;
    shy_steps = (int)choose(steps_left);
    /* After an exec these may be pending, with no handler any more. */
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        sigset_t pending;
        sigpending(&pending);
        if (signals[i] != SIGURG && (signals[i] != SIGPROF || sigismember(&pending, SIGPROF)))
            on_signal(signals[i], handle, 0);
    }
    if (choose(2))
        MUST(sigaltstack(&(stack_t){map_guarded(STACK_BYTES), 0, STACK_BYTES}, NULL) == 0);
    look();
    act(steps_left);
    look();
}
