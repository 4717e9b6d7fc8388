#include "import/formats/pprof/reader.h"

#include "common/macros.h"
#include "import/figures.h"
#include "profile/metrics.h"

/* 0 if the unit is not one of time. */
static int64_t unit_ns(const char *unit)
{
    static const struct {
        const char *name, *symbol;
        int64_t ns;
    } units[] = {{"nanosecond", "ns", 1},
                 {"microsecond", "us", NS_PER_US},
                 {"millisecond", "ms", NS_PER_MS},
                 {"second", "s", NS_PER_S}};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strncmp(unit, units[i].name, strlen(units[i].name)) == 0 ||
            strcmp(unit, units[i].symbol) == 0)
            return units[i].ns;
    return 0;
}

static size_t find_value_type(struct pprof_reader *reader, const char *name)
{
    for (size_t i = reader->file->n_value_types; i-- > 0;)
        if (metric_name_matches(pprof_text(reader, reader->file->value_types[i]->name), name))
            return i;
    return SIZE_MAX;
}

static int choose_value_type(struct pprof_reader *reader, const char *wanted, struct error *error)
{
    const Pprof__Profile *file = reader->file;
    reader->count_index = file->header ? 0 : find_value_type(reader, "samples");
    reader->value_index =
        find_value_type(reader, wanted ? wanted : pprof_text(reader, file->default_value_type));
    if (reader->value_index != SIZE_MAX)
        return 0;
    reader->value_index = file->n_value_types - 1;
    if (!wanted)
        return 0;
    fail(error, "the profile has no value '%s'; it has:", wanted);
    for (size_t i = 0; i < file->n_value_types; i++)
        fail(error, "%s %s", error->message, pprof_text(reader, file->value_types[i]->name));
    return -1;
}

static void read_units(struct pprof_reader *reader, struct metric *metric)
{
    const Pprof__Profile *file = reader->file;
    struct profile *profile = reader->profile;
    const Pprof__ValueType *type = file->value_types[reader->value_index];
    const char *name = pprof_text(reader, type->name), *unit = pprof_text(reader, type->unit);
    if (unit_ns(unit)) {
        reader->value_scale = unit_ns(unit);
        int64_t scale =
            file->period_type ? unit_ns(pprof_text(reader, file->period_type->unit)) : 0;
        bool has_period = scale && file->period > 0 && file->period <= MAX_TOTAL / scale;
        metric_describe(profile, metric, name, UNIT_NANOSECONDS,
                        has_period ? file->period * scale : 1);
    } else if (strcmp(name, "samples") == 0 || strcmp(name, "captures") == 0) {
        metric_describe(profile, metric, NULL, UNIT_SAMPLES, 1);
    } else {
        metric_describe(profile, metric, name,
                        strcmp(unit, "bytes") == 0 ? UNIT_BYTES : UNIT_EVENTS, 1);
    }
}

static void read_stored_units(struct pprof_reader *reader, struct metric *metric)
{
    const Pprof__Profile *file = reader->file;
    const Pprof__Header *header = file->header;
    /* The last string of the file, so this finds one that was cut between two strings. */
    pprof_string(reader, file->value_types[file->n_value_types - 1]->unit);
    Pprof__Metric stored = {.event = header->event,
                            .unit = header->unit,
                            .interval = file->period,
                            .is_level = header->is_level};
    if (reader->value_index > 1 && reader->value_index - 2 < header->n_other_metrics)
        stored = *header->other_metrics[reader->value_index - 2];
    struct metric read = {pprof_string(reader, stored.event), stored.unit, stored.is_level,
                          stored.interval, metric->samples};
    if (metric_restore(reader->profile, &read))
        *metric = read;
    else
        pprof_fault(reader, "the unit or the interval is invalid");
}

void pprof_describe_metric(struct pprof_reader *reader, struct metric *metric)
{
    reader->value_scale = 1;
    if (reader->file->header && reader->value_index != reader->count_index)
        read_stored_units(reader, metric);
    else
        read_units(reader, metric);
}

static void read_figures(struct pprof_reader *reader)
{
    for (size_t i = 0; i < reader->file->n_figures; i++) {
        const Pprof__Figure *stored = reader->file->figures[i];
        struct figure figure = {stored->kind, pprof_string(reader, stored->name), stored->value};
        if (!import_figure(reader->profile, figure))
            pprof_fault(reader, "a figure is invalid");
    }
}

int pprof_read_description(struct pprof_reader *reader, const char *value_type, struct error *error)
{
    const Pprof__Profile *file = reader->file;
    struct profile *profile = reader->profile;
    if (choose_value_type(reader, value_type, error) < 0)
        return -1;
    pprof_describe_metric(reader, first_metric(profile));

    if (file->start_unix_ns < 0 || file->duration_ns < 0)
        pprof_fault(reader, "a time is negative");
    profile->start_unix_ns = file->start_unix_ns;
    if (file->header) {
        profile->command = pprof_string(reader, file->header->command);
        profile->engine = pprof_string(reader, file->header->engine);
        profile->duration_ns = file->duration_ns;
        profile->time_step_ns = MAX(1, file->header->time_step_ns);
        read_figures(reader);
    }
    for (size_t i = 0; i < file->n_comments; i++)
        profile_add_interned_note(profile, pprof_string(reader, file->comments[i]));
    return 0;
}
