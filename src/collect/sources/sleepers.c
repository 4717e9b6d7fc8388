#include "collect/sources/sleepers.h"

#include "collect/sources/ring/host.h"
#include "collect/sources/sleeping_threads.h"
#include "util/clock.h"

/* A round is followed by the rest that the budget asks for. A long one would blur a short
 * recording, so that is put off while this much CPU time lasts. */
#define SHORT_REST_NS (50 * NS_PER_MS)
#define MAX_CREDIT_NS NS_PER_S

struct sleepers {
    struct sources *sources;
    struct remotes remotes;
    htab_t programs;
    uint64_t round;
    int64_t round_ns, due_ns, credit_ns;
};

struct sleepers *sleepers_new(struct sources *sources)
{
    struct sleepers *sleepers = xmalloc(sizeof *sleepers);
    *sleepers = (struct sleepers){
        .sources = sources,
        .remotes = {.aggregator = sources->aggregator, .files = sources->files},
        .programs = id_table_new(sleeping_threads_free),
        .round_ns = clock_ns(CLOCK_MONOTONIC),
        .credit_ns = MAX_CREDIT_NS,
    };
    return sleepers;
}

void sleepers_free(struct sleepers *sleepers)
{
    htab_delete(sleepers->programs);
    vector_free(&sleepers->remotes.record);
    free(sleepers);
}

int64_t sleepers_due_ns(const struct sleepers *sleepers)
{
    return sleepers->due_ns;
}

static int flush_program(void **slot, void *unused)
{
    sleeping_threads_flush(*slot);
    return 1;
}

void sleepers_flush(struct sleepers *sleepers)
{
    htab_traverse_noresize(sleepers->programs, flush_program, NULL);
}

void sleepers_note_life(struct sleepers *sleepers, const struct process *process, uint32_t tid,
                        const struct thread_life_record *life)
{
    struct sleeping_threads *program = htab_find(sleepers->programs, &process->pid);
    if (program)
        sleeping_threads_note_life(program, tid, life);
}

static uint64_t serial_of(const struct process *process)
{
    return (uint64_t)process_account(process) << 32 | process->execs;
}

static bool needs_visit(const struct process *process)
{
    bool has_ring = process->state == PROCESS_HOST || process->state == PROCESS_GUEST;
    return !process->has_ended &&
           (!has_ring ||
            (!process->handles->host->reader.ring.control->walks_sleepers && !process->left_at_ns));
}

static int drop_if_ended(void **slot, void *data)
{
    struct sleepers *sleepers = data;
    const struct sleeping_threads *program = *slot;
    const struct process *process = tree_find(sleepers->sources->tree, program->pid);
    if (!process || !needs_visit(process) || program->serial != serial_of(process) ||
        strcmp(program->remote->program, process->program) != 0)
        htab_clear_slot(sleepers->programs, slot);
    return 1;
}

void sleepers_drop_ended(struct sleepers *sleepers)
{
    htab_traverse(sleepers->programs, drop_if_ended, sleepers);
}

static int64_t visit_process(struct sleepers *sleepers, const struct process *process,
                             int64_t since_ns)
{
    void **slot = htab_find_slot(sleepers->programs, &process->pid, INSERT);
    /* What came before an exec has been counted up to about now. */
    struct sleeping_threads *program = *slot =
        *slot
            ?: sleeping_threads_new(&sleepers->remotes, process,
                                    process->execs ? clock_ns(CLOCK_MONOTONIC) : since_ns);
    program->serial = serial_of(process);
    return sleeping_threads_visit(program, process, rate_current_ns(&sleepers->sources->rate));
}

static int64_t rest_after(struct sleepers *sleepers, int64_t cost_ns, int64_t elapsed_ns)
{
    const struct rate *rate = &sleepers->sources->rate;
    int ratio = rate->falls ? rate_level(rate->level).ratio : CHOSEN_INTERVAL_RATIO;
    sleepers->credit_ns = MIN(sleepers->credit_ns + elapsed_ns / ratio, MAX_CREDIT_NS) - cost_ns;
    int64_t rest_ns = cost_ns * ratio;
    if (sleepers->credit_ns > 0)
        rest_ns = MIN(rest_ns, MAX(2 * cost_ns, SHORT_REST_NS));
    rest_ns = MAX(rest_ns, rate_current_ns(rate));
    /* The gaps between rounds are uneven, so as not to keep step with the program's own timers. */
    return rest_ns * (int64_t)(768 + sleepers->round * 317 % 512) / 1024;
}

void sleepers_sample(struct sleepers *sleepers, const struct process *ignored)
{
    int64_t cost_ns = -clock_ns(CLOCK_THREAD_CPUTIME_ID), previous_ns = sleepers->round_ns;
    sleepers->round++;
    sleepers->round_ns = clock_ns(CLOCK_MONOTONIC);
    vector_each (process, &sleepers->sources->tree->rows)
        if (*process != ignored && needs_visit(*process))
            cost_ns += visit_process(sleepers, *process, previous_ns);
    cost_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID);
    rate_count_sample(&sleepers->sources->rate, 0);
    sleepers->due_ns =
        sleepers->round_ns + rest_after(sleepers, cost_ns, sleepers->round_ns - previous_ns);
}
