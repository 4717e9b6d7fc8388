#include "compare/case_identities.h"

#include "util/text.h"

typedef VECTOR(struct known_case) case_list;

static bool is_case(const struct figure *figure)
{
    return figure->kind == FIGURE_CASE || figure->kind == FIGURE_SKIPPED_CASE ||
           figure->kind == FIGURE_UNTIMED_CASE;
}

static struct known_case case_of(const struct profile *profile, const struct figure *figure)
{
    bool has_scope = figure + 1 < profile->figures.items + profile->figures.count &&
                     figure[1].kind == FIGURE_CASE_SCOPE;
    const char *scope = has_scope ? profile_string(profile, figure[1].name) : "";
    const char *name = profile_string(profile, figure->name);
    return (struct known_case){scope, name + (starts_with(name, scope) ? strlen(scope) : 0),
                               .in_run = figure->name};
}

static const char *intern(struct string_table *table, const char *text)
{
    uint32_t id = string_table_intern(table, text, strlen(text));
    return table->strings.items[id];
}

static bool is_new(struct string_table *table, const char *text)
{
    size_t count = table->strings.count;
    return string_table_intern(table, text, strlen(text)) == count;
}

/* Adds the case, without a name to show, unless the side has it. */
static struct known_case *entry_of(struct side_cases *side, const struct known_case *item)
{
    char *key = concat(item->scope, item->name, NULL);
    uint32_t id = string_table_intern(&side->keys, key, strlen(key));
    free(key);
    if (id == side->by_key.count)
        vector_push(&side->by_key,
                    (struct known_case){intern(&side->scopes, item->scope),
                                        side->keys.strings.items[id] + strlen(item->scope),
                                        .shown = NULL});
    return &side->by_key.items[id];
}

static size_t common_ending(const char *left, const char *right)
{
    const char *left_end = strchr(left, '\0'), *right_end = strchr(right, '\0');
    size_t length = 0;
    while (left_end > left && right_end > right && *--left_end == *--right_end)
        length++;
    return length;
}

static bool have_common_scope(const case_list *run, const struct side_cases *other)
{
    vector_each (scope, &other->scopes.strings)
        vector_each (item, run)
            if (**scope && strcmp(*scope, item->scope) == 0)
                return true;
    return false;
}

/* Among the unpaired cases with the wanted one's short name, the first whose scope is most alike.
 */
static size_t likest(const struct known_case *items, const bool *is_paired, size_t count,
                     const struct known_case *wanted)
{
    size_t best = SIZE_MAX;
    for (size_t i = 0; i < count; i++)
        if (!is_paired[i] && strcmp(items[i].name, wanted->name) == 0 &&
            (best == SIZE_MAX || common_ending(items[i].scope, wanted->scope) >
                                     common_ending(items[best].scope, wanted->scope)))
            best = i;
    return best;
}

/* Pairs the cases that are each other's likest. */
static void pair_across_scopes(case_list *run, const struct side_cases *other)
{
    const struct known_case *theirs = other->by_key.items;
    bool *is_paired = XCNEWVEC(bool, run->count), *is_taken = XCNEWVEC(bool, other->by_key.count);
    for (size_t i = 0; i < run->count; i++) {
        size_t found = likest(theirs, is_taken, other->by_key.count, &run->items[i]);
        if (found == SIZE_MAX || likest(run->items, is_paired, run->count, &theirs[found]) != i)
            continue;
        run->items[i].shown = theirs[found].shown;
        is_paired[i] = is_taken[found] = true;
    }
    free(is_paired);
    free(is_taken);
}

static const char *shown_by(const struct side_cases *side, const struct known_case *item)
{
    vector_each (known, &side->by_key)
        if (strcmp(known->name, item->name) == 0 && strcmp(known->scope, item->scope) == 0)
            return known->shown;
    return NULL;
}

static const char *new_name(struct string_table *names, const struct known_case *item,
                            const char *own)
{
    char *name = xstrdup(own);
    for (int tries = 0; !is_new(names, name); tries++) {
        free(name);
        name = tries ? xasprintf("%s%s #%d", item->scope, item->name, tries + 1)
                     : concat(item->scope, item->name, NULL);
    }
    const char *shown = intern(names, name);
    free(name);
    return shown;
}

static labels_id rename_label(struct profile *profile, labels_id old, const string_id *renames)
{
    string_id key = profile_add_string(profile, CASE_LABEL);
    labels_id labels = 0;
    for (struct labels label; old; old = label.rest) {
        label = *profile_labels(profile, old);
        string_id value = label.key == key ? renames[label.value] : 0;
        labels = profile_add_label(profile, labels, label.key, value ?: label.value);
    }
    return labels;
}

static void rename_labels(struct profile *profile, const string_id *renames)
{
    origin_id count = profile->origins.count, *origins = XNEWVEC(origin_id, count);
    for (origin_id id = 0; id < count; id++) {
        struct origin origin = *profile_origin(profile, id);
        origin.labels = rename_label(profile, origin.labels, renames);
        origins[id] = profile_add_origin(profile, origin);
    }
    struct metric *metric = first_metric(profile), old = *metric;
    metric->samples =
        (struct table){.item_size = old.samples.item_size, .key_size = old.samples.key_size};
    samples_each (sample, &old) {
        struct sample renamed = *sample;
        renamed.origin = origins[sample->origin];
        profile_add_sample(profile, metric, renamed);
    }
    table_clear(&old.samples);
    free(origins);
}

void case_identities_match(struct case_identities *identities, enum side side,
                           struct profile *profile)
{
    struct side_cases *own = &identities->sides[side];
    const struct side_cases *other = &identities->sides[side == BASE ? HEAD : BASE];
    case_list run = {0};
    vector_each (figure, &profile->figures)
        if (is_case(figure))
            vector_push(&run, case_of(profile, figure));
    bool is_first_run = !own->by_key.count;
    if (is_first_run && !have_common_scope(&run, other))
        pair_across_scopes(&run, other);

    string_id *renames = XCNEWVEC(string_id, profile->strings.strings.count);
    bool has_renames = false;
    vector_each (item, &run) {
        struct known_case *known = entry_of(own, item);
        known->shown = known->shown ?: item->shown ?: shown_by(other, item);
        known->shown =
            known->shown
                ?: new_name(&identities->names, item, profile_string(profile, item->in_run));
        renames[item->in_run] = profile_add_string(profile, known->shown);
        has_renames |= renames[item->in_run] != item->in_run;
    }
    size_t kept = 0;
    vector_each (figure, &profile->figures) {
        figure->name = renames[figure->name] ?: figure->name;
        if (figure->kind != FIGURE_CASE_SCOPE)
            profile->figures.items[kept++] = *figure;
    }
    profile->figures.count = kept;
    if (has_renames)
        rename_labels(profile, renames);
    free(renames);
    vector_free(&run);
}

void case_identities_free(struct case_identities *identities)
{
    string_table_free(&identities->names);
    for (enum side side = BASE; side < SIDES; side++) {
        string_table_free(&identities->sides[side].keys);
        string_table_free(&identities->sides[side].scopes);
        vector_free(&identities->sides[side].by_key);
    }
}
