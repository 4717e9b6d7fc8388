/* The verdict and every finding as JSON, for scripts. */
#include "export/export.h"

#include "export/diff/leads.h"
#include "export/shared/json_values.h"

#include <math.h>

enum { LAYOUT_VERSION = 1 };

static json_t *amount_of(const struct profile *profile, double value)
{
    return json_real(profile->unit == UNIT_SAMPLES ? value / profile->interval : round(value));
}

static json_t *finding_object(const struct profile *profile, const struct finding *finding)
{
    const struct estimate *estimate = &finding->estimate;
    bool is_judged = estimate->freedom;
    return json_pack("{ss so so so so? so? so? so?}", "finding", words_of_trend(finding->trend),
                     "base", amount_of(profile, estimate->base), "head",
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

static json_t *side_object(const struct runs *runs, enum side side)
{
    return json_pack("{ss sI}", "title", runs->title[side], "runs", (json_int_t)runs->count[side]);
}

int diff_write_json(FILE *out, const struct comparison *comparison,
                    const struct export_options *options, struct error *error)
{
    static const char *const verdicts[] = {"pass", "regression", "too noisy"};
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
        "confidence", CONFIDENCE, "unit", quantity_unit(profile->unit), "base",
        side_object(comparison->runs, BASE), "head", side_object(comparison->runs, HEAD), "notes",
        notes, "total", finding_object(profile, &comparison->total), "functions", functions);
    free(headline);
    return json_put_document(out, document, JSON_INDENT(2), error);
}
