#include "attach/injector.h"
#include "closing_summary.h"
#include "collect/collector.h"
#include "command.h"
#include "common/output_path.h"
#include "library.h"
#include "util/command_line.h"
#include "util/proc.h"
#include "util/stop_signals.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

struct attach_run {
    struct options options;
    struct target target;
    struct outputs outputs;
    int stop_fd; /* readable once the user has asked to stop */
};

static int open_stop_fd(void)
{
    sigset_t set = stop_signals();
    sigprocmask(SIG_BLOCK, &set, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

/* Returns the socket at which the target will join. */
static int inject_agent(const struct attach_run *run, const struct injector *injector,
                        struct session_key *key, struct error *error)
{
    struct library_copy copy;
    char *library = library_find(error);
    int result = library ? target_provide_library(&run->target, library, &copy, error) : -1;
    free(library);
    if (result < 0)
        return -1;

    int listen_fd = target_listen(&run->target, key, error);
    char *options = library_options_value(&run->options.sampling, key);
    if (listen_fd >= 0 && injector->inject(&run->target, copy.path, options, error) < 0) {
        close(listen_fd);
        listen_fd = -1;
    }
    free(options);
    target_remove_copy(&run->target, &copy);
    return listen_fd;
}

/* A service that sets its title leaves empty arguments behind it. */
static char *describe_target(const struct target *target)
{
    char *text = command_line_of_process(target->pid);
    for (char *end = strchr(text, '\0'); end - text > 3 && strcmp(end - 3, " ''") == 0;)
        *(end -= 3) = '\0';
    return text;
}

static struct collector *start_collector(struct attach_run *run, struct collector_settings settings)
{
    char *command_line = describe_target(&run->target);
    settings.aggregation = (struct aggregator_settings){
        .sampling = &run->options.sampling, .command = command_line, .outputs = &run->outputs};
    settings.root_pid = run->target.pid;
    settings.wake_fd = run->stop_fd;
    struct collector *collector = collector_new(&settings);
    free(command_line);
    return collector;
}

static struct collector *start_with_agent(struct attach_run *run, const struct injector *injector,
                                          struct error *error)
{
    struct session_key key = {0};
    int listen_fd = inject_agent(run, injector, &key, error);
    if (listen_fd < 0)
        return NULL;
    return start_collector(run, (struct collector_settings){.key = &key, .listen_fd = listen_fd});
}

static int check_for_outside(const struct sampling_options *sampling, struct error *error)
{
    const char *conflict = options_conflict_with_outside(sampling);
    return conflict ? fail(error,
                           "it runs no JVM or Ruby, so it is sampled from outside by perf events, "
                           "which rules out %s; start it under wick record for that",
                           conflict)
                    : 0;
}

/* A server's master does little of its work. A child that cannot be sampled is passed over. */
static void attach_to_children(struct outside *outside, pid_t pid)
{
    pid_list children = {0};
    proc_list_children(pid, &children);
    vector_each (child, &children) {
        if (*child == getpid())
            continue;
        attach_to_children(outside, *child);
        outside_attach(outside, *child, &(struct error){0});
    }
    vector_free(&children);
}

static struct collector *start_from_outside(struct attach_run *run, struct error *error)
{
    struct outside *outside = outside_new(&run->options.sampling, OUTSIDE_ALL);
    struct error why;
    if (check_for_outside(&run->options.sampling, &why) < 0 || outside_prepare(outside, &why) < 0) {
        outside_free(outside);
    } else {
        struct collector *collector =
            start_collector(run, (struct collector_settings){.outside = outside});
        /* Children first: one that starts after its parent is armed inherits the events. */
        attach_to_children(outside, run->target.pid);
        if (outside_attach(outside, run->target.pid, &why) == 0)
            return collector;
        outputs_free(&run->outputs); /* so that nothing is written */
        profile_free(collector_finish(collector, false, &(struct recording_counts){0}));
    }
    fail(error, "cannot sample process %d: %s", run->target.pid, why.message);
    return NULL;
}

static int attach(struct attach_run *run, struct error *error)
{
    const struct injector *injector =
        options_need_outside(&run->options.sampling) ? NULL : injector_for(&run->target);
    struct collector *collector =
        injector ? start_with_agent(run, injector, error) : start_from_outside(run, error);
    if (!collector)
        return -1;
    if (!run->options.quiet && !run->options.sampling.duration_ns)
        fprintf(stderr, "wick: profiling process %d; press Ctrl-C to stop\n", run->target.pid);

    struct collector_status status;
    struct signalfd_siginfo info;
    do
        status = collector_step(collector);
    while (!status.is_over && !status.root_has_ended && read(run->stop_fd, &info, sizeof info) < 0);

    struct recording_counts counts;
    struct profile *profile = collector_finish(collector, false, &counts);
    bool written = print_closing_summary(profile, &counts, &run->outputs, run->options.quiet);
    profile_free(profile);
    return written ? 0 : EXIT_ERROR;
}

static int run_attach(const struct command *command, int argc, char **argv)
{
    struct attach_run run = {.options = options_default()};
    const struct option_group groups[] = {RECORDING_OPTION_GROUPS(&run.options), {0}};
    int operands = command_parse(command, groups, argc, argv);
    if (operands < 0)
        return EXIT_ERROR;
    char *end;
    long pid = operands == 1 ? strtol(argv[0], &end, 10) : 0;
    if (pid <= 0 || pid > INT_MAX || *end)
        return command_fail(EXIT_ERROR, "attach takes one process id\nTry 'wick attach --help'.");

    struct error error;
    if (options_check(&run.options, &error) < 0 || target_open(&run.target, pid, &error) < 0)
        return command_fail(EXIT_ERROR, "%s", error.message);
    run.stop_fd = open_stop_fd();
    int status = outputs_init(&run.outputs, &run.options, DEFAULT_AGENT_OUTPUT, pid, &error);
    if (status == 0)
        status = attach(&run, &error);
    outputs_free(&run.outputs);
    target_close(&run.target);
    return status < 0 ? command_fail(EXIT_ERROR, "%s", error.message) : status;
}

COMMAND(attach_command, .name = "attach", .rank = 1, .usage = "[OPTIONS] PID",
        .summary = "Profile a running process, until --duration or Ctrl-C",
        .details =
            "A JVM or Ruby gets wick's agent. Any other process, and those that it starts from\n"
            "then on, is sampled from outside by perf events, with nothing put into it.\n"
            "The default output is wick-%p.html.\n\n"
            "Examples:\n"
            "  wick attach -d 30s 4242\n"
            "  wick attach -o server.pb.gz $(pidof java)\n"
            "  wick attach --kernel -d 5s $(pidof redis-server)\n"
            "  wick attach --every 60s --push http://localhost:4040 4242\n",
        .run = run_attach);
