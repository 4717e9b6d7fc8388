/* Finds the shape of a frame from the x86-64 code that .NET's compilers write.
 *
 * The frame pointer is not enough. A small method has none even if it makes calls, and a method
 * that was replaced in mid-loop runs below its first version's frame, which the chain leaves out.
 */
#ifndef WICK_SYMBOLIZE_DOTNET_FRAME_RULE_H
#define WICK_SYMBOLIZE_DOTNET_FRAME_RULE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PROLOGUE_BYTES = 128, EPILOGUE_BYTES = 32 };

/* Both offsets are from the stack pointer. */
struct frame_rule {
    uint32_t return_offset;
    uint32_t saved_fp_offset;
    bool saves_fp;
    bool has_own_fp; /* it points at the saved one, and holds even if the stack pointer has moved */
    bool replaces_frame; /* its return address leads to the first version of the same call */
};

/* The rule once the method has run this much of its start. */
struct frame_rule frame_rule_of_prologue(const uint8_t *code, size_t size);

/* Returns false unless the code is a part of an epilogue that has already freed the locals.
 * bytes_before and bytes_after say how far the method extends on each side of it. */
bool frame_rule_of_epilogue(const uint8_t *code, size_t size, uint64_t bytes_before,
                            uint64_t bytes_after, struct frame_rule *rule);

#endif
