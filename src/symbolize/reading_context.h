/* What the code that reads files needs from the symbolizer process around it. */
#ifndef WICK_SYMBOLIZE_READING_CONTEXT_H
#define WICK_SYMBOLIZE_READING_CONTEXT_H

#include "symbolize/protocol.h"

struct reading_context {
    bool is_hurried; /* see symbolizer_hurry */
    struct activity *activity;
    void (*add_note)(const char *text);
    int (*download)(const char *build_id); /* returns a debug file's descriptor, or -1 */
};

#endif
