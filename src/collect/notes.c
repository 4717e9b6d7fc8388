#include "collect/notes.h"

#include "collect/elf_headers.h"
#include "common/macros.h"
#include "common/memory_causes.h"
#include "util/proc.h"

#include <fcntl.h>
#include <unistd.h>

enum { MAX_NAMED_SURVIVORS = 5, MAX_ABOUT_PROGRAMS = 8 };

/* A program that is run again and again takes one place. */
static bool has_room_for_program(struct notes *notes, const char *program)
{
    vector_each (known, &notes->programs.strings)
        if (strcmp(*known, program) == 0)
            return true;
    if (notes->programs.strings.count == MAX_ABOUT_PROGRAMS)
        return false;
    string_table_intern(&notes->programs, program, PROGRAM_NAME_BYTES);
    return true;
}

static void explain_ticks(struct aggregator *aggregator, const struct process *process)
{
    const struct choice *choice = &process->choice;
    if (choice->shortfall == SHORTFALL_THREAD_TIMERS)
        aggregator_add_note(aggregator,
                            "%s could not create thread timers (%s) and fell back to setitimer, "
                            "which is less accurate." TIMER_CAUTION,
                            process->program, choice->reason.message);
    else if (choice->shortfall == SHORTFALL_OWN_PERF_TICKS)
        aggregator_add_note(
            aggregator,
            "%s %s, so it was sampled by timers, at most once a scheduler tick." TIMER_CAUTION,
            process->program, choice->reason.message);
    else
        aggregator_add_note(aggregator, "No perf events%s: %s." TIMER_CAUTION,
                            choice->shortfall == SHORTFALL_ALL_PERF_TICKS
                                ? ""
                                : " for some threads, which used timers",
                            choice->reason.message);
}

static void explain_unsampled(struct notes *notes, const struct sampling_options *sampling,
                              const struct process *process)
{
    const char *reason = process->choice.reason.message;
    if (!process->was_running && !has_room_for_program(notes, process->program))
        return;
    if (process->choice.shortfall == SHORTFALL_REST_OF_PROCESS)
        aggregator_add_note(notes->aggregator, "%s is [unsampled] from the time that %s.",
                            process->program, reason);
    else if (!process->was_running)
        aggregator_add_note(notes->aggregator,
                            "%s has no libwick.so in it, and cannot be sampled from outside: %s.",
                            process->program, reason);
    else if (!policy_needs_samples(sampling))
        aggregator_add_note(notes->aggregator, "%s has no agent, so only -e await can see it.",
                            process->program);
    else if (process->choice.shortfall == SHORTFALL_OUTSIDE)
        aggregator_add_note(notes->aggregator, "A process without an agent is [unsampled]: %s.",
                            reason);
    else
        aggregator_add_note(notes->aggregator, "Process %u is [unsampled]: %s.", process->pid,
                            reason);
}

static void explain_perf_gap(struct notes *notes, const struct process *process)
{
    const struct choice *choice = &process->choice;
    if (choice->method == METHOD_TRACING_OVER_PERF)
        aggregator_add_note(notes->aggregator,
                            "From outside, %s, so programs that have them were sampled by traced "
                            "timers." TIMER_CAUTION,
                            choice->reason.message);
    else if (method_traces(choice->method))
        aggregator_add_note(notes->aggregator,
                            "Without root, time in the kernel was sampled by traced timers.");
    else if (has_room_for_program(notes, process->program))
        aggregator_add_note(notes->aggregator, "Part of %s is missing: %s.", process->program,
                            choice->reason.message);
}

/* What the machine denies comes back in every run. Those notes take one short line, so that the
 * others are read, and `wick doctor` has the rest. */
static void explain_shortfall(struct notes *notes, const struct sampling_options *sampling,
                              const struct process *process)
{
    switch (process->choice.shortfall) {
    case SHORTFALL_NONE:
        if (sampling->events.ticked != EVENT_NONE &&
            (process->choice.method == METHOD_THREAD_TIMERS ||
             process->choice.method == METHOD_PROCESS_TIMER))
            aggregator_add_note(notes->aggregator, "--engine rules out perf events." TIMER_CAUTION);
        break;
    case SHORTFALL_PERF_SAMPLES: /* see notes_confirm_tracing */
    case SHORTFALL_REQUIRED_AGENT:
        break;
    case SHORTFALL_ALL_PERF_TICKS:
    case SHORTFALL_OWN_PERF_TICKS:
    case SHORTFALL_SOME_PERF_TICKS:
    case SHORTFALL_THREAD_TIMERS:
        explain_ticks(notes->aggregator, process);
        break;
    case SHORTFALL_OUTSIDE:
    case SHORTFALL_PROCESS:
    case SHORTFALL_REST_OF_PROCESS:
        explain_unsampled(notes, sampling, process);
        break;
    case SHORTFALL_KERNEL:
        aggregator_add_note(notes->aggregator, "From outside and without root, %s.",
                            event_counted(sampling->events.ticked)
                                ? "events in the kernel are missing"
                                : "time in the kernel is [unsampled]");
        break;
    case SHORTFALL_PERF_GAP:
        explain_perf_gap(notes, process);
        break;
    }
}

void notes_confirm_tracing(struct notes *notes, const struct process *process)
{
    if (process->choice.shortfall == SHORTFALL_PERF_SAMPLES)
        aggregator_add_note(notes->aggregator, "%s got traced timers: %s." TIMER_CAUTION,
                            notes->is_attached ? "Native programs" : "Programs without libwick.so",
                            process->choice.reason.message);
}

/* A program that still has the variable may only be slow to join. */
static bool has_lost_preload(pid_t pid)
{
    char *preloads = proc_variable(pid, "LD_PRELOAD");
    bool is_lost = !preloads || !strstr(preloads, "libwick");
    free(preloads);
    return is_lost && proc_linkage(pid) == LINKAGE_DYNAMIC;
}

void notes_explain(struct notes *notes, const struct sampling_options *sampling,
                   const struct process *process)
{
    const struct choice *choice = &process->choice;
    explain_shortfall(notes, sampling, process);
    if (choice->lacks_agent && (process->was_running || notes->about_agents++ < MAX_ABOUT_PROGRAMS))
        aggregator_add_note(notes->aggregator,
                            "%s (%u) has no agent, and so no frames of its language: %s.",
                            process->program, process->pid, choice->agent_reason.message);
    if (method_is_outside(choice->method) && process->facts.was_awaited &&
        has_lost_preload((pid_t)process->pid))
        aggregator_add_note(notes->aggregator,
                            "A program that has lost wick's LD_PRELOAD, as under env -i, is "
                            "[unsampled] for its first %d ms, and then sampled from outside.",
                            (int)(JOINING_NS / NS_PER_MS));
    if (method_is_outside(choice->method) && events_first_hooked(&sampling->events) != EVENT_NONE)
        aggregator_add_note(
            notes->aggregator,
            "Allocations, locks and stalls of programs that cannot load libwick.so, "
            "such as statically linked ones, are missing.");
}

void notes_name_missing(const struct notes *notes, const struct tree *tree)
{
    char *list = NULL;
    vector_each (name, &tree->launches.missing.strings)
        list = list ? reconcat(list, list, ", ", *name, NULL) : xstrdup(*name);
    const struct sampling_options *sampling = tree->settings.sampling;
    if (list && !policy_needs_samples(sampling)) {
        if (events_first_hooked(&sampling->events) != EVENT_NONE)
            aggregator_add_note(notes->aggregator,
                                "Only -e await can see these, which did not load libwick.so: %s.",
                                list);
    } else if (list && notes->is_attached && !tree->has_agent &&
               policy_samples_launches(sampling)) {
        aggregator_add_note(notes->aggregator,
                            "Not sampled: %s. Sampling from outside takes some milliseconds to "
                            "start.",
                            list);
    } else if (list) {
        aggregator_add_note(
            notes->aggregator,
            "Not sampled: %s. A program cannot load libwick.so if it is statically linked, setuid, "
            "unreadable or for another CPU, or was started with a cleared environment or another "
            "LD_PRELOAD (set that outside wick), or under wick attach; nor join while "
            "traced, from another network namespace, a strict sandbox or under a tiny ulimit -f "
            "or -n. %s",
            list,
            policy_samples_launches(sampling)
                ? "Sampling from outside takes some milliseconds to start."
                : "With these options, nothing is sampled from outside.");
    }
    free(list);
}

void notes_name_stray(struct notes *notes, const char *program)
{
    if (has_room_for_program(notes, program))
        aggregator_add_note(notes->aggregator,
                            "The total may lack %s, which started meanwhile, and lost its parent "
                            "before wick could tell whose it was.",
                            program);
}

/* Closes the file. */
static void note_if_go(const struct notes *notes, int fd)
{
    if (fd < 0)
        return;
    if (elf_file_is_go(fd))
        aggregator_add_note(notes->aggregator, "Go's objects are missing. " ADVICE_ON_GO_HEAPS);
    close(fd);
}

void notes_look_for_go(const struct notes *notes, const struct tree *tree, const char *command)
{
    const struct event_list *events = &tree->settings.sampling->events;
    bool wants_heap = false;
    for (int i = 0; i < events->count; i++)
        wants_heap |= event_table[events->chosen[i]].period_is_bytes;
    if (!wants_heap)
        return;
    if (command && strchr(command, '/'))
        note_if_go(notes, open(command, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    vector_each (row, &tree->rows)
        if ((*row)->state == PROCESS_REMOTE)
            note_if_go(notes, proc_open((pid_t)(*row)->pid, "exe", O_RDONLY));
    for (uint32_t id = 0; id < tree->launches.by_pid.count; id++) {
        const struct launch *launch = table_at(&tree->launches.by_pid, id);
        if (launch->unanswered > 0 && !launch->may_be_sandboxed)
            note_if_go(notes, proc_open((pid_t)launch->pid, "exe", O_RDONLY));
    }
}

/* A row outlasts its process: the kernel tells of an end only once it has freed the memory. /proc
 * does not show a host that is outside the worker's pid namespace. */
static bool is_running(const struct tree *tree, const struct process *process)
{
    pid_t pid = (pid_t)process->pid;
    return !process->has_ended && (!pid || (tree_find(tree, pid) == process &&
                                            proc_task_status(pid, proc_live_thread(pid)).is_live));
}

char *notes_list_survivors(const struct tree *tree, size_t *count)
{
    char *list = NULL;
    *count = 0;
    vector_each (row, &tree->rows) {
        const struct process *process = *row;
        if (!is_running(tree, process) || ++*count > MAX_NAMED_SURVIVORS)
            continue;
        char *longer =
            xasprintf("%s%s%s (%u)", list ?: "", list ? ", " : "", process->program, process->pid);
        free(list);
        list = longer;
    }
    return *count > MAX_NAMED_SURVIVORS ? reconcat(list, list, " and more", NULL) : list;
}
