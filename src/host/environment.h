/* WICK_OPTIONS, through which descendants find the session. It works on environ itself, since
 * shells replace getenv and setenv with versions that are not ready before main. */
#ifndef WICK_HOST_ENVIRONMENT_H
#define WICK_HOST_ENVIRONMENT_H

#include "wire/session_key.h"

const char *environment_get(const char *name);

/* Whether LD_PRELOAD names this library. */
bool environment_preloads_us(void);

/* Appends the key to the variable; with NULL, a key that turns descendants off. */
void environment_add_key(const struct session_key *key);

/* Rewrites the key in place, so that copies of the environment's pointers see it too. */
void environment_update_key(const struct session_key *key);

/* The path of this library. */
const char *library_path(void);

#endif
