/* What --push takes from the environment. The library checks it too, since a worker that it starts
 * has no stderr to complain to. */
#ifndef WICK_COMMON_PUSH_SETTINGS_H
#define WICK_COMMON_PUSH_SETTINGS_H

#include "common/error.h"

#include <stdbool.h>

/* All but the URL are NULL if unset or empty. */
struct push_settings {
    const char *url;
    const char *application, *labels, *tenant;
    const char *user, *password, *token;
};

/* No message repeats a value, which may be a secret. */
int push_settings_read(struct push_settings *settings, const char *url, struct error *error);

/* Whether Pyroscope allows the character in an application's name. */
bool is_application_character(char character);

#endif
