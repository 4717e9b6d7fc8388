#include "attachment.h"

#include "attach/injector.h"
#include "library.h"
#include "util/proc.h"

#include <signal.h>
#include <unistd.h>

struct candidate {
    pid_t pid;
    bool is_named; /* by the user */
    bool has_agent;
};

struct attachment {
    const struct sampling_options *sampling;
    VECTOR(struct candidate) candidates; /* parents first */
    struct session_key key;
    int listen_fd;
    size_t agents;
    VECTOR(char *) notes;
};

static void add_candidate(struct attachment *attachment, pid_t pid, bool is_named)
{
    vector_each (known, &attachment->candidates)
        if (known->pid == pid)
            return;
    if (pid != getpid())
        vector_push(&attachment->candidates, (struct candidate){pid, is_named, false});
}

static void add_descendants(struct attachment *attachment)
{
    for (size_t i = 0; i < attachment->candidates.count; i++) {
        pid_list children = {0};
        proc_list_children(attachment->candidates.items[i].pid, &children);
        vector_each (child, &children)
            add_candidate(attachment, *child, false);
        vector_free(&children);
    }
}

/* The socket is in the network namespace of the first. */
static int inject_agent(struct attachment *attachment, const struct target *target,
                        const struct injector *injector, struct error *error)
{
    struct library_copy copy;
    char *library = library_find(error);
    int result = library ? target_provide_library(target, library, &copy, error) : -1;
    free(library);
    if (result < 0)
        return -1;
    if (attachment->listen_fd < 0)
        attachment->listen_fd = target_listen(target, &attachment->key, error);
    char *options = library_options_value(attachment->sampling, &attachment->key);
    result = attachment->listen_fd < 0 ? -1 : injector->inject(target, copy.path, options, error);
    free(options);
    target_remove_copy(target, &copy);
    return result;
}

static int try_agent(struct attachment *attachment, struct candidate *candidate,
                     struct error *error)
{
    struct target target;
    if (target_open(&target, candidate->pid, error) < 0)
        return candidate->is_named ? -1 : 0;
    const struct injector *injector =
        options_need_outside(attachment->sampling) ? NULL : injector_for(&target);
    int result = injector ? inject_agent(attachment, &target, injector, error) : 0;
    candidate->has_agent = injector && result == 0;
    attachment->agents += candidate->has_agent;
    bool is_needed = candidate->is_named && injector && !injector->is_optional;
    if (result < 0 && !is_needed)
        vector_push(&attachment->notes,
                    xasprintf("%s (%d) has no agent, and so no frames of its language: %s.",
                              target.name, candidate->pid, error->message));
    target_close(&target);
    return is_needed ? result : 0;
}

static int prepare_outside(struct outside *outside, const struct sampling_options *sampling,
                           struct error *error)
{
    const char *conflict = options_conflict_with_outside(sampling);
    return conflict ? fail(error,
                           "it has no agent, so it is sampled from outside, which rules out "
                           "%s; start it under wick record for that",
                           conflict)
                    : outside_prepare(outside, error);
}

/* Children first: one that starts after its parent is armed inherits the events. */
static int attach_from_outside(struct attachment *attachment, struct outside *outside,
                               struct error *error)
{
    for (size_t i = attachment->candidates.count; i-- > 0;) {
        const struct candidate *candidate = &attachment->candidates.items[i];
        struct error why;
        if (candidate->has_agent ||
            outside_attach(outside, candidate->pid, candidate->is_named, &why) == 0)
            continue;
        if (candidate->is_named && !attachment->agents)
            return fail(error, "cannot sample process %d: %s", candidate->pid, why.message);
        if (proc_task_status(candidate->pid, candidate->pid).is_live)
            vector_push(&attachment->notes,
                        xasprintf("Process %d is [unsampled]: %s.", candidate->pid, why.message));
    }
    return 0;
}

static int plan(struct attachment *attachment, struct collector_settings *settings,
                struct error *error)
{
    vector_each (candidate, &attachment->candidates)
        if (try_agent(attachment, candidate, error) < 0)
            return -1;
    if (attachment->agents == attachment->candidates.count)
        return 0;
    struct error why;
    settings->outside = outside_new(attachment->sampling, OUTSIDE_ALL);
    if (prepare_outside(settings->outside, attachment->sampling, &why) == 0)
        return 0;
    if (!attachment->agents)
        return fail(error, "cannot sample process %d: %s", settings->root_pid, why.message);
    vector_push(&attachment->notes,
                xasprintf("A process without an agent is [unsampled]: %s.", why.message));
    return 0;
}

struct collector *attachment_start(const pid_t *pids, size_t count,
                                   struct collector_settings settings, struct error *error)
{
    struct attachment attachment = {settings.aggregation.sampling, .listen_fd = -1};
    for (size_t i = 0; i < count; i++)
        add_candidate(&attachment, pids[i], true);
    add_descendants(&attachment);
    int result = plan(&attachment, &settings, error);

    /* Even after a failure, since only a collector can tell the agents to stop. */
    settings.key = attachment.listen_fd >= 0 ? &attachment.key : NULL;
    settings.listen_fd = attachment.listen_fd;
    struct collector *collector = collector_new(&settings);
    if (result == 0 && settings.outside)
        result = attach_from_outside(&attachment, settings.outside, error);
    if (settings.outside && outside_may_trace(settings.outside)) {
        /* Were we suspended, each traced thread would wait for us at its next tick. */
        signal(SIGTSTP, SIG_IGN);
        signal(SIGTTOU, SIG_IGN);
    }
    if (settings.outside && outside_traces(settings.outside))
        collector_add_note(collector,
                           "Without perf events, native processes were sampled by traced "
                           "timers, at most once a scheduler tick.");
    vector_each (note, &attachment.notes) {
        collector_add_note(collector, *note);
        free(*note);
    }
    vector_free(&attachment.notes);
    vector_free(&attachment.candidates);
    if (result == 0)
        return collector;
    outputs_free(settings.aggregation.outputs);
    profile_free(collector_finish(collector, false, &(struct recording_counts){0}));
    return NULL;
}
