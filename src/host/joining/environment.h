/* WICK_OPTIONS, through which descendants find the session. It works on environ itself, since
 * shells replace getenv and setenv with versions that are not ready before main. */
#ifndef WICK_HOST_JOINING_ENVIRONMENT_H
#define WICK_HOST_JOINING_ENVIRONMENT_H

#include "wire/foreign_program.h"
#include "wire/session_key.h"

const char *environment_get(const char *name);

/* Whether LD_PRELOAD holds this name. */
bool environment_preloads(const char *name);

/* Appends the key to the variable; with NULL, a key that turns descendants off. */
void environment_add_key(const struct session_key *key);

/* Writes the current key over an older one in that environment. */
void environment_update_key(char *const *envp);

/* Makes our entry in LD_PRELOAD absolute, for descendants that change their folder. */
void environment_anchor_preload(void);

/* Updates the key. If the new program could not load this library, as after a chroot or a change of
 * user, its loader would say so on stderr: then returns the room that the next function needs. */
size_t environment_prepare_exec(const struct program *program, char *const *envp);
char **environment_without_us(char *const *envp, void *room);

/* Both in one, for calls that start a shell and take no environment: this changes the host's. */
void environment_prepare_shell(void);

#endif
