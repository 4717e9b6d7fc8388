#include "attach.h"

#include "closing_summary.h"
#include "collect/collector.h"
#include "common/output_path.h"
#include "process_ids.h"
#include "top/top.h"
#include "util/command_line.h"
#include "util/proc.h"
#include "util/stop_signals.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

struct attach_run {
    struct options options;
    pid_list pids;
    struct outputs outputs;
    struct top *top; /* or NULL */
    int stop_fd;     /* readable once the user has asked to stop */
};

static int open_stop_fd(void)
{
    sigset_t set = stop_signals();
    sigprocmask(SIG_BLOCK, &set, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

/* A service that sets its title leaves empty arguments behind it. */
static char *describe_process(pid_t pid)
{
    char *text = command_line_of_process(pid);
    for (char *end = strchr(text, '\0'); end - text > 3 && strcmp(end - 3, " ''") == 0;)
        *(end -= 3) = '\0';
    return text;
}

static int attach(struct attach_run *run, struct error *error)
{
    pid_t first = run->pids.items[0];
    char *command_line = describe_process(first);
    struct collector_settings settings = {
        .aggregation = {&run->options.sampling, command_line, .outputs = &run->outputs},
        .root_pid = first,
        .wake_fd = run->stop_fd,
    };
    struct collector *collector =
        collector_attach(&settings, run->pids.items, run->pids.count, error);
    free(command_line);
    if (!collector)
        return -1;
    if (run->top)
        top_start(run->top, 0);
    else if (!run->options.quiet && !run->options.sampling.duration_ns)
        fprintf(stderr, "wick: profiling process %d%s; press Ctrl-C to stop\n", first,
                run->pids.count > 1 ? " and the others" : "");

    struct collector_status status;
    struct signalfd_siginfo info;
    do
        status = collector_step(collector);
    while (!status.is_over &&
           !(status.root_has_ended && (run->pids.count == 1 || !status.processes)) &&
           read(run->stop_fd, &info, sizeof info) < 0);

    struct recording_counts counts;
    struct profile *profile = collector_finish(collector, NULL, &counts);
    if (run->top)
        return top_finish(run->top, profile) ? 0 : EXIT_ERROR;
    bool written = print_closing_summary(profile, &counts, &run->outputs, run->options.quiet);
    profile_free(profile);
    return written ? 0 : EXIT_ERROR;
}

int attach_run(const struct command *command, const struct options *options, char *const *operands,
               struct top *top)
{
    struct attach_run run = {.options = *options, .top = top};
    struct error error;
    int status = process_ids_parse(command, operands, &run.pids, &error)
                     ?: options_check(&run.options, &error);
    if (status == 0)
        status = outputs_init(&run.outputs, &run.options, top ? NULL : DEFAULT_AGENT_OUTPUT,
                              run.pids.items[0], &error);
    if (status == 0) {
        run.stop_fd = open_stop_fd();
        status = attach(&run, &error);
    }
    outputs_free(&run.outputs);
    vector_free(&run.pids);
    return status < 0 ? command_fail(EXIT_ERROR, "%s", error.message) : status;
}

static int run_attach(const struct command *command, int argc, char **argv)
{
    struct options options = options_default();
    const struct option_group groups[] = {RECORDING_OPTION_GROUPS(&options), {0}};
    int operands = command_parse(command, groups, argc, argv);
    return operands < 0 ? EXIT_ERROR : attach_run(command, &options, argv, NULL);
}

COMMAND(attach_command, .name = "attach", .rank = 1, .usage = "[OPTIONS] PID...",
        .summary = "Profile running processes, until --duration or Ctrl-C",
        .details =
            "Each PID comes with its descendants, present and future. A JVM, Ruby, Python, PHP\n"
            "or Node gets wick's agent. Any other is sampled from outside by perf events, or\n"
            "else through ptrace. The default output is wick-%p.html.\n\n"
            "Examples:\n"
            "  wick attach -d 30s 4242\n"
            "  wick attach -o server.pb.gz $(pidof java)\n"
            "  wick attach --kernel -d 5s $(pidof redis-server)\n"
            "  wick attach --every 60s --push http://localhost:4040 4242\n",
        .run = run_attach);
