#include "host/ruby/signal/stack.h"

#include "common/frame_kinds.h"
#include "host/ruby/signal/evaluated.h"
#include "host/ruby/signal/frame_table.h"
#include "host/ruby/signal/job.h"
#include "host/ruby/signal/layout.h"
#include "host/ruby/signal/native_part.h"
#include "host/ruby/signal/thread_name.h"

struct ruby_vm ruby;

#define GC_ANY "(garbage collection)"

enum outcome {
    STACK_NATIVE,     /* the thread runs no Ruby code */
    STACK_UNREADABLE, /* the VM is in the middle of changing it */
    STACK_WHOLE,
    STACK_WITHOUT_ROOT,
};

struct capture {
    struct thread *thread;
    struct runtime_state *state;
    void *context;
    enum outcome outcome;
    bool collects; /* this thread runs the GC */
    bool has_lines;
    VALUE frames[MAX_FRAMES];
    int lines[MAX_FRAMES];
};

static uint64_t gc_word(const char *name)
{
    return word_of_function(function_name_of(FUNCTION_GC, name), 0, 0);
}

static void push_gc_frame(struct walk *walk, const char *name)
{
    uint64_t word = gc_word(name);
    walk_push(walk, word_function_id(word) ? word : WORD_SKIPPED);
}

/* The collector's own functions give way to its phase. What it calls, such as free, stays. */
static void push_gc_frames(struct walk *walk)
{
    walk->depth = count_frames_outside_ruby(walk);
    VALUE phase = ruby.rb_gc_latest_gc_info(ruby.symbols.state);
    if (phase == ruby.symbols.marking || phase == ruby.symbols.sweeping)
        push_gc_frame(walk, phase == ruby.symbols.marking ? "(marking)" : "(sweeping)");
    push_gc_frame(walk, GC_ANY);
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

/* A sleeper's record has the argument of the function that would wake it, which is that record, and
 * next the Mutex that it is locking, if any. */
static bool is_locking(VALUE thread)
{
    enum { FIRST_WORD = 8, END_WORD = 64 }; /* it starts with the links of lists */
    VALUE record = word_at(thread, WRAPPED_DATA_WORD);
    for (int i = FIRST_WORD; i < END_WORD; i++)
        if (word_at(record, i - 1) == record)
            return word_at(record, i) &&
                   (word_at(word_at(record, i), 0) & TYPE_MASK) == TYPE_WRAPPED;
    return false;
}

/* From 3.3 on, the threads of all Ractors but the first share native ones. */
void ruby_note_ractors(VALUE thread)
{
    enum { RACTOR_COUNT_WORD = 3 }; /* of the VM, in its low half */
    static _Atomic uint32_t noted_epoch;
    bool is_from_3_3 = ruby.trigger_job;
    VALUE vm = word_at(word_at(thread, WRAPPED_DATA_WORD), VM_WORD);
    if (is_from_3_3 && (uint32_t)word_at(vm, RACTOR_COUNT_WORD) > 1)
        channel_note_once(&noted_epoch, "Waiting threads of Ractors other than the main one are "
                                        "missing: they hold no native thread.");
}

/* Runs under the fault guard: rb_profile_frames follows stale pointers while a closure moves to
 * the heap, while the JIT pushes a frame, and while the heap is compacted. */
static void capture_stack(void *argument)
{
    struct capture *capture = argument;
    struct walk *walk = &capture->thread->walk;

    /* A thread that never entered Ruby might allocate Ruby's TLS if we asked about it. That does no
     * harm in the reader, whose walk may have guessed its way to a false root. */
    bool reached_root = walk_to_interpreter(capture->thread, capture->context) == WALK_ROOT &&
                        !runtime_walks_sleeper(capture->thread);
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
    capture->state->thread = ruby.rb_thread_current();
    if (is_prepared && capture->has_lines)
        restore_evaluated_frames(capture->state->thread, capture->frames, count);
    uint64_t leaf_word = walk->depth ? walk->frames[0] : 0;
    if (is_prepared)
        capture->outcome = push_ruby_frames(capture, count);
    if (!is_prepared || frame_table.needs_names)
        job_request(capture->thread, leaf_word);
    if (capture->context == &capture->thread->hook_context && channel.times_locks)
        capture->thread->awaits_lock = is_locking(capture->state->thread);
    if (is_prepared && channel.samples_idle_time) /* the reader may meet no sleeper of Ruby's */
        ruby_note_ractors(capture->state->thread);
}

/* Returns false if a fault cut it short. */
static bool try_capture(struct capture *capture, bool with_lines)
{
    enum { MAX_STACK_BYTES = 16 << 20 };
    struct walk *walk = &capture->thread->walk;
    walk_rewind(walk);
    if (!walk->memory.direct_size) /* a fiber's stack, say, which the guard lets us read in place */
        walk->memory.direct_size = MAX_STACK_BYTES;
    capture->has_lines = with_lines;
    return fault_guard_run(capture->thread, capture->context, capture_stack, capture);
}

/* No Ruby stack changes during one run of the GC, so the previous sample's will do. */
static bool repeat_ruby_frames(struct thread *thread)
{
    const uint64_t *previous = thread->frames[thread->previous_buffer];
    uint64_t gc = gc_word(GC_ANY);
    uint32_t first = 0;
    for (uint32_t i = 0; i < thread->previous_count; i++)
        if (word_kind(previous[i]) == WORD_MODULE || previous[i] == gc)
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
    bool in_same_gc = gc_run && gc_run == capture->state->data;
    capture->state->data = gc_run;
    if (capture->outcome >= STACK_WHOLE)
        return capture->outcome == STACK_WHOLE;

    walk_rewind(walk);
    walk_native(walk);
    if (!capture->collects) {
        walk->depth = MIN(walk->depth, count_frames_outside_ruby(walk) + 1);
        return false;
    }
    push_gc_frames(walk);
    return in_same_gc && repeat_ruby_frames(thread);
}

static enum runtime_claim claim_stack(struct thread *thread, struct runtime_state *state,
                                      void *context)
{
    if (!*ruby.argv0 || !frame_table_enter())
        return CLAIM_NONE;
    struct capture capture; /* too large to clear */
    capture.thread = thread;
    capture.state = state;
    capture.context = context;
    capture.outcome = STACK_NATIVE;
    capture.collects = false;

    /* The JIT leaves a stale pc in a frame, and finding a line for that may fault. */
    if (!try_capture(&capture, true) && capture.outcome == STACK_UNREADABLE)
        try_capture(&capture, false);
    frame_table_leave();
    if (capture.outcome == STACK_NATIVE)
        return CLAIM_NONE;
    bool is_whole = finish_stack(&capture);
    thread->walk.runtime_module = ruby_module_id(&thread->walk);
    return is_whole ? CLAIM_WHOLE : CLAIM_WITHOUT_ROOT;
}

struct runtime ruby_runtime = {.claim = claim_stack, .find_thread_name = find_ruby_thread_name};
