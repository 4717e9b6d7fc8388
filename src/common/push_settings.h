/* What --push takes from the environment. The library checks it too, since a worker that it starts
 * has no stderr to complain to. */
#ifndef WICK_COMMON_PUSH_SETTINGS_H
#define WICK_COMMON_PUSH_SETTINGS_H

#include "common/error.h"

#include <stdbool.h>

struct otlp_settings {
    bool is_whole_url, is_gzipped;
    const char *headers, *timeout, *certificate, *client_certificate, *client_key;
};

/* All texts but the URL are NULL if unset or empty. */
struct push_settings {
    const char *url;
    const char *application, *labels;
    const char *tenant, *user, *password, *token; /* for Pyroscope */
    bool is_otlp;
    struct otlp_settings otlp;
};

/* No message repeats a value, which may be a secret. */
int push_settings_read(struct push_settings *settings, const char *url, struct error *error);

/* Whether Pyroscope allows the character in an application's name. */
bool is_application_character(char character);

#endif
