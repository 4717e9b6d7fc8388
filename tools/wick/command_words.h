#ifndef WICK_TOOLS_COMMAND_WORDS_H
#define WICK_TOOLS_COMMAND_WORDS_H

#include <stdbool.h>
#include <wordexp.h>

/* Splits a shell command that is one program and its arguments, so that it can run without a shell.
 * Returns false if it needs one. Otherwise the caller calls wordfree. */
bool command_words(const char *command, wordexp_t *words);

#endif
