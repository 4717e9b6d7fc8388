/* V8's machine code and bytecode, and their tables of source positions. All of this may fault. */
#ifndef WICK_HOST_NODE_SIGNAL_CODE_H
#define WICK_HOST_NODE_SIGNAL_CODE_H

#include "host/signal/runtime.h"

struct optimized_code {
    uint64_t object;
    uint64_t shared; /* of the function that it was compiled for */
    uint64_t start;  /* of its instructions */
    int64_t offset;  /* of the address that it was found by */
};

/* By an address in it, since a function's current code need not be what a frame runs. meta_map is
 * the map of all maps. */
bool code_find_optimized(uint64_t address, uint64_t meta_map, struct optimized_code *code);

/* Whether code was found near this address before. Unlike the above, it takes any number. */
bool code_is_known_near(uint64_t address);

/* The inlined functions at that address, innermost first, and then its own. */
void code_push_frames(struct walk *walk, const struct optimized_code *code);

/* 0 if the function has none. */
uint64_t bytecode_of_shared(uint64_t shared);

/* By the small integer that an interpreted frame or a suspended generator keeps as its offset. */
int32_t interpreter_position(uint64_t bytecode, uint64_t offset);
/* By an address in the machine code that the baseline compiler made of it. */
int32_t baseline_position(uint64_t bytecode, uint64_t address, uint64_t meta_map);

#endif
