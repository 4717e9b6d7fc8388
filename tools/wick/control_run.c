#include "control_run.h"

#include "common/macros.h"
#include "compare/harness/other_work.h"
#include "compare/per_patterns.h"
#include "compare/statistics.h"
#include "export/diff/control_wording.h"
#include "slowdown.h"
#include "util/text.h"

#include <math.h>
#include <sched.h>

/* timeit's count of loops goes in steps of up to 2.5, which a smaller factor might not move. */
#define FACTOR 3
#define GENTLE_FACTOR 1.6 /* for a command that fails at FACTOR, as one with a deadline may */
#define LEAST_REACH 0.4   /* of the time that was to be added, for a run to say anything */

#define LEAST_CPU_NS (10 * NS_PER_MS)
/* Below this, a spin is too large a step, and a tracer comes too late, for a run to say much. */
#define BRIEF_CPU_NS (30 * NS_PER_MS)
#define STARVED_WANTED_NS (50 * NS_PER_MS)
#define STARVED_FACTOR 4
#define LONGEST_INTERVAL_NS (4 * NS_PER_MS) /* the library spins only after a tick */
#define LEAST_SLEEP_NS (20 * NS_PER_MS)     /* samples may be this far apart in work that goes on */
#define SPARE_DURATION 8 /* a tracer's stops, and other work on the machine, take time too */
#define MOST_FOR_ONE_THREAD 0.85 /* of the CPU time, if threads are to count as sharing it */

#define TO_ADVICE "Work that is delayed past --to is not measured. Leave that option out."

enum { MOST_WEAK_RUNS = 3, MOST_PATTERNS = 3 };

static struct sampling_options cpu_sampling(const struct sampling_options *asked)
{
    struct sampling_options sampling = options_default().sampling;
    const struct option_group groups[] = {sampling_option_group(&sampling), {0}};
    struct error error;
    option_set(groups, "interval", "1ms", &error);
    if (asked->paused)
        option_set(groups, "paused", NULL, &error);
    if (asked->duration_ns) {
        option_set(groups, "duration", "1s", &error);
        sampling.duration_ns = asked->duration_ns;
    }
    return sampling;
}

struct control_run control_run_new(struct runner *runner, enum side side,
                                   const struct filter *filter)
{
    const struct sampling_options *asked = runner->sampling;
    bool is_alike = asked->events.chosen[0] == EVENT_CPU && asked->events.count <= 1 &&
                    asked->interval_ns <= LONGEST_INTERVAL_NS && !options_need_outside(asked);
    struct control_run run = {.runner = runner,
                              .side = side,
                              .filter = *filter,
                              .sampling = is_alike ? *asked : cpu_sampling(asked),
                              .uses_counted_runs = is_alike,
                              .control = control_new()};
    /* A slowdown moves work past --to, where it is not seen, so that is tested. It also moves work
     * past --from, which would make up for a timed part's loss. */
    run.filter.from_ns = -1;
    return run;
}

void control_run_free(struct control_run *run)
{
    control_free(&run->control);
}

/* A factor of 0 means a plain run. */
static void add_run(struct control_run *run, const struct profile *profile, double factor)
{
    struct error error;
    struct filter times = {.from_ns = -1, .to_ns = run->filter.to_ns};
    const struct filter *filter = run->has_cases ? &times : &run->filter;
    struct profile *kept = filter_is_set(filter) ? profile_filtered(profile, filter, &error) : NULL;
    if (!kept && filter->to_ns >= 0)
        kept = profile_new(); /* all that is judged has moved past it */
    if (factor)
        control_add_slowed(&run->control, kept ?: profile, factor);
    else
        control_add_plain(&run->control, kept ?: profile);
    profile_free(kept);
}

static double cpu_ns_of(const struct profile *profile)
{
    return fmax(metric_total(first_metric(profile)), 1);
}

static double busiest_thread_ns(const struct profile *profile)
{
    struct thread_time {
        uint64_t tid;
        double ns;
    };
    struct table threads = TABLE_MAP(struct thread_time, ns);
    double most = 0;
    samples_each (sample, first_metric(profile)) {
        struct thread_time key = {profile_origin(profile, sample->origin)->tid, 0};
        struct thread_time *thread = table_at(&threads, table_intern(&threads, &key));
        most = fmax(most, thread->ns += sample->value);
    }
    table_clear(&threads);
    return most;
}

/* Whether the command may have been at work at that time, and went on after it. A pause in its
 * samples shows that it slept only if it is longer than all the time that it queued for a CPU. */
static bool is_cut_at(const struct profile *profile, int64_t time_ns, double queued_ns)
{
    int64_t before_ns = 0, after_ns = INT64_MAX;
    samples_each (sample, first_metric(profile)) {
        if (sample->count && sample->time_ns < time_ns)
            before_ns = MAX(before_ns, sample->time_ns);
        else if (sample->count)
            after_ns = MIN(after_ns, sample->time_ns);
    }
    return after_ns < INT64_MAX && after_ns - before_ns < queued_ns + LEAST_SLEEP_NS;
}

static void add_plain_run(struct control_run *run, const struct profile *whole)
{
    run->has_cases = profile_has_cases(whole);
    struct profile *other_work = run->has_cases ? other_work_profile(whole) : NULL;
    const struct profile *profile = other_work ?: whole;
    double cpu_ns = cpu_ns_of(profile), elapsed_ns = profile_figure(profile, FIGURE_ELAPSED, 0);
    size_t index = run->control.plain_count;
    double queued_ns = elapsed_ns - (profile_figure(profile, FIGURE_UNQUEUED, 0) ?: elapsed_ns);
    run->wanted_ns[index] = cpu_ns + queued_ns;
    run->cut_runs += run->filter.to_ns >= 0 && is_cut_at(profile, run->filter.to_ns, queued_ns);
    run->is_shared_by_threads |= busiest_thread_ns(profile) < MOST_FOR_ONE_THREAD * cpu_ns;
    run->used_perf = strcmp(profile_string(profile, profile->engine), "perf") == 0;
    run->cpu_ns[index] = cpu_ns;
    add_run(run, profile, 0);
    profile_free(other_work);
}

void control_run_observe(struct control_run *run, const struct profile *profile)
{
    /* The rest of the room is for the plain runs that go between slowed ones. */
    if (run->uses_counted_runs && !run->control.slowed_count &&
        run->control.plain_count < MOST_PLAIN_RUNS - MOST_SLOWED_RUNS)
        add_plain_run(run, profile);
}

static double usual_cpu_ns(const struct control_run *run)
{
    return spread_of((struct series){run->cpu_ns, run->control.plain_count}).median;
}

/* On a busy machine a command that runs for a set time may get next to no CPU, and so seem brief.
 */
static bool is_starved(const struct control_run *run)
{
    double wanted_ns = spread_of((struct series){run->wanted_ns, run->control.plain_count}).least;
    return usual_cpu_ns(run) < BRIEF_CPU_NS &&
           wanted_ns > fmax(STARVED_WANTED_NS, STARVED_FACTOR * usual_cpu_ns(run));
}

static struct profile *run_command(struct control_run *run, double factor,
                                   struct slowdown_outcome *outcome, struct error *error)
{
    struct sampling_options sampling = run->sampling;
    sampling.duration_ns = fmin(sampling.duration_ns * factor * SPARE_DURATION, (double)MAX_TOTAL);
    struct slowdown_page *page = slowdown_begin(run->runner->folder, factor, error);
    if (!page)
        return NULL;
    int status = runner_start(run->runner,
                              (struct run_request){run->side, run->cpu, &sampling, page}, error);
    runner_await(run->runner);
    struct profile *profile = status == 0 ? runner_result(run->runner, run->side, error) : NULL;
    *outcome = slowdown_end(page, profile);
    return profile;
}

static int run_plain(struct control_run *run, struct error *error)
{
    struct slowdown_outcome outcome;
    struct profile *profile = run_command(run, 1, &outcome, error);
    if (!profile) {
        runner_show_output(run->runner, run->side);
        return fail(error, "the %s command failed, so there is no verdict: %s",
                    side_name(run->side), error->message);
    }
    add_plain_run(run, profile);
    profile_free(profile);
    return 0;
}

enum attempt { SLOWED, NOT_REACHED, FAILED };

static enum attempt run_slowed(struct control_run *run, double factor, struct error *error)
{
    struct slowdown_outcome outcome;
    struct profile *profile = run_command(run, factor, &outcome, error);
    if (!profile)
        return FAILED;
    bool is_reached = !outcome.has_missed && outcome.factor - 1 >= LEAST_REACH * (factor - 1);
    run->has_traced |= outcome.has_traced;
    struct profile *other_work = run->has_cases ? other_work_profile(profile) : NULL;
    if (is_reached)
        add_run(run, other_work ?: profile, outcome.factor);
    profile_free(other_work);
    profile_free(profile);
    return is_reached ? SLOWED : NOT_REACHED;
}

static enum attempt run_until_slowed(struct control_run *run, double *factor, struct error *error)
{
    for (int weak_runs = 0; weak_runs < MOST_WEAK_RUNS;) {
        enum attempt attempt = run_slowed(run, *factor, error);
        if (attempt == NOT_REACHED)
            weak_runs++;
        else if (attempt == SLOWED || *factor == GENTLE_FACTOR || run->runner->stop_signal)
            return attempt;
        else
            *factor = GENTLE_FACTOR;
    }
    return NOT_REACHED;
}

/* That is a result and no error, so that a regression is still reported, and kept runs carry it. */
static int refuse_untested(struct control_run *run, const char *reason)
{
    run->result = CONTROL_UNTESTED;
    run->result.is_of_head = run->side == HEAD;
    fail(&run->refusal, "%s\n%s\nIf the command's work is fixed, --totals leaves that run out.",
         words_of_control_failure(run->result).text, reason);
    return 0;
}

/* Whatever a slowed run would say: on a busy machine, luck decides how much work comes in time. */
static int refuse_cut(struct control_run *run)
{
    refuse_untested(run, "");
    fail(&run->refusal, "there is no verdict, because %s's command is still at work at --to.\n%s",
         side_name(run->side), TO_ADVICE);
    return 0;
}

static int refuse_failed(struct control_run *run, struct error *error)
{
    runner_show_output(run->runner, run->side);
    fail(error, "The %s command failed in the control run: %s", side_name(run->side),
         error->message);
    return run->runner->stop_signal ? -1 : refuse_untested(run, error->message);
}

static void put_advice(FILE *out, const struct control_run *run, const char *plain_output)
{
    if (run->filter.to_ns >= 0) {
        fputs(TO_ADVICE, out);
        return;
    }
    if (run->runner->rules.per) {
        fputs("The number that --per finds does not fall with the work that gets done.", out);
        return;
    }
    size_t size;
    char *slowed_output = run_output_bytes(run->runner->sides[run->side].log_path, &size);
    pattern_list patterns =
        per_patterns_find(plain_output, slowed_output, run->result.slowed, MOST_PATTERNS);
    if (!patterns.count)
        fputs("Give it a fixed amount of work. Or have it print how many operations it did, and "
              "find\nthat number with --per, as in --per 'done ([0-9]+)'.",
              out);
    else
        fprintf(out, "Give it a fixed amount of work, or judge it by operation%s:",
                patterns.count > 1 ? ", one case at a time" : "");
    vector_each (pattern, &patterns) {
        fprintf(out, "\n  --per '%s'", *pattern);
        free(*pattern);
    }
    vector_free(&patterns);
    free(slowed_output);
}

static void write_refusal(struct control_run *run, const char *function, const char *plain_output)
{
    FILE *out = fmemopen(run->refusal.message, sizeof run->refusal.message - 1, "w");
    if (!out)
        xmalloc_failed(BUFSIZ);
    fputs(words_of_control_failure(run->result).text, out);
    char *name = text_printable(function ?: "");
    if (*name)
        fprintf(out, " Less got done in %.*s.", (int)text_fit(name, 80), name);
    free(name);
    fputc('\n', out);
    put_advice(out, run, plain_output);
    fclose(out);
}

/* Threads that are slowed get in each other's way less, which can save much of their CPU time. On
 * one CPU they never run side by side, slowed or not. The automatic engine is left too: it drops
 * perf events, and their cost, from threads that switch often, after less work in a slowed run. */
static void keep_to_one_cpu(struct control_run *run)
{
    int cpu = sched_getcpu();
    run->cpu = MAX(cpu, 0);
    struct error error;
    if (run->used_perf && !run->has_traced)
        option_set((struct option_group[]){sampling_option_group(&run->sampling), {0}}, "engine",
                   "perf", &error);
}

static void forget_runs(struct control_run *run)
{
    control_free(&run->control);
    run->control = control_new();
}

/* Runs a plain one before each slowed one but the first, in case the machine's speed has changed.
 */
int control_run_conduct(struct control_run *run, int cpu, struct error *error)
{
    run->cpu = cpu;
    if (!run->control.plain_count && run_plain(run, error) < 0)
        return -1;
    if (2 * run->cut_runs > run->control.plain_count)
        return refuse_cut(run);
    if (is_starved(run) && !run->has_cases)
        return refuse_untested(
            run,
            "The machine is too busy for a control run of so brief a command. Make it run longer.");
    if (usual_cpu_ns(run) < LEAST_CPU_NS)
        return 0;
    if (cpu >= 0 && run->uses_counted_runs) { /* in which the other side took half of that CPU */
        forget_runs(run);
        if (run_plain(run, error) < 0)
            return -1;
    }
    double factor = FACTOR;
    bool has_started_over = false;
    for (bool is_first = true;; is_first = false) {
        size_t size;
        char *plain_output = run_output_bytes(run->runner->sides[run->side].log_path, &size);
        enum attempt attempt = run_until_slowed(run, &factor, error);
        struct control_finding finding = {0};
        if (attempt == SLOWED)
            finding = control_judge(&run->control);
        /* The counted runs paid for perf events where the slowed one paid for a tracer. */
        if (finding.has_doubts && !has_started_over &&
            (run->is_shared_by_threads || run->has_traced)) {
            has_started_over = true;
            if (run->is_shared_by_threads)
                keep_to_one_cpu(run);
            forget_runs(run);
            finding = (struct control_finding){0};
        }
        run->result = finding.result;
        run->result.is_of_head = run->side == HEAD;
        run->result.is_coarse =
            attempt == SLOWED && (run->has_traced || !run->used_perf || run->is_shared_by_threads);
        if (finding.result.timed)
            write_refusal(run, finding.function, plain_output);
        free(plain_output);
        if (attempt == NOT_REACHED && is_first && usual_cpu_ns(run) < BRIEF_CPU_NS)
            return 0;
        if (attempt == NOT_REACHED)
            return refuse_untested(run, "A control run reaches a static program only if it runs "
                                        "for 30 ms, and wick may trace it.");
        if (attempt == FAILED)
            return refuse_failed(run, error);
        if (finding.is_settled)
            return 0;
        if (run_plain(run, error) < 0)
            return -1;
    }
}
