#include "host/ruby/signal/frame_table.h"

#include "common/macros.h"
#include "host/ruby/signal/layout.h"
#include "host/signal/runtime.h"

struct frame_table frame_table;

bool frame_table_enter(void)
{
    frame_table.users++;
    if (!frame_table.closed)
        return true;
    frame_table_leave();
    return false;
}

void frame_table_leave(void)
{
    frame_table.users--;
}

static uint32_t first_slot(VALUE frame)
{
    return (frame * UINT64_C(0x9e3779b97f4a7c15) >> 40) % FRAME_SLOTS;
}

struct frame_entry *frame_table_find(VALUE frame)
{
    for (uint32_t slot = first_slot(frame), link; (link = frame_table.slots[slot]);
         slot = (slot + 1) % FRAME_SLOTS)
        if (frame_table.entries[link - 1].frame == frame)
            return &frame_table.entries[link - 1];
    return NULL;
}

void frame_table_prefetch(const VALUE *frames, int count)
{
    for (int i = 0; i < count; i++)
        __builtin_prefetch((const void *)&frame_table.slots[first_slot(frames[i])]);
    for (int i = 0; i < count; i++) {
        uint32_t link = frame_table.slots[first_slot(frames[i])];
        if (link)
            __builtin_prefetch(&frame_table.entries[link - 1]);
    }
}

void frame_table_link(uint32_t index)
{
    uint32_t slot = first_slot(frame_table.entries[index].frame);
    while (!atomic_compare_exchange_strong(&frame_table.slots[slot], &(uint16_t){0}, index + 1))
        slot = (slot + 1) % FRAME_SLOTS;
}

static bool is_taken(uint32_t id)
{
    for (uint32_t index = 0; index < frame_table.count; index++)
        if (frame_table.entries[index].id == id)
            return true;
    return false;
}

/* A server that evaluates a template for each request uses all ids within weeks. When they start
 * over, the frames that stayed in the table still have theirs. */
static uint32_t unused_id(void)
{
    static _Atomic uint32_t highest;
    uint32_t id;
    do
        id = function_name_new_id();
    while (id && id <= highest && is_taken(id));
    if (id > highest)
        highest = id;
    return id;
}

/* Two threads may add the same frame. Its two ids then get the same name. */
static struct frame_entry *add(VALUE frame, enum frame_state state)
{
    uint32_t index = frame_table.count, id = unused_id();
    do
        if (index == MAX_FRAME_ENTRIES || !id)
            return NULL;
    while (!atomic_compare_exchange_weak(&frame_table.count, &index, index + 1));

    struct frame_entry *entry = &frame_table.entries[index];
    entry->frame = frame;
    entry->id = id;
    entry->epoch = 0;
    entry->needs_name = false;
    entry->state = state;
    frame_table_link(index);
    return entry;
}

uint32_t frame_table_id(VALUE frame, enum frame_state state_if_new)
{
    if (!frame || frame % sizeof frame != 0)
        return 0;
    struct frame_entry *entry = frame_table_find(frame);
    if (!entry && !(flags_are_of_frame(word_at(frame, 0)) && (entry = add(frame, state_if_new))))
        return 0;
    if (UNLIKELY(entry->epoch != channel.epoch || entry->names_epoch != channel.names_epoch)) {
        entry->names_epoch = channel.names_epoch;
        entry->epoch = channel.epoch;
        entry->needs_name = true;
        frame_table.needs_names = true;
    }
    if (UNLIKELY(!entry->used))
        entry->used = true;
    return entry->id;
}
