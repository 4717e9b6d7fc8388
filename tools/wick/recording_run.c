#include "recording_run.h"

#include "child.h"
#include "closing_summary.h"
#include "collect/collector.h"
#include "collect/policy.h"
#include "collect/sources/perf/perf_source.h"
#include "collect/sources/perf/perf_ticks.h"
#include "command.h"
#include "common/output_path.h"
#include "library.h"
#include "overrun.h"
#include "raw_syscall.h"
#include "top/top.h"
#include "trace/tracer.h"
#include "util/clock.h"
#include "util/command_line.h"
#include "util/limits.h"
#include "util/output_file.h"
#include "util/queue_watch.h"
#include "wire/foreign_program.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

/* A helper such as fakeroot's is told to end with the command, and takes a moment to. */
#define GRACE_NS (500 * NS_PER_MS)

struct record_run {
    struct options options;
    char **argv;
    struct session_key key;
    int listen_fd;
    struct perf_source *perf; /* if nothing is preloaded */
    struct tracer *hold;      /* of a static command, or NULL */
    struct child child;
    struct outputs outputs;
    const struct measuring *measuring;
    struct top *top; /* or NULL */
    int64_t start_ns;
    bool has_timed_out;
};

/* collector may be NULL. */
static void check_timeout(struct record_run *run, struct collector *collector)
{
    int64_t timeout_ns = run->options.timeout_ns;
    if (!timeout_ns || run->child.has_ended ||
        clock_ns(CLOCK_MONOTONIC) - run->start_ns < timeout_ns)
        return;
    run->has_timed_out = true;
    if (run->measuring && run->measuring->timeout_path)
        mknod(run->measuring->timeout_path, S_IFREG | 0600, 0);
    overrun_end(&run->child, collector);
}

/* Our copies would keep the command's pipes from reaching their end when it closes them. Every
 * descriptor that was inherited lacks FD_CLOEXEC, and every one of our own has it. */
static void release_inherited_fds(const struct outputs *outputs)
{
    for (int i = 0; i < outputs->count; i++)
        if (output_file_is_stream(outputs->files[i].path))
            return; /* which may be a link to one of them */
    int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    DIR *fds = opendir("/proc/self/fd");
    for (struct dirent *entry; fds && (entry = readdir(fds));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (entry->d_name[0] != '.' && fd != STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
            dup3(null_fd, fd, O_CLOEXEC);
    }
    if (fds)
        closedir(fds);
    close(null_fd);
}

static int prepare_child(struct record_run *run, const char *const *variables, struct error *error)
{
    return child_prepare(&run->child, run->argv, variables, !run->top && !run->measuring, error);
}

static int prepare_preloaded(struct record_run *run, struct error *error)
{
    const struct sampling_options *sampling = &run->options.sampling;
    if (sampling->engine == ENGINE_PERF && perf_ticks_probe(error) < 0)
        return fail(error, "cannot use --engine perf: %s", error->message);
    if ((run->listen_fd = session_key_listen(&run->key, error)) < 0)
        return -1;

    char *preload = library_preload_value(error);
    char *options = library_options_value(sampling, &run->key);
    const char *variables[] = {"LD_PRELOAD", preload, OPTIONS_VARIABLE, options, NULL};
    struct program program = {AT_FDCWD, run->argv[0], true};
    if (program_is_foreign(&program, getenv("PATH"), raw_syscall))
        variables[0] = NULL;
    int result = preload ? prepare_child(run, variables, error) : -1;
    free(preload);
    free(options);
    return result;
}

static int prepare_from_outside(struct record_run *run, struct error *error)
{
    /* The child comes first, so that it keeps the limit on open files. */
    if (prepare_child(run, (const char *[]){NULL}, error) < 0)
        return -1;
    raise_own_limits();
    run->perf = perf_source_open(&run->options.sampling, error);
    if (run->perf && perf_source_await_exec(run->perf, run->child.pid, error) == 0)
        return 0;
    child_dismiss(&run->child);
    return -1;
}

/* Does everything that can fail before the command starts. */
static int prepare(struct record_run *run, struct error *error)
{
    if (options_check(&run->options, error) < 0)
        return -1;
    int result = policy_uses_library(&run->options.sampling) ? prepare_preloaded(run, error)
                                                             : prepare_from_outside(run, error);
    if (result == 0 &&
        (result = outputs_init(&run->outputs, &run->options,
                               run->top ? NULL : DEFAULT_RECORD_OUTPUT, run->child.pid, error)) < 0)
        child_dismiss(&run->child);
    return result;
}

static struct collector_status follow_command(struct record_run *run, struct collector *collector)
{
    struct child *child = &run->child;
    struct collector_status status = {0};
    struct queue_watch queue = queue_watch_new();
    while (!child->has_ended && !status.is_over && !run->has_timed_out) {
        status = collector_step(collector);
        if (run->measuring) /* before the wait, which takes the command's counts away */
            queue_watch_look(&queue, child->pid,
                             poll(&(struct pollfd){child->signal_fd, POLLIN, 0}, 1, 0) > 0);
        child_poll(child, false);
        if (child->background.wants_terminal) {
            top_leave_screen(run->top);
            background_yield_terminal(&child->background);
        }
        check_timeout(run, collector);
    }
    if (run->measuring && child->has_ended) {
        int64_t elapsed_ns = clock_ns(CLOCK_MONOTONIC) - run->start_ns;
        collector_add_figure(collector, FIGURE_ELAPSED, elapsed_ns);
        collector_add_figure(collector, FIGURE_PEAK_MEMORY, child->peak_bytes);
        /* Otherwise it is the time of more, or of less, than the profile is. */
        if (!status.has_paused && !run->options.sampling.duration_ns)
            collector_add_figure(collector, FIGURE_UNQUEUED,
                                 queue_watch_unqueued_ns(&queue, elapsed_ns));
    }
    queue_watch_free(&queue);
    return status;
}

static struct profile *collect(struct record_run *run, struct recording_counts *counts)
{
    struct child *child = &run->child;
    char *command_line = command_line_text(run->argv);
    struct collector *collector = collector_new(&(struct collector_settings){
        .aggregation = {.sampling = &run->options.sampling,
                        .command = command_line,
                        .outputs = &run->outputs},
        .key = run->perf ? NULL : &run->key,
        .listen_fd = run->listen_fd,
        .perf = run->perf,
        .root_pid = child->pid,
        .root_program = run->argv[0],
        .root_hold = run->hold,
        .wake_fd = child->signal_fd,
        .root_is_shell = run->measuring && run->measuring->has_shell,
    });
    free(command_line);
    run->perf = NULL;
    if (run->hold) /* the program has only now begun to run */
        run->start_ns = clock_ns(CLOCK_MONOTONIC);
    if (run->top)
        top_start(run->top, child->pid);

    struct collector_status status = follow_command(run, collector);
    if (child->has_ended) {
        collector_set_total(collector, child->cpu_ns);
        bool follows = run->options.sampling.duration_ns != 0;
        while (follows && !status.is_over && !child->interrupted) {
            status = collector_step(collector);
            child_poll(child, false);
            follows = !status.is_deserted;
        }
        int64_t until_ns = clock_ns(CLOCK_MONOTONIC) + GRACE_NS;
        while (run->measuring && status.processes && !status.is_over &&
               clock_ns(CLOCK_MONOTONIC) < until_ns)
            status = collector_step(collector);
    }
    char *survivors;
    struct profile *profile = collector_finish(collector, &survivors, counts);
    if (survivors && run->measuring) /* the comparison will fail, and show the run's output */
        fprintf(stderr, "wick: still running: %s\n", survivors);
    free(survivors);
    return profile;
}

static int explain_failed_exec(const char *program, int error_number)
{
    if (error_number != ENOENT)
        return command_fail(EXIT_CANNOT_RUN, "cannot run %s: %s", program, strerror(error_number));
    bool exists = strchr(program, '/') && access(program, F_OK) == 0;
    return command_fail(EXIT_NOT_FOUND, "cannot run %s: %s", program,
                        exists ? "its interpreter is missing; see its #! line, or ldd"
                               : "command not found");
}

static int record(struct record_run *run)
{
    struct child *child = &run->child;
    if (run->measuring && run->measuring->cpu >= 0) {
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(run->measuring->cpu, &one);
        sched_setaffinity(child->pid, sizeof one, &one);
    }
    if (run->top && top_has_screen(run->top))
        background_begin(&child->background, child->pid);
    if (run->options.timeout_ns)
        child_adopt_orphans(child);
    struct program program = {AT_FDCWD, run->argv[0], true};
    if (program_is_static(&program, getenv("PATH"), raw_syscall))
        run->hold = collector_catch_exec(&run->options.sampling, child->pid);
    run->start_ns = clock_ns(CLOCK_MONOTONIC);
    int exec_error = child_release(child);
    if (exec_error) {
        if (run->hold)
            tracer_free(run->hold);
        child_dismiss(child);
        return explain_failed_exec(run->argv[0], exec_error);
    }
    release_inherited_fds(&run->outputs);

    struct recording_counts counts;
    struct profile *profile = collect(run, &counts);
    bool written = run->top
                       ? top_finish(run->top, profile)
                       : print_closing_summary(profile, &counts, &run->outputs, run->options.quiet);
    if (!run->top)
        profile_free(profile);
    background_yield_terminal(&child->background);
    while (!child->has_ended && !run->has_timed_out) { /* past the duration */
        poll(&(struct pollfd){child->signal_fd, POLLIN, 0}, 1, run->options.timeout_ns ? 50 : 500);
        child_poll(child, false);
        check_timeout(run, NULL);
    }
    if (child->has_ended)
        child_dismiss(child);
    if (run->top)
        top_reclaim_terminal(run->top, WIFSIGNALED(child->status));
    if (run->has_timed_out)
        return EXIT_TIMED_OUT;
    int status = child_mirror_status(child);
    return status == 0 && !written ? EXIT_OWN_FAILURE : status;
}

static int prepare_and_record(struct record_run run)
{
    struct error error;
    int status = prepare(&run, &error) < 0 ? command_fail(EXIT_OWN_FAILURE, "%s", error.message)
                                           : record(&run);
    if (run.perf)
        perf_source_close(run.perf);
    outputs_free(&run.outputs);
    vector_free(&run.child.earlier_children);
    return status;
}

int recording_run(const struct options *options, char **argv, const struct measuring *measuring)
{
    return prepare_and_record(
        (struct record_run){.options = *options, .argv = argv, .measuring = measuring});
}

int recording_run_live(const struct options *options, char **argv, struct top *top)
{
    return prepare_and_record((struct record_run){.options = *options, .argv = argv, .top = top});
}
