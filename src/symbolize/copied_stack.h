/* Unwinds a copy of a thread's registers and stack, in the symbolizer process. The copy is
 * untrusted. */
#ifndef WICK_SYMBOLIZE_COPIED_STACK_H
#define WICK_SYMBOLIZE_COPIED_STACK_H

#include "registers.h"

#include <stdbool.h>
#include <stddef.h>

struct binary;
struct jit_code;

struct copied_stack {
    struct registers registers;
    bool pc_is_return_address; /* the copy starts at a caller, not at the interrupted frame */
    uint64_t address;          /* of bytes[0] in the process */
    const uint8_t *bytes;
    size_t size;
    const uint64_t *chain; /* see wire/frame_chain.h */
    size_t chain_count;

    /* Returns the binary mapped at a run-time address, and its load bias; or NULL. */
    struct binary *(*find_binary)(void *process, uint64_t address, uint64_t *bias);
    void *process;
    bool is_32_bit; /* x86 code, with its registers in the places of their 64-bit namesakes */

    struct jit_code *jit; /* if it has rules for the frames of generated code; or NULL */
    int64_t time_ns;
};

enum copy_unwinder {
    COPY_UNWINDER_LIBUNWIND, /* .eh_frame through libunwind: the reference */
    COPY_UNWINDER_LIBDW,     /* .eh_frame, then .debug_frame, then the frame pointer */
};

/* Stores run-time addresses, leaf first and starting with the copy's own pc, and returns how many.
 * A caller's address is its return address less one, unless a signal interrupted it. The address 0,
 * after the first, stands for frames that are missing. */
size_t copied_stack_unwind(const struct copied_stack *copy, enum copy_unwinder unwinder,
                           uint64_t *addresses, size_t capacity, bool *reached_root);

/* Whether the binary has unwind rules that its process cannot use: .debug_frame, Go's table, or an
 * .eh_frame without its index. */
bool binary_has_offline_rules(struct binary *binary);

#endif
