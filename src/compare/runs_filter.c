#include "compare/runs_filter.h"

#include "compare/stable_names.h"
#include "profile/copier.h"
#include "profile/known_values.h"
#include "profile/moved_lines.h"
#include "util/text.h"

#include <ctype.h>

/* Adds one side's samples to a profile, or to a new one if that is NULL. */
static struct profile *add_side(struct profile *to, const struct profile *from, enum side side,
                                const uint32_t *start_lines)
{
    struct copier copier = copier_new(to ?: profile_new(), from);
    copier.start_lines = start_lines;
    if (!to)
        copier_add_description(&copier);
    samples_each (sample, first_metric(from))
        if (side_of_pooled(sample) == side)
            copier_add_sample(&copier, first_metric(copier.to), *sample);
    copier_free(&copier);
    return copier.to;
}

static bool has_identifying_lines(const struct profile *pool)
{
    for (function_id id = 1; id < pool->functions.count; id++)
        if (profile_function(pool, id)->identifying_line)
            return true;
    return false;
}

/* Returns NULL if no function has moved. */
static struct profile *with_lines_of_head(const struct profile *pool)
{
    if (!has_identifying_lines(pool))
        return NULL;
    struct profile *base = add_side(NULL, pool, BASE, NULL);
    struct profile *head = add_side(NULL, pool, HEAD, NULL);
    uint32_t *lines = moved_lines(head, base, SAME_WORK);
    struct profile *both = lines ? add_side(head, base, BASE, lines) : NULL;
    profile_free(base);
    profile_free(lines ? NULL : head);
    free(lines);
    return both;
}

struct naming {
    const struct profile *pool;
    struct stable_names names;
    enum side side;
};

static const char *shown_name(const struct naming *naming, enum side side, function_id id)
{
    return naming->names.texts.strings.items[naming->names.of_function[side][id]];
}

/* A function's plain name still stands for it if a verdict has only added to that. */
static bool goes_by(const struct naming *naming, function_id id, const char *name)
{
    const char *plain = profile_string(naming->pool, profile_function(naming->pool, id)->name);
    const char *shown = shown_name(naming, naming->side, id), *part = strstr(shown, name);
    return strcmp(shown, name) == 0 ||
           (strcmp(plain, name) == 0 && part && !isdigit((unsigned char)part[strlen(name)]));
}

static bool choose_by_shown_name(const void *context, const char *pattern, bool *chosen)
{
    const struct naming *naming = context;
    bool is_shown = false;
    for (function_id id = 1; id < naming->pool->functions.count; id++)
        for (enum side side = BASE; side < SIDES; side++)
            is_shown |= naming->names.weight[id][side] &&
                        strcmp(shown_name(naming, side, id), pattern) == 0;
    for (function_id id = 1; is_shown && id < naming->pool->functions.count; id++)
        chosen[id] |= goes_by(naming, id, pattern);
    return is_shown;
}

static bool names_functions(const struct filter *filter)
{
    return filter->functions.count || filter->excluded.count || filter->focused.count ||
           filter->hidden.count;
}

static struct filter with_naming(const struct filter *filter, const struct naming *naming)
{
    struct filter named = *filter;
    named.aliases = (struct function_aliases){choose_by_shown_name, naming};
    return named;
}

/* Where lambdas were renumbered, one of the pool's functions has another name on each side. */
static struct profile *filter_by_side(const struct profile *pool, const struct filter *filter,
                                      struct error *error)
{
    struct naming naming = {pool, stable_names_of(pool), HEAD};
    struct filter named = with_naming(filter, &naming);
    struct profile *kept = profile_filtered(pool, &named, error);
    if (kept && memcmp(naming.names.of_function[BASE], naming.names.of_function[HEAD],
                       pool->functions.count * sizeof **naming.names.of_function) != 0) {
        naming.side = BASE;
        struct profile *as_head = kept, *as_base = profile_filtered(pool, &named, error);
        kept = as_base ? add_side(add_side(NULL, as_base, BASE, NULL), as_head, HEAD, NULL) : NULL;
        profile_free(as_base);
        profile_free(as_head);
    }
    stable_names_free(&naming.names);
    return kept;
}

static struct profile *pool_filtered(const struct profile *pool, const struct filter *filter,
                                     struct error *error)
{
    struct profile *moved = with_lines_of_head(pool);
    struct profile *kept = names_functions(filter) ? filter_by_side(moved ?: pool, filter, error)
                                                   : profile_filtered(moved ?: pool, filter, error);
    profile_free(moved);
    return kept;
}

static int check_cases(const struct runs *runs, struct error *error)
{
    bool is_any_shared = !run_figures_have_cases(runs->figures);
    for (uint32_t name = 1; name < runs->figures->names.strings.count; name++) {
        is_any_shared |= runs_share_case(runs, name);
        /* Some harnesses report a failure as they do a skip. */
        if (runs_all_have(runs, FIGURE_CASE, name, BASE) &&
            runs_all_have(runs, FIGURE_SKIPPED_CASE, name, HEAD)) {
            char *text = text_printable(runs->figures->names.strings.items[name]);
            fail(error, "the case %s ran in base, but failed or skipped itself in head", text);
            free(text);
            return -1;
        }
    }
    return is_any_shared ? 0 : fail(error, "no case of the harness is in every run of both sides");
}

static int check_every_run_remains(const struct runs *runs, struct error *error)
{
    bool remains[SIDES][MAX_RUNS] = {0};
    /* A run need not have any occurrence of such a metric, such as a wait. */
    if (known_value_of(runs->pool, first_metric(runs->pool))->is_exhaustive)
        return 0;
    samples_each (sample, first_metric(runs->pool)) {
        remains[side_of_pooled(sample)][run_of_pooled(sample)] |= sample->value > 0;
    }
    for (enum side side = BASE; side < SIDES; side++)
        for (size_t run = 0; run < runs->count[side]; run++)
            if (!remains[side][run])
                return fail(error, "no samples match the filters in run %zu of %s", run + 1,
                            side_name(side));
    return 0;
}

int runs_filter(const struct runs *runs, const struct filter *filter, struct runs *kept,
                struct error *error)
{
    *kept = (struct runs){.pool = pool_filtered(runs->pool, filter, error),
                          .figures = runs->figures,
                          .control = runs->control,
                          .has_foreign_control = runs->has_foreign_control,
                          .is_copy = true};
    if (!kept->pool)
        return -1;
    kept->total = metric_total(first_metric(kept->pool));
    for (enum side side = BASE; side < SIDES; side++) {
        kept->is_controlled[side] = runs->is_controlled[side];
        kept->count[side] = runs->count[side];
        kept->title[side] = xstrdup(runs->title[side]);
    }
    if (check_cases(kept, error) == 0 && check_every_run_remains(kept, error) == 0)
        return 0;
    runs_free(kept);
    return -1;
}

void runs_list_unmatched(const struct runs *runs, const struct filter *filter,
                         void (*tell)(const char *option, const char *pattern))
{
    if (!names_functions(filter))
        return;
    const struct profile *pool = runs->pool;
    struct profile *moved = with_lines_of_head(pool);
    struct naming naming = {moved ?: pool, stable_names_of(moved ?: pool), HEAD};
    struct filter named = with_naming(filter, &naming);
    filter_list_unmatched(naming.pool, &named, tell);
    stable_names_free(&naming.names);
    profile_free(moved);
}
