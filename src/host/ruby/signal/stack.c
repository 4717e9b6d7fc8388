#include "host/ruby/signal/stack.h"

#include "common/frame_kinds.h"
#include "host/ruby/signal/frame_table.h"
#include "host/ruby/signal/job.h"
#include "host/ruby/signal/layout.h"
#include "host/ruby/signal/native_part.h"
#include "host/ruby/signal/thread_name.h"

struct ruby_vm ruby;

enum gc_frame { GC_ANY, GC_MARKING, GC_SWEEPING, GC_FRAME_COUNT };

enum outcome {
    STACK_NATIVE,     /* the thread runs no Ruby code */
    STACK_UNREADABLE, /* the VM is in the middle of changing it */
    STACK_WHOLE,
    STACK_WITHOUT_ROOT,
};

struct capture {
    struct thread *thread;
    enum outcome outcome;
    bool collects; /* this thread runs the GC */
    bool has_lines;
    VALUE frames[MAX_FRAMES];
    int lines[MAX_FRAMES];

    /* How the walk began: */
    struct cursor start;
    uint64_t direct_size;
    bool lacks_frame_pointer;
};

static uint64_t gc_word(enum gc_frame frame)
{
    static const char *const names[] = {"(garbage collection)", "(marking)", "(sweeping)"};
    static _Atomic uint32_t ids[GC_FRAME_COUNT], epochs[GC_FRAME_COUNT];
    if (!ids[frame])
        atomic_compare_exchange_strong(&ids[frame], &(uint32_t){0}, channel_new_id(ID_FUNCTION));
    if (epochs[frame] != channel.epoch &&
        channel_send_function(ids[frame], FUNCTION_GC, 0, names[frame],
                              text_length(names[frame], SIZE_MAX), "", 0))
        epochs[frame] = channel.epoch;
    return word_of_function(ids[frame], 0, 0);
}

/* The collector's own functions give way to its phase. What it calls, such as free, stays. */
static void push_gc_frames(struct walk *walk)
{
    walk->depth = count_frames_outside_ruby(walk);
    VALUE phase = ruby.rb_gc_latest_gc_info(ruby.symbols.state);
    if (phase == ruby.symbols.marking || phase == ruby.symbols.sweeping)
        walk_push(walk, gc_word(phase == ruby.symbols.marking ? GC_MARKING : GC_SWEEPING));
    walk_push(walk, gc_word(GC_ANY));
}

/* Cuts the walk to the native frames that belong under Ruby's. Returns the index of the first Ruby
 * frame to show, and sets leaf_state if that one is certainly alive. */
static int trim_native_frames(struct capture *capture, int count, enum frame_state *leaf_state)
{
    struct walk *walk = &capture->thread->walk;
    if (capture->collects) {
        push_gc_frames(walk);
        return 0;
    }
    struct native_part part = native_part_find(walk, capture->frames, count);
    walk->depth = part.count;
    if (part.count == MAX_FRAMES / 2)
        walk_push(walk, WORD_SKIPPED);
    if (!part.in_c_method)
        return 0;
    if (!method_body(capture->frames[0], METHOD_IN_C))
        return count > 1 && method_body(capture->frames[1], METHOD_IN_C);
    /* A GC that starts after this test waits for us. A sleeper may have woken and moved on. */
    if (!ruby.rb_during_gc() && !runtime_walks_sleeper(capture->thread))
        *leaf_state = FRAME_ALIVE;
    return 0;
}

static enum outcome push_ruby_frames(struct capture *capture, int count)
{
    enum outcome outcome = count < MAX_FRAMES ? STACK_WHOLE : STACK_WITHOUT_ROOT;
    enum frame_state state = FRAME_SUSPECT;
    frame_table_prefetch(capture->frames, count);
    for (int i = trim_native_frames(capture, count, &state); i < count; i++) {
        uint32_t id = frame_table_id(capture->frames[i], state);
        if (id)
            walk_push(&capture->thread->walk, word_of_function(id, MAX(capture->lines[i], 0), 0));
        else if (i > 0 || count == 1 || capture->collects) /* the leaf may be half pushed */
            return STACK_UNREADABLE;
        state = FRAME_SUSPECT;
    }
    return outcome;
}

static int read_frames(struct capture *capture)
{
    static _Atomic VALUE idle_root;
    int *lines = capture->lines;
    int count =
        ruby.rb_profile_frames(0, MAX_FRAMES, capture->frames, capture->has_lines ? lines : NULL);
    for (int i = 0; i < count && !capture->has_lines; i++)
        lines[i] = 0;
    if (count <= 0 || count == MAX_FRAMES)
        return count;

    /* The main thread of 3.1 starts with a frame that runs nothing. */
    VALUE root = capture->frames[count - 1];
    if (capture->has_lines && !lines[count - 1] && !is_method_entry(root))
        idle_root = root;
    return count - (root == idle_root && !lines[count - 1]);
}

/* Runs under the fault guard: rb_profile_frames follows stale pointers while a closure moves to
 * the heap, while the JIT pushes a frame, and while the heap is compacted. */
static void capture_stack(void *argument)
{
    struct capture *capture = argument;
    struct walk *walk = &capture->thread->walk;

    /* A thread that never entered Ruby might allocate Ruby's TLS if we asked about it. */
    bool reached_root = walk_to_interpreter(walk) == WALK_ROOT;
    if ((reached_root && count_frames_outside_ruby(walk) == walk->depth) ||
        !ruby.ruby_native_thread_p())
        return;

    bool is_prepared = ruby.state == VM_PREPARED;
    if (is_prepared) {
        capture->outcome = STACK_UNREADABLE;
        capture->collects = ruby.rb_during_gc() && ruby.ruby_thread_has_gvl_p() &&
                            !runtime_walks_sleeper(capture->thread);
    }
    int count = read_frames(capture);
    if (count <= 0) {
        capture->outcome = STACK_NATIVE;
        return;
    }
    capture->thread->runtime_thread = ruby.rb_thread_current();
    uint64_t leaf_word = walk->depth ? walk->frames[0] : 0;
    if (is_prepared)
        capture->outcome = push_ruby_frames(capture, count);
    if (!is_prepared || frame_table.needs_names)
        job_request(capture->thread, leaf_word);
}

static void rewind_walk(const struct capture *capture)
{
    struct walk *walk = &capture->thread->walk;
    copy_bytes(&walk->cursor, &capture->start, sizeof walk->cursor);
    walk->depth = 0;
    walk->memory.direct_size = capture->direct_size;
    walk->lacks_frame_pointer = capture->lacks_frame_pointer;
}

/* Returns false if a fault cut it short. */
static bool try_capture(struct capture *capture, void *context, bool with_lines)
{
    enum { MAX_STACK_BYTES = 16 << 20 };
    rewind_walk(capture);
    if (!capture->direct_size) /* a fiber's stack, say, which the guard lets us read in place */
        capture->thread->walk.memory.direct_size = MAX_STACK_BYTES;
    capture->has_lines = with_lines;
    return fault_guard_run(capture->thread, context, capture_stack, capture);
}

/* No Ruby stack changes during one run of the GC, so the previous sample's will do. */
static bool repeat_ruby_frames(struct thread *thread)
{
    const uint64_t *previous = thread->frames[thread->previous_buffer];
    uint32_t first = 0;
    for (uint32_t i = 0; i < thread->previous_count; i++)
        if (word_kind(previous[i]) == WORD_MODULE || previous[i] == gc_word(GC_ANY))
            first = i + 1;
    for (uint32_t i = first; i < thread->previous_count; i++)
        walk_push(&thread->walk, previous[i]);
    return first < thread->previous_count;
}

static bool finish_stack(struct capture *capture)
{
    struct thread *thread = capture->thread;
    struct walk *walk = &thread->walk;
    uint64_t gc_run = capture->collects ? ruby.rb_gc_count() + 1 : 0;
    bool in_same_gc = gc_run && gc_run == thread->runtime_data;
    thread->runtime_data = gc_run;
    if (capture->outcome >= STACK_WHOLE)
        return capture->outcome == STACK_WHOLE;

    rewind_walk(capture);
    if (capture->outcome == STACK_NATIVE)
        return walk_all(walk);
    walk_native(walk);
    if (!capture->collects) {
        walk->depth = MIN(walk->depth, count_frames_outside_ruby(walk) + 1);
        return false;
    }
    push_gc_frames(walk);
    return in_same_gc && repeat_ruby_frames(thread);
}

static bool walk_ruby(struct thread *thread, void *context)
{
    struct walk *walk = &thread->walk;
    if (!*ruby.argv0 || !frame_table_enter())
        return walk_all(walk);
    struct capture capture; /* too large to clear */
    capture.thread = thread;
    capture.outcome = STACK_NATIVE;
    capture.collects = false;
    copy_bytes(&capture.start, &walk->cursor, sizeof walk->cursor);
    capture.direct_size = walk->memory.direct_size;
    capture.lacks_frame_pointer = walk->lacks_frame_pointer;

    /* The JIT leaves a stale pc in a frame, and finding a line for that may fault. */
    if (!try_capture(&capture, context, true) && capture.outcome == STACK_UNREADABLE)
        try_capture(&capture, context, false);
    frame_table_leave();
    return finish_stack(&capture);
}

const struct runtime ruby_runtime = {walk_ruby, find_ruby_thread_name};
