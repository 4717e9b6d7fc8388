/* The verdict and every finding as JSON, for scripts. */
#include "export/export.h"

#include "export/diff/leads.h"
#include "export/diff/wording.h"
#include "export/shared/json_values.h"
#include "util/text.h"

#include <math.h>

enum { LAYOUT_VERSION = 1 };

/* With no profile, the value is a figure. */
static json_t *amount_of(const struct profile *profile, double value)
{
    if (!profile)
        return json_real(value);
    return json_real(first_metric(profile)->unit == UNIT_SAMPLES
                         ? value / first_metric(profile)->interval
                         : round(value));
}

static json_t *finding_object(const struct profile *profile, const struct finding *finding)
{
    const struct estimate *estimate = &finding->estimate;
    bool is_judged = estimate->freedom;
    return json_pack("{ss so so so so? so? so? so?}", "finding", words_of_trend(finding), "base",
                     amount_of(profile, estimate->base), "head",
                     amount_of(profile, estimate->base + estimate->change), "change",
                     amount_of(profile, estimate->change), "relative_change",
                     estimate->base ? json_real(estimate->change / estimate->base) : NULL, "low",
                     is_judged ? amount_of(profile, finding->low) : NULL, "high",
                     is_judged ? amount_of(profile, finding->high) : NULL, "p_value",
                     is_judged ? json_real(estimate_chance(estimate)) : NULL);
}

static json_t *array_of(const name_list *names)
{
    json_t *array = json_array();
    vector_each (name, names)
        json_array_append_new(array, json_string(*name));
    return array;
}

static json_t *function_object(const struct profile *profile, const struct finding *finding,
                               const struct lead *lead)
{
    json_t *object = json_pack("{ss}", "name", lead->name);
    json_object_update_new(object, finding_object(profile, finding));
    json_object_update_new(object,
                           json_pack("{ss* so* so so}", "file", *lead->file ? lead->file : NULL,
                                     "line", lead->line ? json_integer(lead->line) : NULL, "path",
                                     array_of(&lead->path), "with", array_of(&lead->joined)));
    return object;
}

static json_t *case_object(const struct profile *profile, const struct case_finding *item)
{
    char *name = text_printable(item->name);
    json_t *object = json_pack("{ss}", "name", name);
    free(name);
    json_object_update_new(object, finding_object(NULL, &item->time));
    if (item->elapsed.is_known)
        json_object_set_new(object, "elapsed", finding_object(NULL, &item->elapsed.finding));
    if (item->cause.function)
        json_object_set_new(
            object, "function",
            json_of_string(profile, profile_function(profile, item->cause.function)->name));
    return object;
}

static void add_figures(json_t *document, const struct comparison *comparison)
{
    struct resource_row rows[2];
    for (size_t i = 0; i < resource_rows(comparison, rows); i++)
        json_object_set_new(document, rows[i].key, finding_object(NULL, rows[i].finding));
    json_t *cases = json_array();
    vector_each (item, &comparison->cases)
        json_array_append_new(cases, case_object(comparison->matched.profile, item));
    json_object_set_new(document, "cases", cases);
    json_t *unjudged = json_array();
    vector_each (item, &comparison->unjudged) {
        char *name = text_printable(item->name);
        json_array_append_new(
            unjudged, json_pack("{ss ss}", "name", name, "reason", words_of_gap(item->gap)));
        free(name);
    }
    json_object_set_new(document, "unjudged_cases", unjudged);
    struct control_result control = comparison->runs->control;
    if (control.slowed)
        json_object_set_new(document, "control",
                            json_pack("{sf sf sb}", "slowed", control.slowed, "measured",
                                      control.seen, "passed", !control.timed));
}

static json_t *side_object(const struct runs *runs, enum side side)
{
    return json_pack("{ss sI}", "title", runs->title[side], "runs", (json_int_t)runs->count[side]);
}

int diff_write_json(FILE *out, const struct comparison *comparison,
                    const struct export_options *options, struct error *error)
{
    static const char *const verdicts[] = {"pass", "regression", "too noisy", "incomplete"};
    const struct profile *profile = comparison->matched.profile;
    json_t *notes = json_array(), *functions = json_array();
    vector_each (note, &profile->notes)
        json_array_append_new(notes, json_of_string(profile, *note));
    struct lead *leads = leads_new(comparison);
    size_t count = listed_count(comparison, options->rows ? options->rows : SIZE_MAX);
    for (size_t i = 0; i < count; i++)
        json_array_append_new(functions,
                              function_object(profile, &comparison->functions.items[i], &leads[i]));
    leads_free(leads, comparison);

    char *headline = headline_of(comparison);
    json_t *document = json_pack(
        "{si ss ss sf sf ss so so so so so}", "version", LAYOUT_VERSION, "verdict",
        verdicts[comparison->verdict], "headline", headline, "fail_above", comparison->rules.limit,
        "confidence", CONFIDENCE, "unit", quantity_unit(first_metric(profile)), "base",
        side_object(comparison->runs, BASE), "head", side_object(comparison->runs, HEAD), "notes",
        notes, "total", finding_object(profile, &comparison->total), "functions", functions);
    free(headline);
    add_figures(document, comparison);
    return json_put_document(out, document, JSON_INDENT(2), error);
}
