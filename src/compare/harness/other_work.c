#include "compare/harness/other_work.h"

#include "common/macros.h"
#include "profile/filter.h"

#include <math.h>

#define LEAST_HARNESS_NS NS_PER_MS
#define LEAST_IF_IDLE_NS (5 * NS_PER_MS)

/* When one process ran cases. */
struct harness_run {
    uint32_t pid;

    const struct harness *harness; /* NULL if only the cases' labels tell of it */
    int64_t from_ns, to_ns, cpu_ns;
};

static struct harness_run *run_at(const struct table *runs, uint32_t index)
{
    return table_at(runs, index);
}

static uint32_t pid_of(const struct profile *profile, const struct sample *sample)
{
    return profile_origin(profile, sample->origin)->pid;
}

static string_id case_of(const struct profile *profile, const struct sample *sample)
{
    return profile_label(profile, profile_origin(profile, sample->origin)->labels, CASE_LABEL);
}

static void add_sample(struct table *runs, uint32_t pid, const struct harness *harness,
                       const struct sample *sample)
{
    struct harness_run key = {pid, harness, sample->time_ns, sample->time_ns, 0};
    struct harness_run *run = run_at(runs, table_intern(runs, &key));
    run->from_ns = MIN(run->from_ns, sample->time_ns);
    run->to_ns = MAX(run->to_ns, sample->time_ns);
    run->cpu_ns += sample->value;
}

/* Labels that go by time also fall on other work, so they count only where frames do not suffice:
 * if there are none, if the harness starts workers, and in a script, where an await loses them. */
static struct table list_runs(const struct profile *profile)
{
    struct table runs = {.item_size = sizeof(struct harness_run), .key_size = sizeof(uint32_t)};
    const struct harness **harnesses = harnesses_of_stacks(profile);
    bool has_workers = false;
    samples_each (sample, first_metric(profile)) {
        const struct harness *harness = harnesses[sample->stack];
        if (harness)
            add_sample(&runs, pid_of(profile, sample), harness, sample);
        has_workers |= harness && harness->has_workers;
    }
    bool trusts_labels = !runs.count || has_workers;
    samples_each (sample, first_metric(profile)) {
        if (harnesses[sample->stack] || !case_of(profile, sample))
            continue;
        uint32_t pid = pid_of(profile, sample);
        const struct harness_run *run = table_find(&runs, &pid);
        if (trusts_labels || (run && run->harness->file_mark))
            add_sample(&runs, pid, NULL, sample);
    }
    free(harnesses);
    return runs;
}

/* Without a harness's frames, its warm-up cannot be told from other work. */
static bool holds(const struct harness_run *run, uint32_t pid, int64_t time_ns)
{
    bool is_whole_process = run->pid == pid && (!run->harness || run->harness->has_workers);
    return is_whole_process || (time_ns >= run->from_ns && time_ns <= run->to_ns);
}

bool profile_has_cases(const struct profile *profile)
{
    vector_each (figure, &profile->figures)
        if (figure->kind == FIGURE_CASE)
            return true;
    return false;
}

double other_work_ns(const struct profile *profile)
{
    struct table runs = list_runs(profile);
    double ns = 0;
    samples_each (sample, first_metric(profile)) {
        uint32_t pid = pid_of(profile, sample);
        const struct harness_run *run = table_find(&runs, &pid);
        if (runs.count && !(run && holds(run, pid, sample->time_ns)))
            ns += sample->value;
    }
    table_clear(&runs);
    return ns;
}

struct profile *other_work_profile(const struct profile *profile)
{
    struct profile *other = profile_filtered(profile, &FILTER_NONE, &(struct error){0});
    struct table runs = list_runs(other);
    double whole = fmax(metric_total(first_metric(other)), 1);
    for (uint32_t i = 0; i < first_metric(other)->samples.count; i++) {
        struct sample *sample = table_at(&first_metric(other)->samples, i);
        bool is_held = !runs.count;
        for (uint32_t run = 0; run < runs.count && !is_held; run++)
            is_held = holds(run_at(&runs, run), pid_of(other, sample), sample->time_ns);
        if (is_held)
            sample->value = sample->count = 0;
    }
    double elapsed = profile_figure(other, FIGURE_ELAPSED, 0);
    double queued = elapsed - (profile_figure(other, FIGURE_UNQUEUED, 0) ?: elapsed);
    double cpu_ns = metric_total(first_metric(other));
    for (uint32_t run = 0; run < runs.count; run++)
        elapsed -= run_at(&runs, run)->to_ns - run_at(&runs, run)->from_ns;
    elapsed = fmax(elapsed, cpu_ns);
    other->figures.count = 0;
    vector_push(&other->figures, (struct figure){FIGURE_ELAPSED, 0, elapsed});
    vector_push(&other->figures,
                (struct figure){FIGURE_UNQUEUED, 0, fmax(elapsed - queued * cpu_ns / whole, 1)});
    table_clear(&runs);
    return other;
}

static size_t count_results_by(int64_t unix_ns, struct timed_output output)
{
    size_t size = 0, count = 0;
    vector_each (mark, output.marks)
        size = mark->unix_ns <= unix_ns ? MIN(mark->size, output.size) : size;
    char *start = xmemdup(output.bytes, size, size + 1);
    struct harness_cases cases;
    harness_read(start, size, &cases);
    vector_each (item, &cases.list)
        count += 1 + item->repetitions;
    harness_cases_free(&cases);
    free(start);
    return count;
}

/* Go starts its harness in a package without cases too, and a script may only load one. */
static bool has_run_cases(const struct harness_run *run)
{
    bool may_be_idle = !run->harness || run->harness == &go_bench || run->harness->file_mark;
    return run->cpu_ns >= (may_be_idle ? LEAST_IF_IDLE_NS : LEAST_HARNESS_NS);
}

/* Output is noticed a little late, so the edges of a run would get its neighbour's. */
static int64_t middle_of(const struct profile *profile, const struct harness_run *run)
{
    return profile->start_unix_ns + (run->from_ns + run->to_ns) / 2;
}

/* Then its results were read, however late they were printed. */
static bool has_case_of_its_own(const struct profile *profile, uint32_t pid)
{
    enum { HERE = 1, ELSEWHERE = 2 };
    uint8_t *places = XCNEWVEC(uint8_t, profile->strings.strings.count);
    samples_each (sample, first_metric(profile))
        places[case_of(profile, sample)] |= pid_of(profile, sample) == pid ? HERE : ELSEWHERE;
    bool has_one = memchr(places + 1, HERE, profile->strings.strings.count - 1);
    free(places);
    return has_one;
}

/* A harness prints its last result after its own middle, and before that of the next. */
static bool is_unread(const struct profile *profile, const struct table *runs,
                      const struct harness_run *run, struct timed_output output)
{
    int64_t middle_ns = middle_of(profile, run), next_ns = INT64_MAX;
    for (uint32_t i = 0; i < runs->count; i++) {
        const struct harness_run *other = run_at(runs, i);
        if (other->from_ns < run->from_ns && other->to_ns > run->to_ns)
            return false; /* a case has forked it */
        if (other->from_ns > run->to_ns && has_run_cases(other))
            next_ns = MIN(next_ns, middle_of(profile, other));
    }
    return !has_case_of_its_own(profile, run->pid) &&
           count_results_by(next_ns, output) <= count_results_by(middle_ns, output);
}

void other_work_add_unread(struct profile *profile, const struct harness_cases *cases,
                           struct timed_output output)
{
    struct table runs = list_runs(profile);
    for (uint32_t i = 0; i < runs.count; i++) {
        const struct harness_run *run = run_at(&runs, i);
        /* Vitest's workers run tinybench. */
        if (!run->harness || !has_run_cases(run) ||
            (cases->has_workers && (run->harness->has_workers || run->harness == &tinybench)) ||
            !is_unread(profile, &runs, run, output))
            continue;
        char *name = xasprintf("[another run of %s]", run->harness->name);
        vector_push(&profile->figures,
                    (struct figure){FIGURE_UNTIMED_CASE, profile_add_string(profile, name), 1});
        free(name);
        break;
    }
    table_clear(&runs);
}
