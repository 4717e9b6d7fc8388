#include "common/push_settings.h"

#include "common/macros.h"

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
        return fail(error, "push takes a URL that starts with http:// or https://");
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

int push_settings_read(struct push_settings *settings, const char *url, struct error *error)
{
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
    settings->url = url;
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = getenv(variables[i].name);
        *variables[i].value = value && *value ? value : NULL;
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
