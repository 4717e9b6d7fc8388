#include "push/parts.h"

#include "common/macros.h"
#include "profile/copier.h"
#include "profile/known_values.h"
#include "profile/metrics.h"
#include "profile/pprof.h"
#include "util/clock.h"

/* Each is half of the server's limit. It counts bytes unpacked, against its burst of 2 MiB. */
enum { MAX_PART_BYTES = 1 << 20, MAX_PART_SAMPLES = 8000 };
#define MAX_AGE_NS (1800 * NS_PER_S)

struct cutter {
    const struct push_settings *settings;
    request_maker *make;
    char *program;
    request_list requests;
};

/* Not the command line, which may hold secrets. */
static struct copier begin_copy(const struct profile *profile, const struct metric *metric)
{
    struct copier copier = copier_new(profile_new(), profile);
    struct profile *copy = copier.to;
    copier_describe_metric(&copier, first_metric(copy), metric);
    /* The event becomes part of a series' name, in which Pyroscope refuses a dash. */
    char *event = xstrdup(profile_string(copy, first_metric(copy)->name));
    for (char *dash; (dash = strchr(event, '-'));)
        *dash = '_';
    first_metric(copy)->name = profile_add_string(copy, event);
    free(event);
    copy->start_unix_ns = profile->start_unix_ns;
    copy->duration_ns = profile->duration_ns;
    copy->time_step_ns = MAX(profile->duration_ns, 1);
    copier_add_notes(&copier);
    return copier;
}

/* A server ignores labels that are numbers, and starts a series for each value of the others. So
 * samples are merged over time and threads. */
static struct profile *flatten(const struct profile *profile, const struct metric *metric,
                               bool with_threads)
{
    struct copier copier = begin_copy(profile, metric);
    struct profile *flat = copier.to;
    samples_each (original, metric) {
        struct sample sample = *original;
        sample.time_ns = 0;
        copier_add_sample(&copier, first_metric(flat), sample);
    }
    copier_free(&copier);

    struct table by_thread = first_metric(flat)->samples;
    first_metric(flat)->samples = TABLE_MAP(struct sample, value);
    for (uint32_t i = 0; i < by_thread.count; i++) {
        struct sample sample = *(struct sample *)table_at(&by_thread, i);
        struct origin origin = *profile_origin(flat, sample.origin);
        origin.pid = origin.tid = 0;
        origin.thread_name = with_threads ? origin.thread_name : 0;
        sample.origin = profile_add_origin(flat, origin);
        profile_add_sample(flat, first_metric(flat), sample);
    }
    table_clear(&by_thread);
    return flat;
}

static void add_requests(struct cutter *cutter, const struct profile *flat, uint64_t first,
                         uint64_t count)
{
    uint64_t pieces = howmany(count, MAX_PART_SAMPLES);
    if (pieces == 1) {
        struct copier copier = begin_copy(flat, first_metric(flat));
        struct profile *part = copier.to;
        for (uint64_t i = first; i < first + count; i++)
            copier_add_sample(&copier, first_metric(part), *metric_sample(first_metric(flat), i));
        copier_free(&copier);
        /* Parts with the same time could be taken for copies of one. */
        int64_t shift_ns = MIN((int64_t)cutter->requests.count * NS_PER_MS, part->duration_ns);
        part->start_unix_ns += shift_ns;
        part->duration_ns = MAX(part->duration_ns - shift_ns, 1);
        struct http_request request = cutter->make(cutter->settings, part, cutter->program);
        profile_free(part);
        if (request.plain_size <= MAX_PART_BYTES || count == 1) {
            vector_push(&cutter->requests, request);
            return;
        }
        pieces = MIN(request.plain_size / MAX_PART_BYTES + 1, count);
        http_request_free(&request);
    }
    for (uint64_t i = 0; i < pieces; i++)
        add_requests(cutter, flat, first + count * i / pieces,
                     count * (i + 1) / pieces - count * i / pieces);
}

static char *program_of(const struct profile *profile)
{
    const char *command = profile_string(profile, profile->command);
    command += *command == '\'';
    char *path = xstrndup(command, strcspn(command, " :'"));
    return reconcat(path, *lbasename(path) ? lbasename(path) : "unknown", NULL);
}

request_list requests_for(const struct profile *profile, bool with_threads,
                          const struct push_settings *settings, request_maker *make)
{
    struct cutter cutter = {settings, make, program_of(profile), {0}};
    /* One that began too long ago would be refused whole, so it is shown as more recent. */
    int64_t excess_ns = MAX(clock_ns(CLOCK_REALTIME) - MAX_AGE_NS - profile->start_unix_ns, 0);
    metrics_each (metric, profile) {
        struct profile *flat = flatten(profile, metric, with_threads);
        flat->start_unix_ns += excess_ns;
        flat->duration_ns = MAX(flat->duration_ns - excess_ns, 1);
        add_requests(&cutter, flat, 0, first_metric(flat)->samples.count);
        profile_free(flat);
    }
    free(cutter.program);
    return cutter.requests;
}

struct period_type period_type_of(const struct profile *part)
{
    const struct metric *metric = first_metric(part);
    const struct value_description *known = known_value_of(part, metric);
    if (known->period_name)
        return (struct period_type){known->period_name, known->period_unit};
    return (struct period_type){metric_name(part, metric), pprof_unit_name(metric->unit)};
}

void request_list_free(request_list *requests)
{
    vector_each (request, requests)
        http_request_free(request);
    vector_free(requests);
}
