#include "common/push_settings.h"

#include "common/macros.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define DIGITS "0123456789"

bool is_application_character(char character)
{
    return character && strchr(LETTERS DIGITS ".-/", character);
}

static bool has_control_character(const char *text)
{
    for (; *text; text++)
        if ((unsigned char)*text < ' ' || *text == '\x7f')
            return true;
    return false;
}

static int check_url(const char *url, struct error *error)
{
    if (strncasecmp(url, "http://", 7) != 0 && strncasecmp(url, "https://", 8) != 0)
        return fail(error, "push takes 'otlp', or a URL that starts with http:// or https://");
    const char *host = strchr(url, '/') + 2;
    if (memchr(host, '@', strcspn(host, "/")))
        return fail(error, "every user can read a command line: give push its credentials in "
                           "PYROSCOPE_BASIC_AUTH_USER and PYROSCOPE_BASIC_AUTH_PASSWORD");
    if (!*host || *host == '/' || strpbrk(host, "?# ") || has_control_character(host))
        return fail(error, "push takes a server's address with no query, such as "
                           "http://localhost:4040");
    return 0;
}

static bool are_labels(const char *text)
{
    while (*(text += strspn(text, " "))) {
        if (!strchr(LETTERS, *text) || strncmp(text, "__", 2) == 0)
            return false;
        text += strspn(text, LETTERS DIGITS ".");
        text += strspn(text, " ");
        if (*text++ != '=')
            return false;
        text += strspn(text, " ");
        size_t length = strcspn(text, ",}");
        if (!length || text[length] == '}')
            return false;
        text += length + (text[length] == ',');
    }
    return true;
}

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* The one for profiles, or else the one for all signals. */
static const char *exporter_variable(const char *ending)
{
    char own[64], general[64];
    snprintf(own, sizeof own, "OTEL_EXPORTER_OTLP_PROFILES_%s", ending);
    snprintf(general, sizeof general, "OTEL_EXPORTER_OTLP_%s", ending);
    return variable(own) ?: variable(general);
}

static bool are_encoded_pairs(const char *text)
{
    if (text && (has_control_character(text) || strstr(text, "%0") || strstr(text, "%1")))
        return false;
    for (; text && *(text += strspn(text, ", ")); text += strcspn(text, ","))
        if (*text == '=' || text[strcspn(text, "=,")] != '=')
            return false;
    return true;
}

static int read_otlp_settings(struct push_settings *settings, struct error *error)
{
    const char *protocol = exporter_variable("PROTOCOL") ?: "http/protobuf";
    *settings = (struct push_settings){
        .url = exporter_variable("ENDPOINT") ?: "http://localhost:4318",
        .application = variable("OTEL_SERVICE_NAME"),
        .labels = variable("OTEL_RESOURCE_ATTRIBUTES"),
        .is_otlp = true,
        .otlp = {.is_whole_url = variable("OTEL_EXPORTER_OTLP_PROFILES_ENDPOINT"),
                 .is_gzipped = strcasecmp(exporter_variable("COMPRESSION") ?: "", "gzip") == 0,
                 .headers = exporter_variable("HEADERS"),
                 .timeout = exporter_variable("TIMEOUT"),
                 .certificate = exporter_variable("CERTIFICATE"),
                 .client_certificate = exporter_variable("CLIENT_CERTIFICATE"),
                 .client_key = exporter_variable("CLIENT_KEY")},
    };
    const char *timeout = settings->otlp.timeout;
    if (strcasecmp(protocol, "http/protobuf") != 0)
        return fail(error,
                    "wick speaks OTLP as http/protobuf alone: set "
                    "OTEL_EXPORTER_OTLP_PROFILES_PROTOCOL to that, and its ENDPOINT to match");
    if (timeout && timeout[strspn(timeout, DIGITS)])
        return fail(error, "OTEL_EXPORTER_OTLP_TIMEOUT takes a number of milliseconds");
    if (!are_encoded_pairs(settings->otlp.headers) || !are_encoded_pairs(settings->labels))
        return fail(error, "%s takes key=value,... with no control character",
                    are_encoded_pairs(settings->labels) ? "OTEL_EXPORTER_OTLP_HEADERS"
                                                        : "OTEL_RESOURCE_ATTRIBUTES");
    if (check_url(settings->url, error) < 0)
        return fail(error, "OTEL_EXPORTER_OTLP_ENDPOINT takes a URL such as http://localhost:4318, "
                           "with no query or credentials");
    return 0;
}

int push_settings_read(struct push_settings *settings, const char *url, struct error *error)
{
    if (strcmp(url, "otlp") == 0)
        return read_otlp_settings(settings, error);
    const struct {
        const char *name, **value;
    } variables[] = {
        {"PYROSCOPE_APPLICATION_NAME", &settings->application},
        {"PYROSCOPE_LABELS", &settings->labels},
        {"PYROSCOPE_TENANT_ID", &settings->tenant},
        {"PYROSCOPE_BASIC_AUTH_USER", &settings->user},
        {"PYROSCOPE_BASIC_AUTH_PASSWORD", &settings->password},
        {"PYROSCOPE_AUTH_TOKEN", &settings->token},
    };
    *settings = (struct push_settings){.url = url};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = *variables[i].value = variable(variables[i].name);
        if (value && has_control_character(value))
            return fail(error, "%s holds a line break or another control character",
                        variables[i].name);
    }
    for (const char *next = settings->application; next && *next; next++)
        if (!is_application_character(*next))
            return fail(error, "PYROSCOPE_APPLICATION_NAME takes letters, digits and _.-/");
    if (settings->labels && !are_labels(settings->labels))
        return fail(error, "PYROSCOPE_LABELS takes name=value,... with letters, digits, _ and . "
                           "in a name, and no } in a value");
    if (!settings->user != !settings->password)
        return fail(error, "set both PYROSCOPE_BASIC_AUTH_USER and PYROSCOPE_BASIC_AUTH_PASSWORD");
    return check_url(url, error);
}
