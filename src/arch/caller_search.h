/* Finds the caller of a frame that has no CFI, for the host's unwinder and the worker's alike.
 *
 * Such code may have no frame of its own. Its frame pointer is then its caller's, and to follow it
 * would drop that caller. And the words on its stack may be return addresses of calls long over. So
 * a word is believed only if its call leads to this function, or nothing speaks against it. */
#ifndef WICK_ARCH_CALLER_SEARCH_H
#define WICK_ARCH_CALLER_SEARCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bare_frame {
    uint64_t pc, sp, fp;
};

enum bare_step { BARE_STEPPED, BARE_UNKNOWN, BARE_BROKEN };

struct process_view {
    void *process;
    bool (*read_word)(void *process, uint64_t address, uint64_t *word);
    bool (*read_code)(void *process, uint64_t address, uint8_t *code,
                      size_t size);                              /* of a module */
    uint64_t (*function_start)(void *process, uint64_t address); /* by CFI; or 0 */
    /* By CFI, from a frame whose pc is a return address. The root's caller is BARE_UNKNOWN. */
    enum bare_step (*step)(void *process, struct bare_frame *frame);
};

struct caller_query {
    struct bare_frame frame; /* fp is 0 if it is not known */
    uint64_t link;           /* the link register, if the CPU has one and it is known */
    uint64_t function_start; /* or 0 if it is not known */
    bool was_interrupted;    /* so pc is no return address */
    bool saves_fp;           /* is known to keep its caller's fp below its return address */
};

enum caller_source {
    CALLER_NOT_FOUND,
    CALLER_FOUND,
    CALLER_BY_FRAME_POINTER,
    CALLER_NONE, /* the frame is the root */
};

/* Fills in the caller only for CALLER_FOUND. */
enum caller_source caller_search(const struct process_view *view, const struct caller_query *query,
                                 struct bare_frame *caller);

#endif
