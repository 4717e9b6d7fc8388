#include "compare/matched.h"

#include "common/macros.h"
#include "compare/stable_names.h"
#include "profile/known_values.h"
#include "util/rounding.h"

enum { PARTS_OF_A_COUNT = 1000 }; /* so that the average of bare counts need not be whole */

struct matcher {
    struct profile *to;
    const struct profile *pool;
    struct stable_names names;
    function_id *models; /* by stable name: the pool's function that describes it */
    function_id *functions[SIDES];
    stack_id *stacks[SIDES];
    int64_t scale;
};

static string_id copy_string(const struct matcher *matcher, string_id id)
{
    return profile_add_string(matcher->to, profile_string(matcher->pool, id));
}

static bool is_better_model(const double *weight, const double *other)
{
    return weight[HEAD] != other[HEAD] ? weight[HEAD] > other[HEAD] : weight[BASE] >= other[BASE];
}

static function_id copy_function(const struct matcher *matcher, uint32_t name)
{
    struct function function = *profile_function(matcher->pool, matcher->models[name]);
    const struct module *module = profile_module(matcher->pool, function.module);
    struct module copy = {.path = copy_string(matcher, module->path)};
    copy.build_id = copy_string(matcher, module->build_id);
    function.module = profile_add_module(matcher->to, copy);
    function.name = profile_add_string(matcher->to, matcher->names.texts.strings.items[name]);
    function.full_name = copy_string(matcher, function.full_name);
    function.file = copy_string(matcher, function.file);
    return profile_add_function(matcher->to, function);
}

static void match_functions(struct matcher *matcher)
{
    const struct stable_names *names = &matcher->names;
    for (enum side side = BASE; side < SIDES; side++) {
        for (function_id id = 0; id < matcher->pool->functions.count; id++) {
            function_id *model = &matcher->models[names->of_function[side][id]];
            if (is_better_model(names->weight[id], names->weight[*model]))
                *model = id;
        }
    }
    for (enum side side = BASE; side < SIDES; side++)
        for (function_id id = 0; id < matcher->pool->functions.count; id++)
            matcher->functions[side][id] = copy_function(matcher, names->of_function[side][id]);
}

static const char *file_name(const struct profile *profile, function_id function)
{
    return lbasename(profile_string(profile, profile_function(profile, function)->file));
}

static frame_id match_frame(const struct matcher *matcher, enum side side, stack_id stack)
{
    const struct profile *pool = matcher->pool;
    const string_id *program = matcher->names.program;
    string_id name = profile_leaf(pool, stack)->name;
    if (!profile_stack(pool, stack)->caller && name &&
        (name == program[BASE] || name == program[HEAD]))
        return profile_add_named_frame(matcher->to, profile_string(pool, program[HEAD]),
                                       FUNCTION_NATIVE);

    struct frame frame = *profile_leaf_frame(pool, stack);
    function_id function = matcher->functions[side][frame.function];
    if (strcmp(file_name(pool, frame.function), file_name(matcher->to, function)) != 0)
        frame.line = 0;
    frame.function = function;
    frame.elf_address = 0; /* the builds differ */
    return profile_add_frame(matcher->to, frame);
}

static origin_id match_origin(const struct matcher *matcher, origin_id id, enum side side)
{
    struct profile *to = matcher->to;
    const struct origin *origin = profile_origin(matcher->pool, id);
    const string_id *program = matcher->names.program;
    string_id side_key = profile_add_string(to, SIDE_LABEL);
    struct origin copy = {
        .labels = profile_add_label(to, 0, side_key, profile_add_string(to, side_name(side)))};
    copy.program =
        copy_string(matcher, origin->program == program[BASE] ? program[HEAD] : origin->program);
    copy.thread_name = copy_string(matcher, origin->thread_name == program[BASE]
                                                ? program[HEAD] /* a thread's default name */
                                                : origin->thread_name);
    for (labels_id rest = origin->labels; rest; rest = profile_labels(matcher->pool, rest)->rest) {
        const struct labels *label = profile_labels(matcher->pool, rest);
        string_id key = copy_string(matcher, label->key);
        if (key != side_key)
            copy.labels =
                profile_add_label(to, copy.labels, key, copy_string(matcher, label->value));
    }
    return profile_add_origin(to, copy);
}

static void average_samples_from(struct profile *profile, uint32_t first, size_t run_count)
{
    size_t count = first_metric(profile)->samples.count - first;
    struct sample *samples = table_at(&first_metric(profile)->samples, first);
    int64_t *values = XNEWVEC(int64_t, count);
    uint32_t *groups = XNEWVEC(uint32_t, count);
    for (size_t i = 0; i < count; i++) {
        values[i] = samples[i].value;
        groups[i] = profile_leaf_frame(profile, samples[i].stack)->function;
    }
    round_together(values, groups, count, run_count);
    for (size_t i = 0; i < count; i++) {
        samples[i].value = values[i];
        samples[i].count = howmany(samples[i].count, (int64_t)run_count);
    }
    free(values);
    free(groups);
}

static void add_side(struct matched *matched, const struct matcher *matcher, enum side side)
{
    const struct profile *pool = matcher->pool;
    uint32_t first = first_metric(matched->profile)->samples.count;
    origin_id *origins = XCNEWVEC(origin_id, pool->origins.count);
    samples_each (pooled, first_metric(pool)) {
        if (side_of_pooled(pooled) != side)
            continue;
        if (!origins[pooled->origin])
            origins[pooled->origin] = match_origin(matcher, pooled->origin, side);
        struct sample sample = {matcher->stacks[side][pooled->stack], origins[pooled->origin], 0,
                                pooled->value * matcher->scale, pooled->count};
        profile_add_sample(matched->profile, first_metric(matched->profile), sample);
        function_id leaf = profile_leaf_frame(matched->profile, sample.stack)->function;
        labels_id labels = profile_origin(matched->profile, sample.origin)->labels;
        string_id case_name = profile_label(matched->profile, labels, CASE_LABEL);
        vector_push(
            &matched->measurements,
            (struct measurement){leaf, case_name, side, run_of_pooled(pooled), sample.value});
    }
    free(origins);
    average_samples_from(matched->profile, first, matched->run_count[side]);
}

static double sample_weight_of(const struct profile *pool)
{
    double value = 0, count = 0;
    samples_each (sample, first_metric(pool)) {
        value += sample->count ? sample->value : 0;
        count += sample->count;
    }
    bool is_exact = known_value_of(pool, first_metric(pool))->is_exhaustive;
    return count && !is_exact ? value / count : first_metric(pool)->interval;
}

static void describe(const struct matcher *matcher, const struct runs *runs)
{
    struct profile *to = matcher->to;
    const struct profile *pool = matcher->pool;
    char *command = concat(runs->title[BASE], " → ", runs->title[HEAD], NULL);
    to->command = profile_add_string(to, command);
    free(command);
    first_metric(to)->name = copy_string(matcher, first_metric(pool)->name);
    to->engine = copy_string(matcher, pool->engine);
    first_metric(to)->unit = first_metric(pool)->unit;
    first_metric(to)->interval = first_metric(pool)->interval * matcher->scale;
    if (run_figures_have_cases(runs->figures))
        profile_add_note(to, "The harness runs each case for a set time, so its samples are scaled "
                             "to the number of operations in base's first run.");
    else if (runs->figures->operations.items[0])
        profile_add_note(to, "Each run is scaled to %.0f operations, as base's first had.",
                         runs->figures->operations.items[0]);
    vector_each (note, &pool->notes)
        profile_add_interned_note(to, copy_string(matcher, *note));
}

/* A JIT inlines differently from run to run, so its functions always stand alone. */
static bool is_inlined_native(const struct profile *pool, stack_id id)
{
    return profile_leaf_frame(pool, id)->flags & FRAME_INLINED &&
           profile_leaf(pool, id)->kind == FUNCTION_NATIVE && profile_stack(pool, id)->caller;
}

bool matched_can_fold_inlined(const struct runs *runs)
{
    for (stack_id id = 1; id < runs->pool->stacks.count; id++)
        if (is_inlined_native(runs->pool, id))
            return true;
    return false;
}

static void match_stacks(struct matcher *matcher, enum side side, bool folds_inlined)
{
    const struct profile *pool = matcher->pool;
    stack_id *stacks = matcher->stacks[side];
    for (stack_id id = 1; id < pool->stacks.count; id++) {
        stack_id caller = stacks[profile_stack(pool, id)->caller];
        stacks[id] = folds_inlined && is_inlined_native(pool, id)
                         ? caller
                         : profile_add_stack(matcher->to, caller, match_frame(matcher, side, id));
    }
}

struct matched matched_of(const struct runs *runs, bool folds_inlined)
{
    const struct profile *pool = runs->pool;
    bool can_scale = MAX(runs->total, first_metric(pool)->interval) * PARTS_OF_A_COUNT <= MAX_TOTAL;
    struct matcher matcher = {
        .to = profile_new(),
        .pool = pool,
        .names = stable_names_of(pool),
        .scale = first_metric(pool)->unit == UNIT_SAMPLES && can_scale ? PARTS_OF_A_COUNT : 1,
    };
    matcher.models = XCNEWVEC(function_id, matcher.names.texts.strings.count);
    describe(&matcher, runs);
    for (enum side side = BASE; side < SIDES; side++) {
        matcher.functions[side] = XNEWVEC(function_id, pool->functions.count);
        matcher.stacks[side] = XCNEWVEC(stack_id, pool->stacks.count);
    }
    match_functions(&matcher);
    for (enum side side = BASE; side < SIDES; side++)
        match_stacks(&matcher, side, folds_inlined);
    if (folds_inlined)
        profile_add_note(matcher.to, "Inlined functions count as part of their callers.");

    struct matched matched = {.profile = matcher.to,
                              .run_count = {runs->count[BASE], runs->count[HEAD]},
                              .sample_weight = sample_weight_of(pool) * matcher.scale};
    add_side(&matched, &matcher, BASE);
    matched.base_sample_count = first_metric(matched.profile)->samples.count;
    add_side(&matched, &matcher, HEAD);
    stable_names_free(&matcher.names);
    free(matcher.models);
    for (enum side side = BASE; side < SIDES; side++) {
        free(matcher.functions[side]);
        free(matcher.stacks[side]);
    }
    return matched;
}

void matched_free(struct matched *matched)
{
    profile_free(matched->profile);
    vector_free(&matched->measurements);
}

struct profile matched_side(const struct matched *matched, enum side side)
{
    struct profile view = *matched->profile;
    uint32_t first = side == BASE ? 0 : matched->base_sample_count;
    first_metric(&view)->samples.items = table_at(&first_metric(&view)->samples, first);
    first_metric(&view)->samples.count =
        side == BASE ? matched->base_sample_count : first_metric(&view)->samples.count - first;
    return view;
}

bool matched_has_both_sides(const struct profile *profile)
{
    bool has[SIDES] = {0};
    for (labels_id id = 1; id < profile->labels.count; id++) {
        const struct labels *label = profile_labels(profile, id);
        for (enum side side = BASE; side < SIDES; side++)
            has[side] |= strcmp(profile_string(profile, label->key), SIDE_LABEL) == 0 &&
                         strcmp(profile_string(profile, label->value), side_name(side)) == 0;
    }
    return has[BASE] && has[HEAD] && !profile->duration_ns;
}
