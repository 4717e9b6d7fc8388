/* The return addresses that frame pointers lead to, leaf first, as perf's call chains list them.
 * They go with a copied stack because Go runs its runtime and C code on a second stack. The copy
 * holds only that one, while the frame pointers lead on to the goroutine's. */
#ifndef WICK_WIRE_FRAME_CHAIN_H
#define WICK_WIRE_FRAME_CHAIN_H

#include "wire/records.h"

typedef bool word_reader(void *memory, uint64_t address, uint64_t *word);

/* Returns how many it stored. The frame pointer may hold anything, and so may the result. */
static inline uint16_t frame_chain_follow(uint64_t fp, word_reader *read_word, void *memory,
                                          uint64_t chain[MAX_CHAIN_LINKS])
{
    uint16_t count = 0;
    while (count < MAX_CHAIN_LINKS && fp >> 12 && fp % sizeof fp == 0 &&
           read_word(memory, fp + sizeof fp, &chain[count]) && read_word(memory, fp, &fp))
        count++;
    return count;
}

#endif
