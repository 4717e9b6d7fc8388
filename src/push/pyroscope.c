#include "push/pyroscope.h"

#include "common/macros.h"
#include "export/export.h"

#include <endian.h>
#include <inttypes.h>

static char *application_name(const struct push_settings *settings, const char *program)
{
    char *name = xstrdup(settings->application ?: program);
    for (char *next = name; *next; next++)
        if (!is_application_character(*next))
            *next = '_';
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

struct http_request pyroscope_request(const struct push_settings *settings, struct profile *profile,
                                      const char *program)
{
    char *name = application_name(settings, program);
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

    struct period_type period = period_type_of(profile);
    struct export_options options = {.period_name = period.name, .period_unit = period.unit};
    FILE *body = http_request_open(&request);
    pprof_write(body, profile, &options, &(struct error){0});
    fclose(body);
    uint32_t plain_size; /* which ends gzip data */
    memcpy(&plain_size, request.body + request.size - sizeof plain_size, sizeof plain_size);
    request.plain_size = le32toh(plain_size);
    return request;
}
