/* For tests that read binaries in their own process, as only the symbolizer does in wick. */
#ifndef WICK_TEST_BARE_CONTEXT_H
#define WICK_TEST_BARE_CONTEXT_H

#include "symbolize/binary.h"

static void drop_note(const char *text)
{
}

static int refuse_download(const char *build_id)
{
    return -1;
}

static struct activity bare_activity;
static const struct reading_context bare_context = {false, &bare_activity, drop_note,
                                                    refuse_download};

#endif
