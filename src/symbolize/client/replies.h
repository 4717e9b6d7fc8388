/* Reads what a symbolizer process sends. It has parsed a stranger's files, so nothing is trusted.
 */
#ifndef WICK_SYMBOLIZE_REPLIES_H
#define WICK_SYMBOLIZE_REPLIES_H

#include "symbolize/client/state.h"

struct reply_bytes {
    const uint8_t *next;
    size_t left;
};

enum reply_outcome {
    REPLY_IS_PARTIAL, /* more bytes must come first */
    REPLY_IS_INVALID,
    REPLY_ANSWERED_QUERY,
    REPLY_ADDED_NOTE,
    REPLY_WANTS_DOWNLOAD,
    REPLY_ENDED_ROUND,
};

/* Takes one reply from the bytes, and stores an answer where the next query says. For a download,
 * *build_id then points to its digits. */
enum reply_outcome reply_take(struct connection *connection, struct reply_bytes *bytes,
                              const char **build_id);

/* Adds the frame for an address that has no answer, such as zstd+0x55a00. */
frame_id nameless_frame(struct symbol_file *file, uint64_t elf_address);

#endif
