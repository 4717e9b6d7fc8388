#include "compare/harness/other_work.h"

#include "common/macros.h"
#include "compare/harness/between_cases.h"
#include "profile/filter.h"

#include <math.h>

#define LEAST_HARNESS_NS NS_PER_MS
#define LEAST_IF_IDLE_NS (5 * NS_PER_MS)

static const struct harness *const driven[] = {&jmh, &pyperf, &vitest_bench};

/* When one process ran cases. */
struct harness_run {
    uint32_t pid;

    const struct harness *harness; /* NULL if only the cases' labels tell of it */
    int64_t from_ns, to_ns, cpu_ns;
    double weighted_times; /* the sum of each sample's time by its value */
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
    struct harness_run key = {pid, harness, sample->time_ns, sample->time_ns, 0, 0};
    struct harness_run *run = run_at(runs, table_intern(runs, &key));
    run->from_ns = MIN(run->from_ns, sample->time_ns);
    run->to_ns = MAX(run->to_ns, sample->time_ns);
    run->cpu_ns += sample->value;
    run->weighted_times += (double)sample->time_ns * sample->value;
}

/* Unsampled time, which has no count, has no known moment either. */
static void add_busiest_process(struct table *runs, const struct profile *profile)
{
    struct table all = {.item_size = sizeof(struct harness_run), .key_size = sizeof(uint32_t)};
    samples_each (sample, first_metric(profile))
        if (sample->count)
            add_sample(&all, pid_of(profile, sample), NULL, sample);
    uint32_t busiest = 0;
    for (uint32_t i = 0; i < all.count; i++)
        busiest = run_at(&all, i)->cpu_ns > run_at(&all, busiest)->cpu_ns ? i : busiest;
    if (all.count)
        table_intern(runs, run_at(&all, busiest));
    table_clear(&all);
}

/* The processes that start a harness's workers and print their results, for all of their lives. */
static struct table list_drivers(const struct profile *profile, const struct harness *harness)
{
    struct table drivers = {.item_size = sizeof(struct harness_run), .key_size = sizeof(uint32_t)};
    bool *is_below = stacks_below_mark(profile, harness->driver_mark);
    samples_each (sample, first_metric(profile))
        if (is_below[sample->stack])
            add_sample(&drivers, pid_of(profile, sample), harness, sample);
    samples_each (sample, first_metric(profile))
        if (sample->count && !is_below[sample->stack] &&
            table_find(&drivers, &(uint32_t){pid_of(profile, sample)}))
            add_sample(&drivers, pid_of(profile, sample), harness, sample);
    free(is_below);
    return drivers;
}

/* Labels that go by time also fall on other work, so they count only where frames do not suffice:
 * if there are none, if the harness starts workers, and in a script, where an await loses them. */
static struct table list_runs(const struct profile *profile)
{
    struct table runs = {.item_size = sizeof(struct harness_run), .key_size = sizeof(uint32_t)};
    const struct harness **harnesses = harnesses_of_stacks(profile);
    /* pyperf's first process runs the script but no case, though it enters the workers' file. */
    struct table managers = list_drivers(profile, &pyperf);
    bool has_workers = false;
    samples_each (sample, first_metric(profile)) {
        const struct harness *harness = harnesses[sample->stack];
        if (harness && !table_find(&managers, &(uint32_t){pid_of(profile, sample)}))
            add_sample(&runs, pid_of(profile, sample), harness, sample);
        has_workers |= harness && harness->has_workers;
    }
    bool trusts_labels = !runs.count || has_workers;
    samples_each (sample, first_metric(profile)) {
        uint32_t pid = pid_of(profile, sample);
        if (harnesses[sample->stack] || !case_of(profile, sample) || table_find(&managers, &pid))
            continue;
        const struct harness_run *run = table_find(&runs, &pid);
        if (trusts_labels || (run && run->harness->file_mark))
            add_sample(&runs, pid, NULL, sample);
    }
    /* If this guess is wrong, the harness is left as other work, and fails the control run. */
    if (!runs.count)
        add_busiest_process(&runs, profile);
    table_clear(&managers);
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

static bool has_time_below(const struct profile *profile, const char *mark)
{
    bool *is_below = stacks_below_mark(profile, mark);
    bool has_time = memchr(is_below, true, profile->stacks.count);
    free(is_below);
    return has_time;
}

/* A driver's workers do nothing but run its cases. */
static bool is_told_by_frames(const struct profile *profile, const struct table *runs)
{
    bool is_told = false;
    for (uint32_t i = 0; i < runs->count; i++)
        is_told |= run_at(runs, i)->harness != NULL;
    for (size_t i = 0; i < COUNT_OF(driven) && !is_told; i++)
        is_told = has_time_below(profile, driven[i]->driver_mark);
    return is_told;
}

struct other_work other_work_of(const struct profile *profile)
{
    struct table runs = list_runs(profile);
    bool is_told = is_told_by_frames(profile, &runs);
    bool *is_between = stacks_between_cases(profile);
    bool *is_timeit = stacks_below_mark(profile, timeit.library_mark);
    struct other_work work = {0};
    samples_each (sample, first_metric(profile)) {
        uint32_t pid = pid_of(profile, sample);
        const struct harness_run *run = table_find(&runs, &pid);
        if (is_between[sample->stack] || !run || !holds(run, pid, sample->time_ns))
            work.beside_ns += sample->value;
        else if (!is_told && !is_timeit[sample->stack])
            work.mixed_ns += sample->value;
    }
    free(is_between);
    free(is_timeit);
    table_clear(&runs);
    return work;
}

struct moment {
    int64_t time_ns;
    bool is_between;
};

static int by_time(const void *a, const void *b)
{
    const struct moment *left = a, *right = b;
    return (left->time_ns > right->time_ns) - (left->time_ns < right->time_ns)
               ?: left->is_between - right->is_between;
}

/* How long a run took, without the work between its cases. */
static int64_t elapsed_in_cases(const struct profile *profile, const struct harness_run *run,
                                const bool *is_between)
{
    VECTOR(struct moment) moments = {0};
    samples_each (sample, first_metric(profile))
        if (sample->count && pid_of(profile, sample) == run->pid &&
            sample->time_ns >= run->from_ns && sample->time_ns <= run->to_ns)
            vector_push(&moments, (struct moment){sample->time_ns, is_between[sample->stack]});
    if (moments.count)
        qsort(moments.items, moments.count, sizeof *moments.items, by_time);
    int64_t ns = 0;
    for (size_t i = 1; i < moments.count; i++)
        if (!moments.items[i - 1].is_between)
            ns += moments.items[i].time_ns - moments.items[i - 1].time_ns;
    vector_free(&moments);
    return ns;
}

struct profile *other_work_profile(const struct profile *profile)
{
    struct profile *other = profile_filtered(profile, &FILTER_NONE, &(struct error){0});
    struct table runs = list_runs(other);
    bool *is_between = stacks_between_cases(other);
    double whole = fmax(metric_total(first_metric(other)), 1);
    double elapsed = profile_figure(other, FIGURE_ELAPSED, 0);
    double queued = elapsed - (profile_figure(other, FIGURE_UNQUEUED, 0) ?: elapsed);
    for (uint32_t run = 0; run < runs.count; run++) /* while the cases still have their samples */
        elapsed -= elapsed_in_cases(other, run_at(&runs, run), is_between);
    for (uint32_t i = 0; i < first_metric(other)->samples.count; i++) {
        struct sample *sample = table_at(&first_metric(other)->samples, i);
        uint32_t pid = pid_of(other, sample);
        /* What a harness's process has unsampled may be of any moment, and so of its cases. */
        bool is_held = !runs.count || (!sample->count && table_find(&runs, &pid));
        for (uint32_t run = 0; run < runs.count && !is_held; run++)
            is_held = holds(run_at(&runs, run), pid, sample->time_ns);
        if (is_held && !is_between[sample->stack])
            sample->value = sample->count = 0;
    }
    free(is_between);
    double cpu_ns = metric_total(first_metric(other));
    elapsed = fmax(elapsed, cpu_ns);
    other->figures.count = 0;
    vector_push(&other->figures, (struct figure){FIGURE_ELAPSED, 0, elapsed});
    vector_push(&other->figures,
                (struct figure){FIGURE_UNQUEUED, 0, fmax(elapsed - queued * cpu_ns / whole, 1)});
    table_clear(&runs);
    return other;
}

/* Go starts its harness in a package without cases too, and a script may only load one. */
static bool has_run_cases(const struct harness_run *run)
{
    bool may_be_idle = !run->harness || run->harness == &go_bench || run->harness->file_mark;
    return run->cpu_ns >= (may_be_idle ? LEAST_IF_IDLE_NS : LEAST_HARNESS_NS);
}

/* Output is noticed a little late, so a run's start would get the result of the one before. This is
 * the middle of its work, since a run may queue for a CPU after its result for longer than it ran.
 */
static int64_t middle_of(const struct profile *profile, const struct harness_run *run)
{
    return profile->start_unix_ns + llround(run->weighted_times / fmax(run->cpu_ns, 1));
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

/* A harness prints its last result after its own middle, and before the next one starts. Output
 * counts if it may have come between the two, however late a busy machine let wick look at it. */
static bool has_printed(const struct profile *profile, const struct harness_run *run,
                        const struct harness_run *next, struct timed_output output)
{
    size_t by_middle = 0, by_next = 0;
    vector_each (mark, output.marks) {
        if (mark->unix_ns <= middle_of(profile, run))
            by_middle = MIN(mark->size, output.size);
        if (!next ||
            mark->since_unix_ns - profile->start_unix_ns <= next->from_ns + profile->time_step_ns)
            by_next = MIN(mark->size, output.size);
    }
    const struct harness *only = run->harness->has_workers ? run->harness : NULL;
    return harness_count_results(only, output.bytes, by_next) >
           harness_count_results(only, output.bytes, by_middle);
}

static bool encloses(const struct harness_run *outer, const struct harness_run *inner)
{
    return outer->from_ns < inner->from_ns && outer->to_ns > inner->to_ns;
}

static const struct harness_run *next_run(const struct table *runs, const struct harness_run *run)
{
    const struct harness_run *next = NULL;
    for (uint32_t i = 0; i < runs->count; i++) {
        const struct harness_run *other = run_at(runs, i);
        if (other->from_ns > run->to_ns && has_run_cases(other) &&
            (!next || other->from_ns < next->from_ns))
            next = other;
    }
    return next;
}

static bool is_unread(const struct profile *profile, const struct table *runs,
                      const struct harness_run *run, struct timed_output output)
{
    for (uint32_t i = 0; i < runs->count; i++)
        if (encloses(run_at(runs, i), run))
            return false; /* a case has forked it */
    return !has_case_of_its_own(profile, run->pid) &&
           !has_printed(profile, run, next_run(runs, run), output);
}

/* Vitest's driver also runs plain tests. Its workers run benchmarks with tinybench. */
static bool has_driven_cases(const struct table *runs, const struct harness_run *driver)
{
    bool has_cases = driver->harness != &vitest_bench;
    for (uint32_t i = 0; i < runs->count; i++) {
        const struct harness_run *run = run_at(runs, i);
        has_cases |= run->harness == &tinybench && has_run_cases(run) &&
                     (run->pid == driver->pid || encloses(driver, run));
    }
    return has_cases;
}

static bool has_unread_driver(const struct profile *profile, const struct table *runs,
                              const struct harness *harness, struct timed_output output)
{
    struct table drivers = list_drivers(profile, harness);
    bool has_one = false;
    for (uint32_t i = 0; i < drivers.count && !has_one; i++) {
        const struct harness_run *driver = run_at(&drivers, i);
        has_one = has_driven_cases(runs, driver) &&
                  !has_printed(profile, driver, next_run(&drivers, driver), output);
    }
    table_clear(&drivers);
    return has_one;
}

static const struct harness *find_unread(const struct profile *profile, const struct table *runs,
                                         const struct harness_cases *cases,
                                         struct timed_output output)
{
    for (size_t i = 0; i < COUNT_OF(driven); i++)
        if (has_unread_driver(profile, runs, driven[i], output))
            return driven[i];
    for (uint32_t i = 0; i < runs->count; i++) {
        const struct harness_run *run = run_at(runs, i);
        if (run->harness && has_run_cases(run) &&
            !(cases->has_workers && (run->harness->has_workers || run->harness == &tinybench)) &&
            is_unread(profile, runs, run, output))
            return run->harness;
    }
    return NULL;
}

void other_work_add_unread(struct profile *profile, const struct harness_cases *cases,
                           struct timed_output output)
{
    struct table runs = list_runs(profile);
    const struct harness *harness = find_unread(profile, &runs, cases, output);
    table_clear(&runs);
    if (!harness)
        return;
    char *name = xasprintf("[another run of %s]", harness->name);
    vector_push(&profile->figures,
                (struct figure){FIGURE_UNTIMED_CASE, profile_add_string(profile, name), 1});
    free(name);
}
