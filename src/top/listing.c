#include "top/listing.h"

#include "common/macros.h"
#include "export/shared/quantity.h"
#include "export/shared/summary.h"
#include "profile/copier.h"
#include "profile/function_table.h"
#include "profile/known_values.h"
#include "profile/names.h"
#include "profile/own_view.h"
#include "profile/thread_states.h"

#include <uniwidth.h>

enum { NAME_COLUMNS = 28 };

bool listing_has_waits(const struct profile *profile)
{
    return known_value_of(profile, first_metric(profile)) == &known_values[VALUE_WALL];
}

char *listing_totals(const struct profile *profile)
{
    char *totals = summary_totals(profile, first_metric(profile));
    char *text = xasprintf("Last %.1f s: %s", (double)profile->duration_ns / NS_PER_S, totals);
    free(totals);
    return text;
}

/* Time without a state may have been either, so both views show it. */
static bool is_in_view(const struct profile *profile, origin_id origin, const struct view *view)
{
    enum thread_activity state = thread_state_of(profile, origin);
    return (!view->tid || profile_origin(profile, origin)->tid == view->tid) &&
           (state == ACTIVITY_COUNT || (state != ACTIVITY_RUNNING) == view->waits);
}

static struct profile *narrow(const struct profile *profile, const struct view *view)
{
    struct profile *part = profile_new();
    struct copier copier = copier_new(part, profile);
    copier_add_description(&copier);
    samples_each (sample, first_metric(profile))
        if (is_in_view(profile, sample->origin, view))
            copier_add_sample(&copier, first_metric(part), *sample);
    copier_free(&copier);
    if (!view->own || view->threads)
        return part;
    struct profile *own = own_view_of(part);
    profile_free(part);
    return own;
}

static bool passes_filter(const char *name, const struct view *view)
{
    return !view->filter || strcasestr(name, view->filter);
}

static struct function_table callers_of(const struct profile *profile, const char *name)
{
    struct identity *identities = identities_of(profile, BESIDE_LIBRARY, NULL);
    bool *chosen = XCNEWVEC(bool, profile->functions.count);
    for (function_id id = 0; id < profile->functions.count; id++) {
        char *other = name_of_function(profile, identities, id);
        chosen[id] = strcmp(name, other) == 0;
        free(other);
    }
    struct function_table table =
        function_table_around(profile, first_metric(profile), chosen, RELATION_CALLERS);
    free(chosen);
    free(identities);
    return table;
}

static void list_functions(struct listing *listing, const struct profile *profile,
                           const struct view *view)
{
    const struct metric *metric = first_metric(profile);
    struct function_table table = view->callers_of
                                      ? callers_of(profile, view->callers_of)
                                      : function_table_of(profile, metric, view->other_order);
    bool by_total = view->other_order || view->callers_of;
    listing->heading = xasprintf("%6s %6s %10s  %s", "self", "total", by_total ? "total" : "self",
                                 view->callers_of ? "caller" : "function");
    vector_each (row, &table.rows) {
        if (!passes_filter(row->name, view))
            continue;
        bool calls_out =
            !view->callers_of && row->mostly_in && strcmp(row->mostly_in, SPENT_IN_ITSELF) != 0;
        const char *detail = calls_out ? row->mostly_in : row->module;
        int gap = MAX(NAME_COLUMNS - u8_strwidth((const uint8_t *)row->name, "UTF-8"), 0) + 2;
        char *text =
            xasprintf("%6s %6s %10s  %s%*s%s%s", quantity_share(row->self, table.total).text,
                      quantity_share(row->total, table.total).text,
                      quantity_of(metric, by_total ? row->total : row->self).text, row->name,
                      *detail ? gap : 0, "", calls_out ? "mostly in " : "", detail);
        vector_push(&listing->rows, (struct listing_row){text, xstrdup(row->name)});
    }
    function_table_free(&table);
}

struct thread {
    uint32_t pid, tid;
    origin_id origin; /* of its last sample, which has its latest name */
    int64_t value, by_state[ACTIVITY_COUNT + 1];
};

static int compare_threads(const void *a, const void *b, void *by_id)
{
    const struct thread *left = a, *right = b;
    if (!*(bool *)by_id && left->value != right->value)
        return left->value > right->value ? -1 : 1;
    return (left->tid > right->tid) - (left->tid < right->tid);
}

static const char *main_state(const struct thread *thread)
{
    enum thread_activity most = ACTIVITY_COUNT;
    for (enum thread_activity state = 0; state < ACTIVITY_COUNT; state++)
        if (thread->by_state[state] > thread->by_state[most])
            most = state;
    return most == ACTIVITY_COUNT ? "" : thread_state_names[most];
}

static void list_threads(struct listing *listing, const struct profile *profile,
                         const struct view *view)
{
    const struct metric *metric = first_metric(profile);
    struct table table = TABLE_MAP(struct thread, origin);
    int64_t total = 0;
    samples_each (sample, metric) {
        const struct origin *origin = profile_origin(profile, sample->origin);
        struct thread key = {.pid = origin->pid, .tid = origin->tid};
        struct thread *thread = table_at(&table, table_intern(&table, &key));
        thread->origin = sample->origin;
        thread->value += sample->value;
        thread->by_state[thread_state_of(profile, sample->origin)] += sample->value;
        total += sample->value;
    }
    bool by_id = view->other_order;
    if (table.count)
        qsort_r(table.items, table.count, sizeof(struct thread), compare_threads, &by_id);
    listing->heading =
        xasprintf("%6s %10s %7s %7s  %-9s  %s", "share", "total", "pid", "tid", "state", "thread");
    for (uint32_t i = 0; i < table.count; i++) {
        const struct thread *thread = table_at(&table, i);
        char *name = name_of_thread(profile, thread->origin) ?: xstrdup("[no one thread]");
        char *text =
            xasprintf("%6s %10s %7u %7u  %-9s  %s", quantity_share(thread->value, total).text,
                      quantity_of(metric, thread->value).text, thread->pid, thread->tid,
                      main_state(thread), name);
        if (passes_filter(name, view))
            vector_push(&listing->rows, (struct listing_row){text, xasprintf("%u", thread->tid)});
        else
            free(text);
        free(name);
    }
    table_clear(&table);
}

static char *title_of(const struct profile *part, const struct view *view)
{
    const struct metric *metric = first_metric(part);
    char thread[32] = "";
    if (view->tid)
        snprintf(thread, sizeof thread, ", in thread %u", view->tid);
    return xasprintf("%s, %s%s: %s%s%s",
                     !listing_has_waits(part) ? "Total"
                     : view->waits            ? "Waits"
                                              : "CPU",
                     quantity_of(metric, (int64_t)metric_total(metric)).text, thread,
                     view->threads ? "threads"
                     : view->own   ? "own code"
                                   : "all functions",
                     view->callers_of ? ", callers of " : "", view->callers_of ?: "");
}

struct listing listing_of(const struct profile *profile, const struct view *view)
{
    struct profile *part = narrow(profile, view);
    struct listing listing = {.title = title_of(part, view)};
    (view->threads ? list_threads : list_functions)(&listing, part, view);
    profile_free(part);
    return listing;
}

void listing_free(struct listing *listing)
{
    vector_each (row, &listing->rows) {
        free(row->text);
        free(row->key);
    }
    vector_free(&listing->rows);
    free(listing->title);
    free(listing->heading);
    *listing = (struct listing){0};
}
