#include "runner.h"

#include "command_words.h"
#include "import/import.h"
#include "slowdown.h"
#include "util/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define MARK_EVERY_NS (5 * NS_PER_MS)
enum { SHOWN_OUTPUT_BYTES = 4000, SHOWN_DUMP_BYTES = 1 << 20 };

typedef VECTOR(char *) argument_list;

static void add_option(const char *key, const char *value, void *arguments)
{
    vector_push((argument_list *)arguments, xasprintf("--%s=%s", key, value));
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

static argument_list build_arguments(const struct side_run *run, int64_t timeout_ns)
{
    /* Without --lines, only the runs that last 100 ms would have a system library's inlined frames.
     */
    static const char *const first[] = {"wick", "measure", "--quiet", "--lines"};
    argument_list arguments = {0};
    for (size_t i = 0; i < COUNT_OF(first); i++)
        vector_push(&arguments, xstrdup(first[i]));
    vector_push(&arguments, output_argument(run->profile_path));
    struct option_group group = sampling_option_group(run->request.sampling);
    options_write(&group, add_option, &arguments);
    if (timeout_ns) /* a run that wick slows takes about twice as long */
        vector_push(
            &arguments,
            xasprintf("--timeout=%.3fs",
                      (double)timeout_ns / NS_PER_S * (run->request.slowdown ? 3 : 1) + 0.0005));
    vector_push(&arguments, concat("--timeout-file=", run->timeout_path, NULL));
    if (run->request.cpu >= 0)
        vector_push(&arguments, xasprintf("--cpu=%d", run->request.cpu));

    wordexp_t words;
    if (command_words(run->command, &words)) {
        vector_push(&arguments, xstrdup("--"));
        for (size_t i = 0; i < words.we_wordc; i++)
            vector_push(&arguments, xstrdup(words.we_wordv[i]));
        wordfree(&words);
    } else {
        const char *last[] = {"--shell", "--", "/bin/sh", "-c", run->command};
        for (size_t i = 0; i < COUNT_OF(last); i++)
            vector_push(&arguments, xstrdup(last[i]));
    }
    vector_push(&arguments, NULL);
    return arguments;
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

int runner_open(struct runner *runner, const struct sampling_options *sampling, int64_t timeout_ns,
                char *const commands[SIDES], struct output_rules rules, struct error *error)
{
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : P_tmpdir;
    *runner = (struct runner){.sampling = sampling,
                              .timeout_ns = timeout_ns,
                              .rules = rules,
                              .folder = concat(parent, "/wick-compare-XXXXXX", NULL)};
    if (!mkdtemp(runner->folder)) {
        fail(error, "cannot make a temporary folder in %s: %m", parent);
        free(runner->folder);
        return -1;
    }
    for (enum side side = BASE; side < SIDES; side++)
        runner->sides[side] = (struct side_run){
            .command = commands[side],
            .profile_path = concat(runner->folder, "/", side_name(side), ".pb.gz", NULL),
            .log_path = concat(runner->folder, "/", side_name(side), ".log", NULL),
            .timeout_path = concat(runner->folder, "/", side_name(side), ".timeout", NULL),
        };
    block_stop_signals(runner);
    return 0;
}

int runner_start(struct runner *runner, struct run_request request, struct error *error)
{
    struct side_run *run = &runner->sides[request.side];
    request.sampling = request.sampling ?: runner->sampling;
    run->request = request;
    argument_list arguments = build_arguments(run, runner->timeout_ns);
    unlink(run->profile_path);
    unlink(run->timeout_path);
    run->marks.count = 0;
    run->looked_unix_ns = clock_ns(CLOCK_REALTIME);

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, run->log_path,
                                     O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600);
    posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &runner->original_mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int result =
        posix_spawn(&run->pid, "/proc/self/exe", &files, &attributes, arguments.items, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    vector_each (argument, &arguments)
        free(*argument);
    vector_free(&arguments);
    return result ? fail(error, "cannot start a run: %s", strerror(result)) : 0;
}

/* Returns whether it goes on. */
static bool look_at(struct side_run *run)
{
    struct stat log;
    if (!run->pid)
        return false;
    if (run->request.slowdown)
        slowdown_renew(run->request.slowdown);
    if (waitpid(run->pid, &run->status, WNOHANG) != 0)
        run->pid = 0;
    size_t marked = run->marks.count ? run->marks.items[run->marks.count - 1].size : 0;
    int64_t since_ns = run->looked_unix_ns;
    run->looked_unix_ns = clock_ns(CLOCK_REALTIME);
    if (stat(run->log_path, &log) == 0 && (size_t)log.st_size > marked)
        vector_push(&run->marks,
                    (struct output_mark){log.st_size, clock_ns(CLOCK_REALTIME), since_ns});
    return run->pid;
}

void runner_await(struct runner *runner)
{
    while (look_at(&runner->sides[BASE]) + look_at(&runner->sides[HEAD])) {
        int number = sigtimedwait(&runner->awaited, NULL, &(struct timespec){0, MARK_EVERY_NS});
        if (number < 0 || number == SIGCHLD)
            continue;
        runner->stop_signal = number;
        for (enum side side = BASE; side < SIDES; side++)
            if (runner->sides[side].pid) /* Ctrl-C reached it too, unless it had not yet started */
                kill(runner->sides[side].pid, number);
    }
}

static int check_whole(const struct side_run *run, const struct profile *profile,
                       struct error *error)
{
    /* Cut at the same time, a slow run would look like a fast one. */
    int64_t limit_ns = run->request.sampling->duration_ns;
    if (limit_ns && profile->duration_ns >= limit_ns)
        return fail(error, "it ran past --duration, so only part of its work was measured");
    /* What a command leaves running is not measured, and would disturb the next run. */
    if (profile_figure(profile, FIGURE_SURVIVORS, 0) > 0)
        return fail(error, "it left processes behind");
    return 0;
}

static struct profile *read_whole_run(const struct runner *runner, const struct side_run *run,
                                      struct error *error)
{
    struct profile *profile =
        import_file(run->profile_path, &(struct import_options){.may_lack_waits = true}, error);
    if (!profile && runner->sampling->paused)
        fail(error, "with --paused, it must call wick_start or wick_resume (%s)", error->message);
    if (profile && (check_whole(run, profile, error) < 0 ||
                    run_output_read(profile, run->command, run->log_path, &run->marks,
                                    runner->rules, error) < 0)) {
        profile_free(profile);
        return NULL;
    }
    return profile;
}

static bool has_timed_out(const struct runner *runner, enum side side)
{
    return access(runner->sides[side].timeout_path, F_OK) == 0;
}

struct profile *runner_result(struct runner *runner, enum side side, struct error *error)
{
    int status = runner->sides[side].status;
    if (runner->stop_signal)
        fail(error, "it was interrupted");
    else if (WIFSIGNALED(status))
        fail(error, "it was killed by signal %d (%s)", WTERMSIG(status),
             strsignal(WTERMSIG(status)));
    else if (has_timed_out(runner, side))
        fail(error, "it did not end within --timeout");
    else if (WEXITSTATUS(status))
        fail(error, "it exited with status %d", WEXITSTATUS(status));
    else
        return read_whole_run(runner, &runner->sides[side], error);
    return NULL;
}

void runner_show_output(const struct runner *runner, enum side side)
{
    static char text[SHOWN_DUMP_BYTES];
    long wanted = has_timed_out(runner, side) ? SHOWN_DUMP_BYTES : SHOWN_OUTPUT_BYTES;
    FILE *log = runner->stop_signal ? NULL : fopen(runner->sides[side].log_path, "re");
    if (!log)
        return;
    bool is_cut = fseek(log, -wanted, SEEK_END) == 0;
    size_t size = fread(text, 1, wanted, log);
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
    free(runner->folder);
    for (enum side side = BASE; side < SIDES; side++) {
        free(runner->sides[side].profile_path);
        free(runner->sides[side].log_path);
        free(runner->sides[side].timeout_path);
        vector_free(&runner->sides[side].marks);
    }
    if (runner->stop_signal)
        raise(runner->stop_signal);
    sigprocmask(SIG_SETMASK, &runner->original_mask, NULL);
}
