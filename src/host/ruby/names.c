#include "host/ruby/names.h"

#include "common/frame_kinds.h"
#include "host/ruby/signal/frame_table.h"
#include "host/ruby/signal/layout.h"
#include "host/signal/runtime.h"

#include <string.h>

enum { CONFIRMED_FRAMES = 256 };

/* Ractors run in parallel, and naming may start a GC: entries must not move meanwhile. */
static _Atomic bool is_naming;

static struct frame_entry *entries_end(void)
{
    return frame_table.entries + frame_table.count;
}

static void await_ticks(void)
{
    while (frame_table.users)
        kernel_call(SYS_sched_yield);
}

bool names_map_table(void)
{
    frame_table.entries = runtime_map_table(MAX_FRAME_ENTRIES * sizeof *frame_table.entries);
    frame_table.slots = runtime_map_table(FRAME_SLOTS * sizeof *frame_table.slots);
    return frame_table.entries && frame_table.slots;
}

void names_close_table(void)
{
    frame_table.closed = true;
    await_ticks();
}

void names_follow_fork(void)
{
    frame_table.users = 0;
    is_naming = false;
}

/* With the table closed. */
static void relink_and_open(void)
{
    memset(frame_table.slots, 0, FRAME_SLOTS * sizeof *frame_table.slots);
    for (uint32_t index = 0; index < frame_table.count; index++)
        frame_table_link(index);
    frame_table.closed = ruby.state == VM_ENDED;
}

static bool awaits_name(const struct frame_entry *entry)
{
    return entry->needs_name && entry->epoch == channel.epoch && channel.open;
}

/* Lets go of what was not used since the last call, so that code which is dead can be collected. */
static void forget_unused(void)
{
    names_close_table();
    uint32_t kept = 0;
    for (struct frame_entry *entry = frame_table.entries; entry < entries_end(); entry++) {
        struct frame_entry *place = &frame_table.entries[kept];
        if (entry->state != FRAME_UNWRITTEN && (awaits_name(entry) || entry->used)) {
            memmove(place, entry, sizeof *entry);
            place->used = false;
            kept++;
        }
    }
    memset(frame_table.entries + kept, 0, (frame_table.count - kept) * sizeof *frame_table.entries);
    frame_table.count = kept;
    relink_and_open();
}

/* Its page may be gone. */
static VALUE flags_of_suspect(const struct frame_entry *entry)
{
    VALUE flags = 0;
    runtime_peek(&flags, entry->frame, sizeof flags);
    return flags;
}

/* Only while no sweep is under way: what was found dead has then been wiped. */
static void judge_suspect(struct frame_entry *entry)
{
    bool is_alive = flags_are_of_frame(flags_of_suspect(entry));
    entry->state = is_alive ? FRAME_ALIVE : FRAME_DEAD;
    if (!is_alive)
        entry->frame = 0;
}

void names_mark(void *unused)
{
    static size_t aged_at;
    if (!ruby.rb_during_gc()) /* only a look at the heap */
        return;
    if (!is_naming && aged_at != ruby.rb_gc_count() &&
        ruby.rb_gc_latest_gc_info(ruby.symbols.major_by) != ruby.nil) {
        aged_at = ruby.rb_gc_count();
        forget_unused();
    }
    await_ticks();
    for (struct frame_entry *entry = frame_table.entries; entry < entries_end(); entry++) {
        if (entry->state == FRAME_SUSPECT)
            judge_suspect(entry);
        if (entry->state == FRAME_ALIVE)
            ruby.rb_gc_mark_maybe(entry->frame); /* which also pins it */
    }
}

/* Entries that came after the marking are not pinned. */
void names_follow_compaction(void *unused)
{
    names_close_table();
    for (struct frame_entry *entry = frame_table.entries; entry < entries_end(); entry++)
        if (entry->state == FRAME_SUSPECT && (flags_of_suspect(entry) & TYPE_MASK) == TYPE_MOVED)
            entry->frame = ruby.rb_gc_location(entry->frame);
    relink_and_open();
}

static bool send_name(uint32_t id, uint32_t line, const char *name, const char *file)
{
    if (!channel_enter())
        return true;
    char text[MAX_DESCRIPTION_BYTES];
    bool sent =
        channel_send_function(id, FUNCTION_RUBY, line, text, copy_without_addresses(text, name),
                              file, strnlen(file, MAX_DESCRIPTION_BYTES));
    channel_leave();
    return sent;
}

static VALUE describe_and_send(VALUE argument)
{
    const struct frame_entry *entry = (const void *)argument;
    struct frame_description description = describe_frame(entry->frame);
    volatile VALUE name = description.name, file = description.file; /* where the GC sees them */
    const char *name_text = name == ruby.nil ? "" : ruby.rb_string_value_cstr(&name);
    const char *file_text = file == ruby.nil ? "" : ruby.rb_string_value_cstr(&file);
    char path[MAX_SCRIPT_PATH];
    uint32_t hash = hash_of_evaluated(entry->frame, file_text);
    if (hash)
        file_text =
            function_name_made_up_path(hash, (struct text){file_text, strlen(file_text)}, path)
                .bytes;
    return send_name(entry->id, description.line, name_text, file_text) ? RUBY_TRUE : RUBY_FALSE;
}

static bool name_entry(struct frame_entry *entry)
{
    if (entry->state == FRAME_SUSPECT) {
        /* Disabling the GC ends a lazy sweep. */
        if (ruby.rb_gc_latest_gc_info(ruby.symbols.state) == ruby.symbols.sweeping &&
            ruby.rb_gc_disable() == RUBY_FALSE)
            ruby.rb_gc_enable();
        judge_suspect(entry);
    }
    if (entry->state == FRAME_ALIVE) {
        int failed = 0;
        VALUE error = ruby.rb_errinfo();
        VALUE sent = ruby.rb_protect(describe_and_send, (VALUE)entry, &failed);
        if (!failed)
            return sent == RUBY_TRUE;
        ruby.rb_set_errinfo(error);
    }
    return send_name(entry->id, 0, "", "");
}

/* The job runs soon after the tick, so most suspects are still on the stack. */
static void confirm_running_frames(void)
{
    VALUE frames[CONFIRMED_FRAMES];
    int count = ruby.rb_profile_frames(0, CONFIRMED_FRAMES, frames, NULL);
    for (int i = 0; i < count; i++) {
        struct frame_entry *entry = frame_table_find(frames[i]);
        if (entry && entry->state == FRAME_SUSPECT)
            entry->state = FRAME_ALIVE;
    }
}

void names_send(void)
{
    if (!frame_table.needs_names || atomic_exchange(&is_naming, true))
        return;
    frame_table.needs_names = false;
    confirm_running_frames();
    for (struct frame_entry *entry = frame_table.entries; entry < entries_end(); entry++) {
        if (entry->state == FRAME_UNWRITTEN || !awaits_name(entry))
            continue;
        if (!name_entry(entry)) { /* the ring is full */
            frame_table.needs_names = true;
            break;
        }
        entry->needs_name = false;
    }
    if (frame_table.count > MAX_FRAME_ENTRIES * 3 / 4)
        forget_unused();
    is_naming = false;
}
