#include "compare/control.h"

#include "common/macros.h"
#include "compare/statistics.h"

#include <math.h>

#define SMALLEST_PART 0.04   /* of the total */
#define SMALLEST_LOSS 0.12   /* of the total, to count when no one function explains it */
#define BELOW_EVERY_RUN 0.85 /* a part must fall to this share of its least in a plain run */
#define BEYOND_NOISE 0.5     /* a host that runs faster for a while leaves more of that least */
#define DEVIATIONS 2.5
#define BUSY_QUEUE 0.3 /* of the CPU time; from here on, luck decides what timed work gets */
#define LEAST_LENGTHENING 1.25 /* of the elapsed time, for a slowed run to have taken longer */

enum { CONFIRMING_RUNS = 3 };

/* A function's time with its callees', that of one line or call in it, or its own time alone. */
enum { ANY_LINE = 0, OWN_TIME = UINT32_MAX };

struct part {
    uint32_t name, line;
    uint32_t call_address; /* in place of the line, or 0 */

    bool is_native;
    uint32_t line_of_call;
    uint32_t depth;      /* the least at which it was seen */
    uint32_t last_stack; /* that was added to it, so that recursion counts once */
    double plain[MOST_PLAIN_RUNS], slowed[MOST_SLOWED_RUNS];
    /* The variances that come of sampling. The plain runs' are summed. */
    double variances, slowed_variances[MOST_SLOWED_RUNS];
};

enum { TOTAL = 0 }; /* the first part */

static struct part *part_at(const struct control *control, uint32_t id)
{
    return table_at(&control->parts, id);
}

struct control control_new(void)
{
    struct control control = {.parts = TABLE_MAP(struct part, is_native)};
    string_table_intern(&control.names, "", 0);
    table_intern(&control.parts, &(struct part){0});
    return control;
}

void control_free(struct control *control)
{
    string_table_free(&control->names);
    table_clear(&control->parts);
}

/* The values of one stack's samples, on their way into a run's column. */
struct addition {
    bool is_slowed;
    stack_id stack;
    double value, variance;
};

static void add_to_part(struct control *control, struct part key, struct addition addition)
{
    struct part *part = part_at(control, table_intern(&control->parts, &key));
    part->depth = MIN(part->depth, key.depth);
    if (part->last_stack == addition.stack + 1)
        return;
    part->last_stack = addition.stack + 1;
    if (addition.is_slowed) {
        part->slowed[control->slowed_count] += addition.value;
        part->slowed_variances[control->slowed_count] += addition.variance;
    } else {
        part->plain[control->plain_count] += addition.value;
        part->variances += addition.variance;
    }
}

/* In a macro, or without debug information, no line tells a warm-up from a timed loop. But only its
 * line joins the small calls of an unrolled loop. Returns that line, even in a run that lacks it.
 */
static uint32_t add_to_call(struct control *control, struct part key, const struct frame *frame,
                            struct addition addition)
{
    if (!frame->elf_address)
        return frame->line;
    key.call_address = frame->elf_address;
    add_to_part(control, key, addition);
    struct part *call = part_at(control, table_intern(&control->parts, &key));
    call->line_of_call = frame->line ?: call->line_of_call;
    return call->line_of_call;
}

static void add_stack(struct control *control, const struct profile *profile,
                      struct addition addition, const uint32_t *depths)
{
    add_to_part(control, (struct part){0}, addition);
    for (stack_id id = addition.stack; id; id = profile_stack(profile, id)->caller) {
        const struct function *function = profile_leaf(profile, id);
        if (function->kind == FUNCTION_MARKER)
            continue;
        const char *name = profile_string(profile, function->name);
        struct part key = {string_table_intern(&control->names, name, strlen(name)), ANY_LINE,
                           .is_native = function->kind == FUNCTION_NATIVE, .depth = depths[id]};
        add_to_part(control, key, addition);
        /* Within a function that calls nothing, which line a tick meets is up to the processor. */
        key.line = id == addition.stack
                       ? OWN_TIME
                       : add_to_call(control, key, profile_leaf_frame(profile, id), addition);
        add_to_part(control, key, addition);
    }
}

static double sampled_share(const struct profile *profile)
{
    double sampled = 0;
    samples_each (sample, first_metric(profile))
        sampled += sample->count ? sample->value : 0;
    return fmax(sampled, 1) / fmax(metric_total(first_metric(profile)), 1);
}

/* With --per, values are for one operation. */
static void add_run(struct control *control, const struct profile *profile, bool is_slowed)
{
    double operations = profile_figure(profile, FIGURE_OPERATIONS, 0) ?: 1;
    double elapsed = profile_figure(profile, FIGURE_ELAPSED, 0);
    double queued = elapsed - (profile_figure(profile, FIGURE_UNQUEUED, 0) ?: elapsed);
    if (is_slowed) {
        control->slowed_elapsed[control->slowed_count] = elapsed / operations;
        control->slowed_sampled[control->slowed_count] = sampled_share(profile);
    } else {
        control->plain_elapsed[control->plain_count] = elapsed / operations;
        control->plain_sampled[control->plain_count] = sampled_share(profile);
        control->queued[control->plain_count] =
            queued / fmax(metric_total(first_metric(profile)), 1);
    }
    struct addition *additions = XCNEWVEC(struct addition, profile->stacks.count);
    uint32_t *depths = XCNEWVEC(uint32_t, profile->stacks.count);
    samples_each (sample, first_metric(profile)) {
        /* Samples differ much in weight: kernel time comes in whole ticks of the scheduler. */
        double value = sample->value / operations;
        struct addition *sum = &additions[sample->stack];
        *sum =
            (struct addition){is_slowed, sample->stack, sum->value + value,
                              sum->variance + (sample->count ? value * value / sample->count : 0)};
    }
    for (uint32_t id = 0; id < control->parts.count; id++)
        part_at(control, id)->last_stack = 0;
    for (stack_id id = 0; id < profile->stacks.count; id++) {
        depths[id] = id ? depths[profile_stack(profile, id)->caller] + 1 : 0;
        if (additions[id].value)
            add_stack(control, profile, additions[id], depths);
    }
    free(additions);
    free(depths);
}

void control_add_plain(struct control *control, const struct profile *profile)
{
    if (control->plain_count == MOST_PLAIN_RUNS)
        return;
    add_run(control, profile, false);
    control->plain_count++;
}

void control_add_slowed(struct control *control, const struct profile *profile, double factor)
{
    if (control->slowed_count == MOST_SLOWED_RUNS)
        return;
    add_run(control, profile, true);
    control->factors[control->slowed_count++] = factor;
}

static struct spread plain_spread(const struct control *control, const struct part *part)
{
    return spread_of((struct series){part->plain, control->plain_count});
}

/* The most by which one function's own time rose above that of every plain run. */
static double largest_gain(const struct control *control, size_t run)
{
    double gain = 0;
    for (uint32_t id = 0; id < control->parts.count; id++) {
        const struct part *part = part_at(control, id);
        if (part->line == OWN_TIME)
            gain = fmax(gain, part->slowed[run] - plain_spread(control, part).most);
    }
    return gain;
}

static double usual_queue(const struct control *control)
{
    return spread_of((struct series){control->queued, control->plain_count}).median;
}

static bool is_busy(const struct control *control)
{
    return usual_queue(control) > BUSY_QUEUE;
}

/* A busy machine leaves timed work a smaller share than it would have had. */
static double smallest_part(const struct control *control)
{
    return SMALLEST_PART / fmin(1 + usual_queue(control), 3);
}

/* Work for a set time keeps its CPU time if a busy machine calms down, but it never takes longer.
 */
static bool may_have_been_lucky(const struct control *control, size_t run)
{
    struct series elapsed = {control->plain_elapsed, control->plain_count};
    return is_busy(control) &&
           control->slowed_elapsed[run] < LEAST_LENGTHENING * spread_of(elapsed).median;
}

/* Frequent spins take ticks away from the work between them. That time is still in the total, and
 * has not been lost by any one function. */
static double sampling_shortfall(const struct control *control, size_t run)
{
    struct series plain = {control->plain_sampled, control->plain_count};
    return fmax(spread_of(plain).median / control->slowed_sampled[run], 1);
}

/* What one slowed run says of a part. One that has fallen seems to run for a set time. */
enum evidence { HELD, DOUBTFUL, FALLEN };

static enum evidence evidence_of(const struct control *control, uint32_t id, size_t run)
{
    const struct part *part = part_at(control, id), *total = part_at(control, TOTAL);
    struct spread plain = plain_spread(control, part);
    double whole = plain_spread(control, total).median;
    double value = part->slowed[run] * (id == TOTAL ? 1 : sampling_shortfall(control, run));
    double loss = plain.median - value;
    /* Fixed work keeps all of its time, and timed work one part in the factor. */
    bool is_nearer_to_timed = value < plain.median * (1 + 1 / fmin(control->factors[run], 3)) / 2;
    if (id == TOTAL) {
        bool has_lost_a_part =
            loss > SMALLEST_LOSS * whole && plain.least - value > plain.most - plain.least;
        if (has_lost_a_part || (is_nearer_to_timed && (value < plain.least || is_busy(control))))
            return FALLEN;
        return is_nearer_to_timed || may_have_been_lucky(control, run) ? DOUBTFUL : HELD;
    }
    double variance = fmax(part->variances / control->plain_count, part->slowed_variances[run]);
    if (!is_nearer_to_timed || plain.median < smallest_part(control) * whole ||
        loss < DEVIATIONS * sqrt(variance))
        return HELD;
    /* A JIT compiler may inline at another moment, which only moves time to another function. */
    if (!part->is_native && whole - total->slowed[run] <= loss / 2 &&
        largest_gain(control, run) >= loss / 2)
        return HELD;
    return value > BELOW_EVERY_RUN * plain.least ? DOUBTFUL : FALLEN;
}

static size_t count_runs(const struct control *control, uint32_t id, enum evidence least)
{
    size_t count = 0;
    for (size_t run = 0; run < control->slowed_count; run++)
        count += evidence_of(control, id, run) >= least;
    return count;
}

/* A fall may be chance, so it has to come in two runs and fail to in two at most. A doubt has to
 * come in three, and fail to in one at most. */
static bool is_suspect(const struct control *control, uint32_t id)
{
    size_t runs = control->slowed_count, falls = count_runs(control, id, FALLEN),
           doubts = count_runs(control, id, DOUBTFUL);
    return (falls >= 2 && falls + 2 >= runs) || (doubts >= CONFIRMING_RUNS && doubts + 1 >= runs);
}

/* Only a deep fall is believed early. A lesser one has to last through all the runs. */
static bool is_timed(const struct control *control, uint32_t id)
{
    if (!is_suspect(control, id))
        return false;
    const struct part *part = part_at(control, id);
    size_t deep_falls = 0;
    for (size_t run = 0; run < control->slowed_count; run++)
        deep_falls += part->slowed[run] < BEYOND_NOISE * plain_spread(control, part).least;
    return deep_falls >= 2 || control->slowed_count == MOST_SLOWED_RUNS;
}

static double loss_of(const struct control *control, const struct part *part)
{
    return plain_spread(control, part).median -
           spread_of((struct series){part->slowed, control->slowed_count}).median;
}

/* Of the functions that explain most of the largest loss, the innermost says the most. */
static const char *name_timed_function(const struct control *control, double largest_loss)
{
    const struct part *best = NULL;
    for (uint32_t id = TOTAL + 1; id < control->parts.count; id++) {
        const struct part *part = part_at(control, id);
        if ((!best || part->depth > best->depth) && loss_of(control, part) > 0.8 * largest_loss &&
            is_timed(control, id))
            best = part;
    }
    return best ? control->names.strings.items[best->name] : NULL;
}

/* One run that leaves no doubt is enough, or two on a busy machine. */
struct control_finding control_judge(const struct control *control)
{
    bool has_doubts = false, has_suspect = false, has_timed_part = false;
    double largest_loss = 0;
    for (uint32_t id = 0; id < control->parts.count; id++) {
        has_doubts |= count_runs(control, id, FALLEN) ||
                      count_runs(control, id, DOUBTFUL) == control->slowed_count;
        has_suspect |= is_suspect(control, id);
        if (is_timed(control, id)) {
            has_timed_part = true;
            largest_loss = fmax(largest_loss, loss_of(control, part_at(control, id)));
        }
    }
    size_t needed_runs = has_suspect        ? MOST_SLOWED_RUNS
                         : has_doubts       ? CONFIRMING_RUNS
                         : is_busy(control) ? 2
                                            : 1;
    const struct part *total = part_at(control, TOTAL);
    double whole = plain_spread(control, total).median;
    double slowed = spread_of((struct series){control->factors, control->slowed_count}).median;
    struct control_finding finding = {
        .is_settled = has_timed_part || control->slowed_count >= needed_runs,
        .has_doubts = has_doubts,
        .result = {slowed,
                   .seen = whole ? slowed * (1 - loss_of(control, total) / whole) : slowed}};
    if (has_timed_part) {
        double share = fmin(largest_loss / whole / (1 - 1 / fmax(slowed, 1.1)), 1);
        /* If the elapsed time has stayed put, the whole command is timed, whatever it has lost. */
        bool is_whole = may_have_been_lucky(control, control->slowed_count - 1) || !(share > 0);
        finding.result.timed = is_whole ? 1 : share;
        finding.function = name_timed_function(control, largest_loss);
    }
    return finding;
}

void control_result_store(struct control_result result, const char *filter, struct profile *profile)
{
    string_id name = profile_add_string(profile, filter);
    const struct figure figures[] = {{FIGURE_CONTROL_SLOWED, name, result.slowed},
                                     {FIGURE_CONTROL_SEEN, name, result.seen},
                                     {FIGURE_CONTROL_TIMED, name, result.timed},
                                     {FIGURE_CONTROL_COARSE, name, result.is_coarse}};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        if (figures[i].value > 0)
            vector_push(&profile->figures, figures[i]);
}

struct control_result control_result_take(struct profile *profile, const char **filter)
{
    struct control_result result = {0};
    size_t kept = 0;
    vector_each (figure, &profile->figures) {
        double *field = figure->kind == FIGURE_CONTROL_SLOWED  ? &result.slowed
                        : figure->kind == FIGURE_CONTROL_SEEN  ? &result.seen
                        : figure->kind == FIGURE_CONTROL_TIMED ? &result.timed
                                                               : NULL;
        if (field) {
            *field = figure->value;
            *filter = profile_string(profile, figure->name);
        } else if (figure->kind == FIGURE_CONTROL_COARSE) {
            result.is_coarse = true;
        } else {
            profile->figures.items[kept++] = *figure;
        }
    }
    profile->figures.count = kept;
    return result;
}
