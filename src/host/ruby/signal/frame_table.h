/* Gives ids to Ruby's frames in a signal handler. Naming one allocates, so that is left to a
 * postponed job, and the table keeps the frame alive and in place until then; see ../names.c.
 *
 * Handlers only add entries. Only code that holds the GVL changes a frame or removes an entry. */
#ifndef WICK_HOST_RUBY_SIGNAL_FRAME_TABLE_H
#define WICK_HOST_RUBY_SIGNAL_FRAME_TABLE_H

#include "host/ruby/signal/vm.h"

enum { MAX_FRAME_ENTRIES = 1 << 15, FRAME_SLOTS = 2 * MAX_FRAME_ENTRIES };

enum frame_state {
    FRAME_UNWRITTEN,
    /* A tick may find a control frame half written, with a leftover that has died since. Marking
     * or naming that would crash. */
    FRAME_SUSPECT,
    FRAME_ALIVE,
    FRAME_DEAD,
};

struct frame_entry {
    _Atomic VALUE frame; /* 0 once dead */
    uint32_t id;
    _Atomic uint32_t epoch, names_epoch; /* the channel's, at the last use */
    _Atomic uint8_t state;
    _Atomic bool needs_name;
    _Atomic bool used; /* since the last major GC */
};

struct frame_table {
    _Atomic uint32_t users; /* between frame_table_enter and frame_table_leave */
    _Atomic bool closed;
    _Atomic bool needs_names;
    _Atomic uint32_t count;
    struct frame_entry *entries; /* MAX_FRAME_ENTRIES of them */
    _Atomic uint16_t *slots;     /* FRAME_SLOTS of them, each an entry's index plus 1, or 0 */
};
extern struct frame_table frame_table;

bool frame_table_enter(void);
void frame_table_leave(void);

struct frame_entry *frame_table_find(VALUE frame);
void frame_table_link(uint32_t index);

/* Ruby evicts the table from the CPU's caches between ticks. This fetches a stack's part at once.
 */
void frame_table_prefetch(const VALUE *frames, int count);

/* Needs the channel entered, and may fault. Returns 0 if it is no frame, or the table is full. */
uint32_t frame_table_id(VALUE frame, enum frame_state state_if_new);

#endif
