#include "top/terminal.h"

#include "util/helper_process.h"
#include "util/proc.h"
#include "util/text.h"

#define NCURSES_NOMACROS
#include <curses.h>
#include <dlfcn.h>
#include <errno.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <termios.h>
#include <unistd.h>

enum { KEY_WAIT_MS = 100, ESCAPE_WAIT_MS = 50, MEND_WAIT_MS = 30, LEAST_TRACER = 56 };

/* clang-format off */
#define CURSES_SYMBOLS(X) \
    X(newterm) X(endwin) X(cbreak) X(noecho) X(keypad) X(nodelay) X(set_escdelay) X(curs_set) \
    X(wgetch) X(resizeterm) X(getmaxx) X(getmaxy) X(wattrset) X(mvwhline) X(mvwaddnstr) \
    X(wrefresh) X(tigetstr) X(stdscr) X(def_prog_mode) X(wmove) X(clearok)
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
    /* The VTIME that marks copies of this screen's modes, and not those of another wick's. While
     * VMIN is 1 it has no effect, and a program that wants single keys sets it. */
    cc_t tracer;
    pid_t command_group;
    int restorer_fd;
    _Atomic bool must_suspend;
} terminal;

static bool load_curses(void)
{
    void *library = dlopen("libncursesw.so.6", RTLD_LAZY);
#define LOAD(name) &&(curses.name = dlsym(library, #name))
    return library CURSES_SYMBOLS(LOAD);
}

static bool has_input(pid_t pid, const char *input)
{
    char *name = proc_fd_name(pid, STDIN_FILENO);
    bool is_same = name && strcmp(name, input) == 0;
    free(name);
    return is_same;
}

/* The processes that are no older than this one, and have the terminal as their input. */
struct heirs {
    char *input;
    pid_list pids;
};

static struct heirs find_heirs(void)
{
    pid_t self = getpid();
    struct heirs heirs = {.input = isatty(STDIN_FILENO) ? proc_fd_name(self, STDIN_FILENO) : NULL};
    int64_t since_ns = proc_task_status(self, self).start_ns;
    pid_list all = {0};
    if (heirs.input)
        proc_list_processes(&all);
    vector_each (pid, &all)
        if (*pid != self && has_input(*pid, heirs.input) &&
            proc_task_status(*pid, *pid).start_ns >= since_ns)
            vector_push(&heirs.pids, *pid);
    vector_free(&all);
    return heirs;
}

/* A process that has left the group, as under timeout or setsid, is known by its output or input.
 */
static bool has_command_ended(pid_t group, int output_fd, const struct heirs *heirs)
{
    vector_each (pid, &heirs->pids)
        if (has_input(*pid, heirs->input))
            return false;
    struct pollfd hangup = {output_fd, 0, 0};
    return killpg(group, 0) < 0 && errno == ESRCH && poll(&hangup, 1, 0) > 0;
}

/* A process of the command may set modes that it has made from the screen's, even after wick's end.
 * Node does so whenever it exits. */
static void mend_copied_modes(int fd, pid_t group, int output_fd, const struct heirs *heirs)
{
    const tcflag_t mended = ICANON | TOSTOP;
    struct termios modes, before = {0};
    for (bool is_last = !group; !is_last; before = modes) {
        is_last = has_command_ended(group, output_fd, heirs);
        poll(NULL, 0, MEND_WAIT_MS);
        if (tcgetattr(fd, &modes) < 0)
            return;
        /* stty checks what it has set, so new modes are left alone for a moment. */
        if ((is_last || modes.c_lflag == before.c_lflag) && modes.c_cc[VTIME] == terminal.tracer &&
            !(modes.c_lflag & ICANON)) {
            modes.c_lflag = (modes.c_lflag & ~mended) | (terminal.first_modes.c_lflag & mended);
            modes.c_cc[VTIME] = terminal.first_modes.c_cc[VTIME];
            tcsetattr(fd, TCSANOW, &modes);
        }
    }
}

struct restorer_news {
    int is_screen_up;
    pid_t command_group;
};

/* A process that restores the terminal if wick ends without having done so, even by SIGKILL. Once
 * the screen is gone, it stays for as long as the command's processes do. */
static void start_restorer(int output_fd)
{
    int ends[2];
    terminal.restorer_fd = -1;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return;
    pid_t pid = fork();
    terminal.restorer_fd = ends[0];
    close(ends[pid != 0]);
    if (pid > 0) /* so that a signal to wick's group spares it */
        setpgid(pid, pid);
    if (pid != 0)
        return;
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    prctl(PR_SET_NAME, "tty-restorer");
    struct restorer_news news = {.is_screen_up = true};
    while (read(ends[1], &news, sizeof news) > 0)
        continue;
    if (news.is_screen_up)
        curses.endwin();
    struct heirs heirs = find_heirs();
    dup2(output_fd, STDOUT_FILENO);
    dup2(fileno(terminal.device), STDIN_FILENO);
    close_from(STDOUT_FILENO + 1);
    mend_copied_modes(STDIN_FILENO, news.command_group, STDOUT_FILENO, &heirs);
    _exit(0);
}

static void tell_restorer(bool is_screen_up)
{
    struct restorer_news news = {is_screen_up, terminal.command_group};
    send(terminal.restorer_fd, &news, sizeof news, MSG_NOSIGNAL);
}

static void note_suspend(int number)
{
    terminal.must_suspend = true;
}

/* TOSTOP stops a command that writes a prompt to /dev/tty, which the screen would hide. Line ends
 * and the echo stay as they were, since a command may copy these modes before it is stopped. Only
 * then does a prompt for a password differ from the return to plain input. */
static void adjust_modes(void)
{
    struct termios modes;
    if (tcgetattr(fileno(terminal.device), &modes) < 0)
        return;
    modes.c_iflag = terminal.first_modes.c_iflag;
    modes.c_oflag = terminal.first_modes.c_oflag;
    modes.c_lflag = (terminal.first_modes.c_lflag & ~ICANON) | ISIG | TOSTOP;
    modes.c_cc[VTIME] = terminal.tracer = LEAST_TRACER + getpid() % (256 - LEAST_TRACER);
    tcsetattr(fileno(terminal.device), TCSANOW, &modes);
    curses.def_prog_mode();
}

int terminal_open(int output_fd, struct error *error)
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
    start_restorer(output_fd);
    return 0;
}

void terminal_close(void)
{
    curses.endwin();
    if (signal(SIGTSTP, SIG_DFL) == SIG_IGN)
        signal(SIGTSTP, SIG_IGN);
    tell_restorer(false);
    shutdown(terminal.restorer_fd, SHUT_WR); /* a fork that has not run exec holds a copy */
    close(terminal.restorer_fd);
}

void terminal_undo_copied_modes(void)
{
    struct termios modes;
    int fd = terminal.device ? fileno(terminal.device) : -1;
    if (fd >= 0 && tcgetpgrp(fd) == getpgrp() && tcgetattr(fd, &modes) == 0 &&
        modes.c_lflag & ~terminal.first_modes.c_lflag & TOSTOP)
        tcsetattr(fd, TCSADRAIN, &terminal.first_modes);
}

void terminal_share_with(pid_t group)
{
    terminal.command_group = group;
    tell_restorer(true);
}

static void suspend(void)
{
    terminal.must_suspend = false;
    if (terminal.command_group)
        killpg(terminal.command_group, SIGTSTP);
    curses.endwin();
    tell_restorer(false);
    signal(SIGTSTP, SIG_DFL);
    raise(SIGTSTP);
    if (terminal.command_group)
        killpg(terminal.command_group, SIGCONT);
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
    if (key != ERR) /* The kernel has echoed the key, which ncurses does not know. */
        curses.clearok(terminal.window, true);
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
    curses.wmove(terminal.window, 0, 0); /* where an echoed line end does not scroll */
    curses.wrefresh(terminal.window);
}
