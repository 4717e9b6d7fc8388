#include "top/terminal.h"

#include "util/text.h"

#define NCURSES_NOMACROS
#include <curses.h>
#include <dlfcn.h>
#include <locale.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

enum { KEY_WAIT_MS = 100, ESCAPE_WAIT_MS = 50, MEND_WAIT_MS = 30 };

/* While VMIN is 1, VTIME has no effect. A program that wants single keys sets it. */
enum { TRACER_VTIME = 77 };

/* clang-format off */
#define CURSES_SYMBOLS(X) \
    X(newterm) X(endwin) X(cbreak) X(noecho) X(keypad) X(nodelay) X(set_escdelay) X(curs_set) \
    X(wgetch) X(resizeterm) X(getmaxx) X(getmaxy) X(wattrset) X(mvwhline) X(mvwaddnstr) \
    X(wrefresh) X(tigetstr) X(stdscr) X(def_prog_mode)
/* clang-format on */

static struct {
#define DECLARE(name) __typeof__(&(name)) name; /* NOLINT(bugprone-macro-parentheses) */
    CURSES_SYMBOLS(DECLARE)
} curses;

static struct {
    FILE *device;
    WINDOW *window;
    struct winsize size;
    struct termios first_modes;
    pid_t suspended_group, restorer_pid;
    int restorer_fd;
    _Atomic bool must_suspend, is_mending;
    pthread_t mender;
    bool has_left_echo_off;
} terminal;

static bool load_curses(void)
{
    void *library = dlopen("libncursesw.so.6", RTLD_LAZY);
#define LOAD(name) &&(curses.name = dlsym(library, #name))
    return library CURSES_SYMBOLS(LOAD);
}

/* A process that restores the terminal if wick ends without having done so, even by SIGKILL. */
static void start_restorer(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return;
    terminal.restorer_pid = fork();
    terminal.restorer_fd = ends[0];
    close(ends[terminal.restorer_pid != 0]);
    if (terminal.restorer_pid > 0) /* so that a signal to wick's group spares it */
        setpgid(terminal.restorer_pid, terminal.restorer_pid);
    if (terminal.restorer_pid != 0)
        return;
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    prctl(PR_SET_NAME, "tty-restorer");
    bool is_screen_up = true;
    while (read(ends[1], &is_screen_up, sizeof is_screen_up) > 0)
        continue;
    if (is_screen_up)
        curses.endwin();
    _exit(0);
}

static void tell_restorer(bool is_screen_up)
{
    if (terminal.restorer_pid > 0)
        send(terminal.restorer_fd, &is_screen_up, sizeof is_screen_up, MSG_NOSIGNAL);
}

static void note_suspend(int number)
{
    terminal.must_suspend = true;
}

/* TOSTOP stops a command that writes a prompt to /dev/tty, which the screen would hide. Line ends
 * stay as they were, since a command may copy these modes before it is stopped. */
static void adjust_modes(void)
{
    struct termios modes;
    if (tcgetattr(fileno(terminal.device), &modes) < 0)
        return;
    modes.c_iflag = terminal.first_modes.c_iflag;
    modes.c_oflag = terminal.first_modes.c_oflag;
    modes.c_lflag |= TOSTOP;
    modes.c_cc[VTIME] = TRACER_VTIME;
    tcsetattr(fileno(terminal.device), TCSANOW, &modes);
    curses.def_prog_mode();
}

int terminal_open(struct error *error)
{
    if (!load_curses())
        return fail(error, "libncursesw.so.6 is not installed");
    if (!(terminal.device = fopen("/dev/tty", "r+e")))
        return fail(error, "cannot open /dev/tty: %m");
    tcgetattr(fileno(terminal.device), &terminal.first_modes);
    setlocale(LC_CTYPE, "");
    /* The handler that ncurses would install draws, on whichever thread gets the signal. */
    if (signal(SIGTSTP, note_suspend) == SIG_IGN)
        signal(SIGTSTP, SIG_IGN);
    bool is_known = curses.newterm(NULL, terminal.device, terminal.device);
    if (!is_known || !curses.tigetstr("cup")) {
        if (is_known)
            curses.endwin();
        signal(SIGTSTP, SIG_DFL);
        fclose(terminal.device);
        terminal.device = NULL;
        return fail(error, "TERM names no terminal that ncurses can draw on");
    }
    signal(SIGWINCH, SIG_DFL); /* the handler of ncurses would interrupt the collector's calls */
    terminal.window = *curses.stdscr;
    curses.cbreak();
    curses.noecho();
    curses.keypad(terminal.window, true);
    curses.nodelay(terminal.window, true);
    curses.set_escdelay(ESCAPE_WAIT_MS);
    curses.curs_set(0);
    adjust_modes();
    terminal_show();
    start_restorer();
    return 0;
}

void terminal_close(void)
{
    curses.endwin();
    if (signal(SIGTSTP, SIG_DFL) == SIG_IGN)
        signal(SIGTSTP, SIG_IGN);
    tell_restorer(false);
    if (terminal.restorer_pid > 0) {
        shutdown(terminal.restorer_fd, SHUT_WR); /* a fork that has not run exec holds a copy */
        close(terminal.restorer_fd);
        waitpid(terminal.restorer_pid, NULL, 0);
    }
}

/* A command that was stopped as it changed the modes has made its new ones from the screen's, and
 * later goes back to those. A second prompt for a password sets just the same, so none of these
 * copies gets an echo. */
static void *mend_modes(void *unused)
{
    const tcflag_t mended = ICANON | TOSTOP;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL); /* SIGTTOU would stop wick */
    int fd = fileno(terminal.device);
    struct termios modes = {0}, before = {0};
    for (; terminal.is_mending; before = modes) {
        poll(NULL, 0, MEND_WAIT_MS);
        /* stty checks what it has set, so new modes are left alone for a moment. */
        if (tcgetpgrp(fd) != terminal.suspended_group || tcgetattr(fd, &modes) < 0 ||
            modes.c_lflag != before.c_lflag)
            continue;
        if (modes.c_cc[VTIME] == TRACER_VTIME && !(modes.c_lflag & ICANON)) {
            modes.c_lflag = (modes.c_lflag & ~mended) | (terminal.first_modes.c_lflag & mended);
            modes.c_cc[VTIME] = terminal.first_modes.c_cc[VTIME];
            tcsetattr(fd, TCSANOW, &modes);
            terminal.has_left_echo_off = true;
        }
    }
    return NULL;
}

void terminal_mend_copied_modes(void)
{
    terminal.is_mending = true;
    if (pthread_create(&terminal.mender, NULL, mend_modes, NULL) != 0)
        terminal.is_mending = false;
}

void terminal_undo_copied_modes(void)
{
    if (terminal.is_mending) {
        terminal.is_mending = false;
        pthread_join(terminal.mender, NULL);
    }
    struct termios modes;
    int fd = terminal.device ? fileno(terminal.device) : -1;
    if (fd >= 0 && tcgetpgrp(fd) == getpgrp() && tcgetattr(fd, &modes) == 0 &&
        (terminal.has_left_echo_off || modes.c_lflag & ~terminal.first_modes.c_lflag & TOSTOP))
        tcsetattr(fd, TCSADRAIN, &terminal.first_modes);
}

void terminal_suspend_with(pid_t group)
{
    terminal.suspended_group = group;
}

static void suspend(void)
{
    terminal.must_suspend = false;
    if (terminal.suspended_group)
        killpg(terminal.suspended_group, SIGTSTP);
    curses.endwin();
    tell_restorer(false);
    signal(SIGTSTP, SIG_DFL);
    raise(SIGTSTP);
    if (terminal.suspended_group)
        killpg(terminal.suspended_group, SIGCONT);
    tell_restorer(true);
    signal(SIGTSTP, note_suspend);
}

/* SIGWINCH is no help, since wick passes it on to the command. */
static bool follow_size(void)
{
    struct winsize size;
    if (ioctl(fileno(terminal.device), TIOCGWINSZ, &size) < 0 ||
        memcmp(&size, &terminal.size, sizeof size) == 0)
        return false;
    terminal.size = size;
    curses.resizeterm(size.ws_row, size.ws_col);
    return true;
}

int terminal_read_key(void)
{
    if (terminal.must_suspend) {
        suspend();
        return PRESSED_OTHER;
    }
    if (follow_size())
        return PRESSED_OTHER;
    int key = curses.wgetch(terminal.window);
    switch (key) {
    case ERR: {
        struct pollfd input = {fileno(terminal.device), POLLIN, 0};
        if (poll(&input, 1, KEY_WAIT_MS) > 0 && input.revents != POLLIN)
            poll(NULL, 0, KEY_WAIT_MS); /* a terminal that has hung up is always ready */
        return PRESSED_NOTHING;
    }
    case KEY_ENTER:
    case KEY_RIGHT:
        return PRESSED_ENTER;
    case KEY_LEFT:
        return PRESSED_ESCAPE;
    case KEY_BACKSPACE:
    case '\b':
        return PRESSED_BACKSPACE;
    case KEY_UP:
        return PRESSED_UP;
    case KEY_DOWN:
        return PRESSED_DOWN;
    case KEY_PPAGE:
        return PRESSED_PAGE_UP;
    case KEY_NPAGE:
        return PRESSED_PAGE_DOWN;
    default:
        return key >= KEY_MIN ? PRESSED_OTHER : key;
    }
}

int terminal_height(void)
{
    return curses.getmaxy(terminal.window);
}

void terminal_put_line(int row, enum line_style style, const char *text)
{
    static const int attributes[] = {
        [LINE_PLAIN] = A_NORMAL, [LINE_BOLD] = A_BOLD, [LINE_REVERSE] = A_REVERSE};
    int width = curses.getmaxx(terminal.window);
    curses.wattrset(terminal.window, attributes[style]);
    curses.mvwhline(terminal.window, row, 0, ' ' | attributes[style], width);
    curses.mvwaddnstr(terminal.window, row, 0, text, (int)text_fit(text, width));
}

void terminal_show(void)
{
    curses.wrefresh(terminal.window);
}
