/* Says on stderr how far compare is: a bar on a terminal, and plain lines in a log. */
#ifndef WICK_TOOLS_PROGRESS_H
#define WICK_TOOLS_PROGRESS_H

#include <stdbool.h>

struct progress {
    enum { PROGRESS_NONE, PROGRESS_LINES, PROGRESS_BAR } style;
};

struct progress progress_begin(bool quiet);

/* done is from 0 to 1. The text is ASCII. */
void progress_show(const struct progress *progress, double done, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Takes the bar away. */
void progress_end(const struct progress *progress);

#endif
