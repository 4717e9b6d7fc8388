/* Names and lines of CPython's code objects. All of this may fault. */
#ifndef WICK_HOST_PYTHON_SIGNAL_CODE_H
#define WICK_HOST_PYTHON_SIGNAL_CODE_H

#include "host/python/signal/layout.h"
#include "host/signal/runtime.h"

#include <stdbool.h>
#include <stdint.h>

struct code_position {
    uint64_t code;
    int64_t offset; /* of the instruction, in bytes */
};

/* Fails if the frame has no code object. */
bool code_position_of(python_word_reader *read, uint64_t frame, struct code_position *position);

/* Whether it is the interpreter's own, and in no traceback. */
bool code_is_shim(uint64_t code);

/* 0 if its names are no strings, which they are in any live code object. frame is 0 for
 * suspended code. */
uint64_t code_frame_word(struct code_position position, uint64_t frame, enum frame_flag flags);

#endif
