#include "runner.h"

#include "common/macros.h"
#include "import/import.h"
#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SHOWN_OUTPUT_BYTES = 4000 };

static void add_option(const char *key, const char *value, void *context)
{
    struct runner *runner = context;
    vector_push(&runner->arguments, xasprintf("--%s=%s", key, value));
}

/* In -o, a percent sign would begin a pattern. */
static char *output_argument(const char *path)
{
    char *argument = xmalloc(sizeof "--output=" + 2 * strlen(path));
    char *end = stpcpy(argument, "--output=");
    for (; *path; path++)
        end = mempcpy(end, *path == '%' ? "%%" : path, 1 + (*path == '%'));
    *end = '\0';
    return argument;
}

static void build_arguments(struct runner *runner)
{
    static const char *const first[] = {"wick", "record", "--quiet"};
    for (size_t i = 0; i < COUNT_OF(first); i++)
        vector_push(&runner->arguments, xstrdup(first[i]));
    vector_push(&runner->arguments, output_argument(runner->profile_path));
    struct option_group group = sampling_option_group(runner->sampling);
    options_write(&group, add_option, runner);
}

static void block_stop_signals(struct runner *runner)
{
    static const int stopping[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    sigemptyset(&runner->awaited);
    sigaddset(&runner->awaited, SIGCHLD);
    signal(SIGCHLD, SIG_DFL); /* SIG_IGN would lose a run's status */
    for (size_t i = 0; i < COUNT_OF(stopping); i++) {
        struct sigaction action;
        if (sigaction(stopping[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&runner->awaited, stopping[i]);
    }
    sigprocmask(SIG_BLOCK, &runner->awaited, &runner->original_mask);
}

int runner_open(struct runner *runner, const struct sampling_options *sampling, struct error *error)
{
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : P_tmpdir;
    *runner = (struct runner){.sampling = sampling,
                              .folder = concat(parent, "/wick-compare-XXXXXX", NULL)};
    if (!mkdtemp(runner->folder)) {
        fail(error, "cannot make a temporary folder in %s: %m", parent);
        free(runner->folder);
        return -1;
    }
    runner->profile_path = concat(runner->folder, "/run.pb.gz", NULL);
    runner->log_path = concat(runner->folder, "/output", NULL);
    build_arguments(runner);
    block_stop_signals(runner);
    return 0;
}

/* Returns 0 or an errno. */
static int start_record(struct runner *runner, const char *command, pid_t *pid)
{
    const char *last[] = {"--", "/bin/sh", "-c", command, NULL};
    vector_reserve(&runner->arguments, runner->arguments.count + COUNT_OF(last));
    memcpy(runner->arguments.items + runner->arguments.count, last, sizeof last);

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, runner->log_path,
                                     O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600);
    posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &runner->original_mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int result =
        posix_spawn(pid, "/proc/self/exe", &files, &attributes, runner->arguments.items, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return result;
}

static int await_record(struct runner *runner, pid_t pid)
{
    int status = 0;
    for (siginfo_t info; waitpid(pid, &status, WNOHANG) == 0;) {
        int number = sigwaitinfo(&runner->awaited, &info);
        if (number < 0 || number == SIGCHLD)
            continue;
        runner->stop_signal = number;
        kill(pid, number); /* Ctrl-C reached it too, unless it had not yet started */
    }
    return status;
}

static int check_whole(const struct runner *runner, const struct profile *profile,
                       struct error *error)
{
    /* Cut at the same time, a slow run would look like a fast one. */
    int64_t limit_ns = runner->sampling->duration_ns;
    if (limit_ns && profile->duration_ns >= limit_ns)
        return fail(error, "it ran past --duration, so only part of its work was measured");
    /* What a command leaves running is not measured, and would disturb the next run. */
    vector_each (id, &profile->notes) {
        const char *note = profile_string(profile, *id);
        if (strncmp(note, NOTE_SURVIVORS, strlen(NOTE_SURVIVORS)) == 0) {
            char *text = text_printable(note);
            fail(error, "it left processes behind. %s", text);
            free(text);
            return -1;
        }
    }
    return 0;
}

static struct profile *read_whole_run(const struct runner *runner, struct error *error)
{
    struct profile *profile = import_file(runner->profile_path, &(struct import_options){0}, error);
    if (!profile && runner->sampling->paused)
        fail(error, "with --paused, it must call wick_start or wick_resume (%s)", error->message);
    if (profile && check_whole(runner, profile, error) < 0) {
        profile_free(profile);
        return NULL;
    }
    return profile;
}

struct profile *runner_run(struct runner *runner, const char *command, struct error *error)
{
    pid_t pid;
    unlink(runner->profile_path);
    if ((errno = start_record(runner, command, &pid))) {
        fail(error, "cannot start wick record: %m");
        return NULL;
    }
    int status = await_record(runner, pid);
    if (runner->stop_signal)
        fail(error, "it was interrupted");
    else if (WIFSIGNALED(status))
        fail(error, "it was killed by signal %d (%s)", WTERMSIG(status),
             strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status))
        fail(error, "it exited with status %d", WEXITSTATUS(status));
    else
        return read_whole_run(runner, error);
    return NULL;
}

void runner_show_output(const struct runner *runner)
{
    char text[SHOWN_OUTPUT_BYTES];
    FILE *log = runner->stop_signal ? NULL : fopen(runner->log_path, "re");
    if (!log)
        return;
    bool is_cut = fseek(log, -SHOWN_OUTPUT_BYTES, SEEK_END) == 0;
    size_t size = fread(text, 1, sizeof text, log);
    fclose(log);
    fputs(is_cut ? "…" : "", stderr);
    fwrite(text, 1, size, stderr);
    fputs(size && text[size - 1] != '\n' ? "\n" : "", stderr);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    return remove(path);
}

void runner_close(struct runner *runner)
{
    nftw(runner->folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
    vector_each (argument, &runner->arguments)
        free(*argument);
    vector_free(&runner->arguments);
    free(runner->folder);
    free(runner->profile_path);
    free(runner->log_path);
    if (runner->stop_signal)
        raise(runner->stop_signal);
    sigprocmask(SIG_SETMASK, &runner->original_mask, NULL);
}
