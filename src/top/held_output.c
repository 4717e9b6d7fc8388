#include "top/held_output.h"

#include "common/macros.h"
#include "util/helper_process.h"
#include "util/memory.h"
#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum { SHOWN_BYTES = 8192, KEPT_MB = 8, KEPT_BYTES = KEPT_MB << 20 };

/* The holder's descriptors. Its stderr is the terminal. */
enum { PIPE_FD = STDIN_FILENO, CONTROL_FD = STDOUT_FILENO };

/* A ring of KEPT_BYTES. */
struct kept_text {
    char *bytes;
    uint64_t total; /* of all that was ever read */
};

static ssize_t keep_more(struct kept_text *kept)
{
    size_t at = kept->total % KEPT_BYTES;
    ssize_t size = read(PIPE_FD, kept->bytes + at, KEPT_BYTES - at);
    kept->total += MAX(size, 0);
    return size;
}

/* Returns when wick asks for the text or is gone, with all that was written before then. */
static void keep_until_released(struct kept_text *kept)
{
    struct pollfd fds[] = {{CONTROL_FD, POLLIN, 0}, {PIPE_FD, POLLIN, 0}};
    while (poll(fds, COUNT_OF(fds), -1) > 0 && !fds[0].revents)
        if (keep_more(kept) <= 0)
            return;
    int unread = 0;
    ioctl(PIPE_FD, FIONREAD, &unread);
    for (uint64_t end = kept->total + unread; kept->total < end && keep_more(kept) > 0;)
        continue;
}

static void print_end(const struct kept_text *kept)
{
    char shown[SHOWN_BYTES + 1] = "", *text = shown;
    size_t size = MIN(kept->total, SHOWN_BYTES);
    for (size_t i = 0; i < size; i++) {
        shown[i] = kept->bytes[(kept->total - size + i) % KEPT_BYTES];
        if (!shown[i] || shown[i] == '\t')
            shown[i] = ' ';
    }
    for (char *line; text && *text && (line = strsep(&text, "\n"));) {
        char *printable = text_printable(line);
        fprintf(stderr, "%s\n", printable);
        free(printable);
    }
}

static void save(const struct kept_text *kept)
{
    const char *folder = getenv("TMPDIR");
    char *path = xasprintf("%s/wick-top-XXXXXX", folder && *folder ? folder : "/tmp");
    int fd = mkstemp(path);
    size_t newer = kept->total % KEPT_BYTES, older = MIN(kept->total, KEPT_BYTES) - newer;
    bool is_saved = fd >= 0 && write(fd, kept->bytes + newer, older) == (ssize_t)older &&
                    write(fd, kept->bytes, newer) == (ssize_t)newer && close(fd) == 0;
    char *lead = !is_saved ? xstrdup("cannot save the command's earlier output in ")
                 : kept->total > KEPT_BYTES
                     ? xasprintf("the last %d MB of the command's output are in ", KEPT_MB)
                     : xstrdup("all of the command's output is in ");
    text_report(lead, path);
    free(lead);
    free(path);
}

/* A terminal that has hung up fails each write, and the pipe must be emptied all the same. */
static void pass_on(void)
{
    char bytes[SHOWN_BYTES];
    for (ssize_t size; (size = read(PIPE_FD, bytes, sizeof bytes)) > 0;)
        fwrite(bytes, 1, size, stderr);
}

__attribute__((noreturn)) static void run_holder(int pipe_fd, int control_fd)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    setsid();
    prctl(PR_SET_NAME, "output-holder");
    control_fd = fcntl(control_fd, F_DUPFD, STDERR_FILENO + 1); /* in case a stream was closed */
    dup2(pipe_fd, PIPE_FD);
    dup2(STDOUT_FILENO, STDERR_FILENO);
    dup2(control_fd, CONTROL_FD);
    close_from(STDERR_FILENO + 1);

    struct kept_text kept = {xmalloc(KEPT_BYTES), 0};
    keep_until_released(&kept);
    print_end(&kept);
    if (kept.total > SHOWN_BYTES)
        save(&kept);
    free(kept.bytes);
    close(CONTROL_FD);
    pass_on();
    _exit(0);
}

int held_output_open(struct held_output *held, struct error *error)
{
    int ends[2] = {-1, -1}, control[2] = {-1, -1};
    bool has_fds = pipe2(ends, O_CLOEXEC) == 0 &&
                   socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control) == 0;
    pid_t pid = has_fds ? fork() : -1;
    if (pid == 0)
        run_holder(ends[0], control[1]);
    if (pid < 0) {
        fail(error, "cannot start a process to hold the output: %m");
        close(ends[0]);
        close(ends[1]);
        close(control[0]);
    } else {
        *held = (struct held_output){true, ends[1], control[0],
                                     fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0), ends[0]};
    }
    close(control[1]);
    return pid < 0 ? -1 : 0;
}

void held_output_begin(const struct held_output *held)
{
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
        if (isatty(stream))
            dup2(held->pipe_fd, stream);
}

void held_output_end(struct held_output *held)
{
    if (!held->is_open)
        return;
    held->is_open = false;
    dup2(held->stderr_fd, STDERR_FILENO);
    close(held->stderr_fd);
    close(held->pipe_fd);
    close(held->watch_fd);
    shutdown(held->control_fd, SHUT_WR);
    /* The holder closes its end when it has printed. */
    TEMP_FAILURE_RETRY(recv(held->control_fd, &(char){0}, 1, 0));
    close(held->control_fd);
}
