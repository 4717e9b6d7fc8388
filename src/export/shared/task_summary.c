#include "export/shared/task_summary.h"

#include "common/macros.h"
#include "export/shared/quantity.h"
#include "profile/known_values.h"
#include "profile/languages.h"
#include "profile/names.h"
#include "profile/own_code.h"
#include "profile/task_states.h"
#include "util/text.h"

enum { WAITING_PER_IDLE_ROW = 3 };

enum group { WAITING, IN_BACKGROUND, IDLE };

static const char *const headings[] = {
    [WAITING] = "Waiting tasks",
    [IN_BACKGROUND] = "Tasks that sleep or select outside requests",
    [IDLE] = "Idle tasks",
};

struct row {
    const char *reason; /* the profile's own copy, so that its address is a key */
    function_id function;
    uint32_t line;
    frame_id place;
    int64_t value;
};

static int compare_rows(const void *a, const void *b)
{
    const struct row *left = a, *right = b;
    return (left->value < right->value) - (left->value > right->value);
}

static void print_row(FILE *out, const struct profile *profile, const struct metric *metric,
                      const struct row *row, int64_t total)
{
    char *name = name_of_frame(profile, NULL, row->place, true),
         *reason = text_printable(row->reason);
    fprintf(out, "%7s %*s ", quantity_share(row->value, total).text,
            quantity_column_width(metric, total), quantity_of(metric, row->value).text);
    if (profile->duration_ns)
        fprintf(out, "%8.1f tasks ", (double)row->value / (double)profile->duration_ns);
    fprintf(out, " %s%s%s\n", name, *reason ? ": " : "", reason);
    free(name);
    free(reason);
}

/* For each stack, whether it serves a request; or NULL if no task does. The caller frees it. */
static bool *find_requests(const struct profile *profile, const struct metric *metric)
{
    bool *in_request = XCNEWVEC(bool, profile->stacks.count);
    for (stack_id id = 1; id < profile->stacks.count; id++)
        in_request[id] =
            in_request[profile_stack(profile, id)->caller] ||
            any_language_matches(serves_request,
                                 profile_string(profile, profile_leaf(profile, id)->name));
    samples_each (sample, metric)
        if (in_request[sample->stack])
            return in_request;
    free(in_request);
    return NULL;
}

/* A server's periodic jobs wait all the time, and would push its requests off the list. */
static enum group group_of(const struct profile *profile, const struct sample *sample,
                           const bool *in_request)
{
    if (task_is_idle(profile, sample->origin))
        return IDLE;
    const char *reason = task_reason(profile, sample->origin);
    bool may_be_periodic = strcmp(reason, "sleep") == 0 || strcmp(reason, "select") == 0;
    return may_be_periodic && in_request && !in_request[sample->stack] ? IN_BACKGROUND : WAITING;
}

static void print_group(FILE *out, const struct profile *profile, const struct metric *metric,
                        const frame_id *places, const bool *in_request, enum group group,
                        size_t limit)
{
    struct table rows = TABLE_MAP(struct row, place);
    int64_t total = 0;
    samples_each (sample, metric) {
        if (group_of(profile, sample, in_request) != group)
            continue;
        const struct frame *frame = profile_frame(profile, places[sample->stack]);
        struct row key = {task_reason(profile, sample->origin), frame->function, frame->line,
                          places[sample->stack], 0};
        ((struct row *)table_at(&rows, table_intern(&rows, &key)))->value += sample->value;
        total += sample->value;
    }
    if (rows.count) {
        qsort(rows.items, rows.count, sizeof(struct row), compare_rows);
        fprintf(out, "%s, %s:\n", headings[group], quantity_of(metric, total).text);
    }
    for (uint32_t i = 0; i < MIN(rows.count, limit); i++)
        print_row(out, profile, metric, table_at(&rows, i), total);
    if (rows.count > limit)
        fprintf(out, "and %zu more\n", rows.count - limit);
    table_clear(&rows);
}

bool task_summary_print(FILE *out, const struct profile *profile, const struct metric *metric,
                        size_t limit)
{
    if (known_value_of(profile, metric) != &known_values[VALUE_AWAIT] || !metric->samples.count)
        return false;
    uint8_t *owners = owners_of_functions(profile);
    frame_id *places = task_places(profile, owners);
    bool *in_request = find_requests(profile, metric);
    for (enum group group = WAITING; group <= IDLE; group++)
        print_group(out, profile, metric, places, in_request, group,
                    group == IDLE ? MAX(limit / WAITING_PER_IDLE_ROW, 1) : limit);
    free(in_request);
    free(places);
    free(owners);
    return true;
}
