#include "push/pyroscope.h"

#include "common/macros.h"
#include "export/export.h"
#include "profile/copier.h"

#include <inttypes.h>

/* The server limits a profile's samples, ignores labels that are numbers, and starts a series for
 * each value of the others. So samples are merged over time and threads. */
static struct profile *flatten(const struct profile *profile, bool with_threads)
{
    struct copier copier = copier_new(profile_new(), profile);
    struct profile *flat = copier.to;
    /* Not the command line, which may hold secrets. */
    flat->unit = profile->unit;
    flat->interval = profile->interval;
    flat->start_unix_ns = profile->start_unix_ns;
    flat->duration_ns = profile->duration_ns;
    copier_add_notes(&copier);
    flat->time_step_ns = INT64_MAX;
    for (uint32_t i = 0; i < profile->samples.count; i++)
        copier_add_sample(&copier, *profile_sample(profile, i));
    copier_free(&copier);

    struct table by_thread = flat->samples;
    flat->samples = TABLE_MAP(struct sample, value);
    flat->time_step_ns = MAX(profile->duration_ns, 1);
    for (uint32_t i = 0; i < by_thread.count; i++) {
        struct sample sample = *(struct sample *)table_at(&by_thread, i);
        struct origin origin = *profile_origin(flat, sample.origin);
        origin.pid = origin.tid = 0;
        origin.thread_name = with_threads ? origin.thread_name : 0;
        sample.origin = profile_add_origin(flat, origin);
        profile_add_sample(flat, sample);
    }
    table_clear(&by_thread);

    /* The event becomes the name of a metric. */
    char *event = xstrdup(profile_string(profile, profile->event));
    for (char *dash; (dash = strchr(event, '-'));)
        *dash = '_';
    flat->event = profile_add_string(flat, event);
    free(event);
    return flat;
}

static char *application_name(const struct push_settings *settings, const struct profile *profile)
{
    if (settings->application)
        return xstrdup(settings->application);
    const char *command = profile_string(profile, profile->command);
    command += *command == '\'';
    char *program = xstrndup(command, strcspn(command, " :'"));
    char *name = xstrdup(*lbasename(program) ? lbasename(program) : "unknown");
    for (char *next = name; *next; next++)
        if (!is_application_character(*next))
            *next = '_';
    free(program);
    return name;
}

static char *ingest_url(const char *server)
{
    static const char path[] = "/ingest";
    size_t length = strlen(server), path_length = strlen(path);
    while (server[length - 1] == '/')
        length--;
    /* In http://ingest, that is the host. */
    if (length > path_length && server[length - path_length - 1] != '/' &&
        strncmp(server + length - path_length, path, path_length) == 0)
        length -= path_length;
    return xasprintf("%.*s%s", (int)length, server, path);
}

struct http_request pyroscope_request(const struct push_settings *settings,
                                      const struct profile *profile, bool with_threads)
{
    char *name = application_name(settings, profile);
    /* Both round down, so that one period ends where the next begins. */
    int64_t from = profile->start_unix_ns / NS_PER_S;
    int64_t until = MAX((profile->start_unix_ns + profile->duration_ns) / NS_PER_S, from + 1);
    struct http_request request = {
        .url = ingest_url(settings->url),
        .parameters = {xasprintf("name=%s{%s}", name, settings->labels ?: ""),
                       xasprintf("from=%" PRId64, from), xasprintf("until=%" PRId64, until),
                       xstrdup("format=pprof"), xstrdup("spyName=wick")},
    };
    free(name);

    FILE *body = open_memstream(&request.body, &request.size);
    if (!body)
        xmalloc_failed(BUFSIZ);
    struct profile *flat = flatten(profile, with_threads);
    pprof_write(body, flat, &(struct export_options){0}, &(struct error){0});
    fclose(body);
    profile_free(flat);
    return request;
}
