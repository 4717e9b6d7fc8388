/* Collapsed stacks as any tool writes them: "root;...;leaf COUNT". */
#ifndef WICK_IMPORT_COLLAPSED_H
#define WICK_IMPORT_COLLAPSED_H

#include "import/input.h"
#include "profile/profile.h"

/* Whether the line, without its newline, ends in a count. */
bool collapsed_recognize_line(const char *line, size_t length);

/* Fills an empty profile. After an error, input->line is the line at fault, if there is one. */
int collapsed_read(struct profile *profile, struct input *input, struct error *error);

#endif
