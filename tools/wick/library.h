/* Where libwick.so is, and how a command's environment asks for it. */
#ifndef WICK_TOOLS_LIBRARY_H
#define WICK_TOOLS_LIBRARY_H

#include "common/options.h"
#include "wire/session_key.h"

/* All return text that the caller frees. */

/* The library that was installed with this executable, or NULL. */
char *library_find(struct error *error);

/* The values of LD_PRELOAD and WICK_OPTIONS. The first can fail, with NULL. */
char *library_preload_value(struct error *error);
char *library_options_value(const struct sampling_options *options, const struct session_key *key);

#endif
