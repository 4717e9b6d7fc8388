/* The helper that `wick attach` starts to find a process's runtime and to load its agent. */
#include "attach/injector.h"
#include "attach/native_loops.h"
#include "attach/target_filters.h"
#include "collect/sources/injection.h"
#include "command.h"
#include "library.h"
#include "ptrace/visit.h"
#include "util/helper_process.h"
#include "util/memory.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <unistd.h>

struct loading {
    struct target target;
    const struct injector *injector;
    char *library, *options;
    struct injection_outcome outcome;
    atomic_bool is_done;
};

static void *load_agent(void *data)
{
    struct loading *loading = data;
    loading->outcome.has_loaded =
        loading->injector->inject(&loading->target, loading->library, loading->options,
                                  &loading->outcome.why) == 0;
    loading->is_done = true;
    shutdown(STDIN_FILENO, SHUT_RD); /* which ends the main thread's wait */
    return NULL;
}

/* A second thread does the loading, so that this one sees when the worker leaves, and can remove
 * the copy of the library. Returns whether there is an outcome. */
static bool follow_order(struct loading *loading, struct injection_order *order)
{
    struct library_copy copy;
    struct error *why = &loading->outcome.why;
    if (target_account_for_filters(&loading->target, &order->key, why) < 0)
        return true;
    char *library = library_find(why);
    int result = library ? target_provide_library(&loading->target, library, &copy, why) : -1;
    free(library);
    if (result < 0)
        return true;
    loading->library = xstrdup(copy.path);
    loading->options = library_options_value(&order->sampling, &order->key);
    pthread_t thread;
    if (pthread_create(&thread, NULL, load_agent, loading) == 0)
        recv(STDIN_FILENO, &(char){0}, 1, 0);
    else
        load_agent(loading);
    target_remove_copy(&loading->target, &copy);
    return loading->is_done;
}

static int run_inject(const struct command *command, int argc, char **argv)
{
    static struct loading loading;
    bool has_loop = argc == 3 && strcmp(argv[2], INJECT_LOOP_WORD) == 0;
    if (argc != 2 && !has_loop)
        return command_fail(EXIT_ERROR, "only wick attach starts this helper");
    prctl(PR_SET_NAME, PTRACE_HELPER);
    if (target_open(&loading.target, (pid_t)strtol(argv[1], NULL, 10), &loading.outcome.why) == 0) {
        loading.injector = injector_for(&loading.target);
        if (!loading.injector && has_loop && native_loop_injector.recognizes(&loading.target))
            loading.injector = &native_loop_injector;
    }

    struct injection_finding finding = {.route = ROUTE_NONE};
    struct injection_order order;
    if (loading.injector) {
        finding.route = loading.injector->needs_no_ptrace ? ROUTE_OWN_SOCKET : ROUTE_PTRACE;
        finding.is_optional = loading.injector->is_optional;
    }
    if (send(STDIN_FILENO, &finding, sizeof finding, MSG_NOSIGNAL) > 0 && loading.injector &&
        recv(STDIN_FILENO, &order, sizeof order, 0) == sizeof order &&
        follow_order(&loading, &order))
        send(STDIN_FILENO, &loading.outcome, sizeof loading.outcome, MSG_NOSIGNAL);
    visits_close();
    _exit(0); /* exit's handlers must not run beside a thread that is still at work */
}

COMMAND(inject_command, .name = INJECT_COMMAND, .run = run_inject);
