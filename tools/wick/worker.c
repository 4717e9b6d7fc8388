/* The worker that libwick.so starts for itself, under a bare preload, an agent flag or the API. */
#include "collect/collector.h"
#include "command.h"
#include "common/output_path.h"
#include "util/command_line.h"
#include "util/stop_signals.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

/* The host started us with every signal blocked. Those that end its whole group or service then
 * stay blocked, so that we live to write its profile; we end when it has. */
static void settle_signals(void)
{
    sigset_t blocked = stop_signals();
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    signal(SIGCHLD, SIG_DFL);
}

static void serve(struct collector *collector)
{
    struct collector_status status, before = {0};
    do {
        status = collector_step(collector);
        if (status.root_has_ended &&
            (!before.root_has_ended || (before.processes && !status.processes)))
            collector_write(collector);
        before = status;
    } while (!status.is_over && !status.is_deserted);
}

static int run_worker(const struct command *command, int argc, char **argv)
{
    struct session_key key;
    const char *key_text = getenv(WORKER_KEY_VARIABLE);
    if (argc != 2 || !key_text || !session_key_parse(&key, key_text))
        return command_fail(EXIT_ERROR, "only libwick.so starts a worker");
    settle_signals();
    fcntl(WORKER_LISTEN_FD, F_SETFD, FD_CLOEXEC);

    struct options options;
    struct outputs outputs;
    struct error error;
    pid_t host = (pid_t)key.waiting_pid;
    if (options_from_string(&options, argv[1], &error) < 0 ||
        outputs_init(&outputs, &options, DEFAULT_AGENT_OUTPUT, host, &error) < 0)
        return command_fail(EXIT_ERROR, "%s", error.message);
    if (chdir("/") < 0) /* or the host's folder could not be unmounted */
        return EXIT_ERROR;

    char *command_line = command_line_of_process(host);
    struct collector *collector = collector_new(&(struct collector_settings){
        .aggregation = {.sampling = &options.sampling,
                        .command = command_line,
                        .outputs = &outputs},
        .key = &key,
        .listen_fd = WORKER_LISTEN_FD,
        .root_pid = host,
        .wake_fd = -1,
    });
    free(command_line);
    serve(collector);
    profile_free(collector_finish(collector, NULL, &(struct recording_counts){0}));
    outputs_free(&outputs);
    return 0;
}

COMMAND(worker_command, .name = "worker", .run = run_worker);
