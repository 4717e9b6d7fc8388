#include "collect/sources/tasks/tasks.h"

#include "collect/sources/ring/host.h"
#include "collect/sources/tasks/process_tasks.h"
#include "util/clock.h"

/* A round is followed by so many times its cost of rest. With few tasks, only many rounds make many
 * samples. With thousands, each round has enough, and all cost under 1% of a CPU. */
enum { LEAST_REST_FACTOR = 25, MOST_REST_FACTOR = 130, TASKS_PER_REST_FACTOR = 50 };
/* A long recording needs fewer rounds too. */
#define AGE_PER_REST_FACTOR_NS (NS_PER_S / 2)
#define MAX_REST_NS NS_PER_S
/* A short recording would have only a few costly rounds, so a rest is also at most this part of the
 * recording's age, down to a small factor. That adds some dozens of rounds, once. */
enum { RESTS_PER_AGE = 16, EARLY_REST_FACTOR = 5 };

/* Rounds that are usually this far apart get a note. */
#define COARSE_GAP_NS (50 * NS_PER_MS)

struct watched {
    uint32_t pid;
    uint64_t serial; /* tells it from another program with that pid */
    struct process_tasks *tasks;
};

struct tasks {
    struct sources *sources;
    struct remotes remotes;
    htab_t programs;
    unsigned short seed[3];
    int64_t start_ns, round_ns, due_ns;
    int64_t usual_cost_ns;

    /* Of the gaps before and after each round that found tasks: */
    bool had_tasks;
    double gaps_ns, squared_gaps;
    int64_t longest_gap_ns, noted_gap_ns;
};

static void free_watched(void *data)
{
    struct watched *watched = data;
    process_tasks_free(watched->tasks);
    free(watched);
}

struct tasks *tasks_new(struct sources *sources)
{
    struct tasks *tasks = xmalloc(sizeof *tasks);
    *tasks = (struct tasks){
        .sources = sources,
        .remotes = {.aggregator = sources->aggregator, .files = sources->files},
        .programs = id_table_new(free_watched),
        .start_ns = clock_ns(CLOCK_MONOTONIC),
        .round_ns = clock_ns(CLOCK_MONOTONIC),
    };
    return tasks;
}

void tasks_free(struct tasks *tasks)
{
    htab_delete(tasks->programs);
    vector_free(&tasks->remotes.record);
    free(tasks);
}

int64_t tasks_due_ns(const struct tasks *tasks)
{
    return tasks->due_ns;
}

static uint64_t serial_of(const struct process *process)
{
    return (uint64_t)process_account(process) << 32 | process->execs;
}

static int drop_if_ended(void **slot, void *data)
{
    struct tasks *tasks = data;
    const struct watched *watched = *slot;
    const struct process *process = tree_find(tasks->sources->tree, watched->pid);
    if (!process || process->has_ended || watched->serial != serial_of(process))
        htab_clear_slot(tasks->programs, slot);
    return 1;
}

static bool is_recorded(const struct process *process)
{
    const struct host *host = process->handles->host;
    return !process->has_ended && !process->is_left_out &&
           !(host && host->reader.ring.control->pause_clock < 0);
}

static struct process_tasks *tasks_of(struct tasks *tasks, const struct process *process)
{
    void **slot = htab_find_slot(tasks->programs, &process->pid, INSERT);
    if (!*slot) {
        struct watched watched = {
            process->pid, serial_of(process),
            process_tasks_new(&tasks->remotes, process->pid, process->program)};
        *slot = xmemdup(&watched, sizeof watched, sizeof watched);
    }
    return ((struct watched *)*slot)->tasks;
}

static int64_t rest_after(struct tasks *tasks, int64_t cost_ns, size_t task_count)
{
    /* One costly round, such as the first at a runtime, must not blind the recording for long. */
    int64_t counted_ns = MIN(cost_ns, 3 * tasks->usual_cost_ns + 100 * NS_PER_US);
    tasks->usual_cost_ns += (counted_ns - tasks->usual_cost_ns) / 4;
    int64_t age_ns = tasks->round_ns - tasks->start_ns;
    int64_t factor = LEAST_REST_FACTOR + (int64_t)(task_count / TASKS_PER_REST_FACTOR) +
                     age_ns / AGE_PER_REST_FACTOR_NS;
    int64_t rest_ns = MIN(tasks->usual_cost_ns * MIN(factor, MOST_REST_FACTOR), MAX_REST_NS);
    rest_ns = MIN(rest_ns, MAX(age_ns / RESTS_PER_AGE, tasks->usual_cost_ns * EARLY_REST_FACTOR));
    rest_ns = MAX(rest_ns, 2 * cost_ns);
    rest_ns = MAX(rest_ns, rate_current_ns(&tasks->sources->rate));
    /* The gaps are uneven, so as not to keep step with the program's own timers. */
    return (int64_t)((double)rest_ns * (0.5 + erand48(tasks->seed)));
}

static void count_gap(struct tasks *tasks, const struct task_look *look)
{
    if (tasks->had_tasks || look->task_count) {
        tasks->gaps_ns += (double)look->span_ns;
        tasks->squared_gaps += (double)look->span_ns * (double)look->span_ns;
        tasks->longest_gap_ns = MAX(tasks->longest_gap_ns, look->span_ns);
    }
    tasks->had_tasks = look->task_count;
}

void tasks_note_coarseness(struct tasks *tasks)
{
    /* This is the mean length of the gap in which a moment of the recording lies. */
    double usual_ns = tasks->squared_gaps / MAX(tasks->gaps_ns, 1);
    if (usual_ns < COARSE_GAP_NS || tasks->longest_gap_ns < 2 * tasks->noted_gap_ns)
        return;
    tasks->noted_gap_ns = tasks->longest_gap_ns;
    aggregator_add_note(tasks->remotes.aggregator,
                        "Tasks were looked at about every %.0f ms, with gaps of up to %.0f ms. A "
                        "single wait may be off by that much, or missing; sums of many are closer.",
                        usual_ns / NS_PER_MS, (double)tasks->longest_gap_ns / NS_PER_MS);
}

void tasks_sample(struct tasks *tasks)
{
    int64_t cost_ns = -clock_ns(CLOCK_THREAD_CPUTIME_ID), now_ns = clock_ns(CLOCK_MONOTONIC);
    struct task_look look = {.time_ns = tasks->round_ns, .span_ns = now_ns - tasks->round_ns};
    htab_traverse(tasks->programs, drop_if_ended, tasks);
    if (!aggregator_is_behind(tasks->remotes.aggregator)) {
        tasks->round_ns = now_ns;
        vector_each (process, &tasks->sources->tree->rows)
            if (is_recorded(*process))
                process_tasks_look(tasks_of(tasks, *process), &look);
        count_gap(tasks, &look);
    }
    cost_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) + look.helper_cpu_ns;
    tasks->due_ns = now_ns + rest_after(tasks, cost_ns, look.task_count);
}
