#include "host/signal/sample.h"

#include "arch/signal_entry.h"
#include "context.h"
#include "host/signal/channel.h"
#include "host/signal/host_signal.h"
#include "host/signal/kernel.h"
#include "host/signal/runtime.h"
#include "host/signal/unknown_filter.h"
#include "wire/frame_chain.h"
#include "wire/thread_activity.h"

#include <sys/prctl.h>

enum { MAX_NAME_SEARCHES = 16 };

/* A runtime's heap is read outside the fault guard, so only through the kernel. */
static bool find_whole_name(struct thread *thread, const char *cut_name, char *whole)
{
    bool is_new = !bytes_equal(cut_name, thread->name, THREAD_NAME_BYTES - 1);
    /* It may be whole already, and a search for what is not there costs many system calls. */
    bool has_whole = thread->name[THREAD_NAME_BYTES - 1];
    thread->name_searches = is_new || has_whole ? 0 : MIN(thread->name_searches + 1, UINT8_MAX);
    if (thread->name_searches >= MAX_NAME_SEARCHES || !memory_copies_by_kernel(thread->tid))
        return false;
    for (int i = 0; i < MAX_RUNTIMES; i++)
        if (thread->runtimes[i].thread && active_runtimes[i]->find_thread_name &&
            active_runtimes[i]->find_thread_name(thread->runtimes[i].thread, cut_name, whole))
            return true;
    return false;
}

static bool is_of_a_runtime(const struct thread *thread)
{
    uint64_t known = 0;
    for (int i = 0; i < MAX_RUNTIMES; i++)
        known |= thread->runtimes[i].thread;
    return known;
}

/* The index of a runtime that knows the thread and names its threads itself, or -1. */
static int find_naming_runtime(const struct thread *thread)
{
    for (int i = 0; i < MAX_RUNTIMES; i++)
        if (thread->runtimes[i].thread && active_runtimes[i]->names_threads)
            return i;
    return -1;
}

static bool name_is_due(const struct thread *thread)
{
    int runtime = find_naming_runtime(thread);
    return !thread->name[0] || thread->renamings != thread_renamings ||
           (runtime >= 0 && thread->runtimes[runtime].thread != thread->named_record);
}

static bool find_runtime_name(struct thread *thread, const char *kernel_name, char *whole)
{
    int runtime = find_naming_runtime(thread);
    if (runtime < 0)
        return false;
    thread->named_record = thread->runtimes[runtime].thread;
    return memory_copies_by_kernel(thread->tid) &&
           active_runtimes[runtime]->find_thread_name(thread->named_record, kernel_name, whole);
}

static void send_name(struct thread *thread, const char *kernel_name)
{
    char whole[WHOLE_THREAD_NAME_BYTES];
    const char *name = kernel_name;
    if (find_runtime_name(thread, kernel_name, whole)) {
        name = whole;
        thread->has_runtime_name = true;
    } else if (thread->has_runtime_name) {
        return; /* the thread has left the runtime, as it does before it ends */
    } else if (is_of_a_runtime(thread) && text_length(name, SIZE_MAX) == THREAD_NAME_BYTES - 1) {
        if (find_whole_name(thread, kernel_name, whole))
            name = whole;
        else if (bytes_equal(name, thread->name, THREAD_NAME_BYTES - 1))
            return; /* a collector may be moving it */
    }
    size_t size = text_length(name, SIZE_MAX) + 1;
    if (!bytes_equal(name, thread->name, size) &&
        channel_send(&(struct record){.type = RECORD_THREAD_NAME, .id = thread->id},
                     sizeof(struct record), name))
        copy_bytes(thread->name, name, size);
}

static void send_own_name(struct thread *thread)
{
    char name[THREAD_NAME_BYTES] = {0};
    thread->renamings = thread_renamings;
    if (kernel_call(SYS_prctl, PR_GET_NAME, name) == 0)
        send_name(thread, name);
}

/* Fails if a sample would get the wrong ones. */
static bool send_labels(struct thread *thread)
{
    uint32_t version = thread->labels.version;
    if (LIKELY(version == thread->labels_version) || version % 2)
        return true;
    size_t size = MIN(thread->labels.count, MAX_LABELS) * sizeof(struct label);
    struct reservation reservation =
        channel_reserve(RECORD_LABELS, 0, thread->id, sizeof(struct labels_record) + size);
    struct labels_record *record = reservation.bytes;
    if (!record)
        return false;
    copy_bytes(record->labels, thread->labels.items, size);
    if (!ring_commit(reservation))
        return false;
    thread->labels_version = version;
    return true;
}

static uint32_t count_shared(const struct thread *thread, const uint64_t *frames, uint32_t count)
{
    const uint64_t *previous = thread->frames[thread->previous_buffer] + thread->previous_count;
    uint32_t shared = 0, limit = MIN(count, thread->previous_count);
    while (shared < limit && *--previous == frames[count - 1 - shared])
        shared++;
    return shared;
}

static size_t copy_size(const struct thread *thread, uint64_t sp)
{
    size_t limit = channel.ship_stacks ? MAX_STACK_COPY_BYTES : GAP_COPY_BYTES;
    bool on_own_stack = sp >= thread->stack_low && sp < thread->stack_top;
    /* The entry point's frame may lie just above the known top. */
    return on_own_stack ? MIN(thread->stack_top + 256 - sp, limit) : limit;
}

static void copy_stack(struct thread *thread, struct stack_copy *copy, size_t size)
{
    const struct walk *walk = &thread->walk;
    uint64_t sp = walk->gap.registers.value[REGISTER_SP];
    copy_bytes(&copy->registers, &walk->gap.registers, sizeof copy->registers);
    copy->first_frame = walk->gap_depth;
    copy->runtime_module = walk->runtime_module;
    copy->is_32_bit = false;
    copy->chain_count = 0;
    copy->pc_is_return_address = walk->gap.pc_is_return_address;
    copy->address = sp - RED_ZONE_BYTES;
    copy->size = memory_copy(thread->tid, copy->bytes, copy->address, size);
    if (copy->size == 0) {
        copy->address = sp;
        copy->size = memory_copy(thread->tid, copy->bytes, sp, size);
    }
}

static bool read_through_window(void *memory, uint64_t address, uint64_t *word)
{
    return memory_read_through_window(memory, address, word);
}

static void add_frame_chain(struct walk *walk, struct stack_copy *copy)
{
    copy->chain_count = frame_chain_follow(
        walk->gap.registers.value[REGISTER_FP], read_through_window, &walk->memory,
        (uint64_t *)(copy->bytes + stack_copy_chain_offset(copy)));
}

static bool send_sample(struct thread *thread, const struct sample_record *model, uint32_t count)
{
    uint16_t flags = model->header.flags;
    const struct walk *walk = &thread->walk;
    uint32_t shared = walk->has_gap ? 0 : count_shared(thread, walk->frames, count);
    size_t frame_bytes = (count - shared) * sizeof(uint64_t), copy_bytes_wanted = 0;
    size_t size = sizeof(struct sample_record) + frame_bytes;
    bool has_chain = walk->has_gap && host_signals.has_go;
    if (walk->has_gap) {
        flags |= SAMPLE_COPY | (channel.ship_stacks ? SAMPLE_REFERENCE : 0);
        copy_bytes_wanted =
            RED_ZONE_BYTES + copy_size(thread, walk->gap.registers.value[REGISTER_SP]);
        size += sizeof(struct stack_copy) + copy_bytes_wanted;
        size += has_chain ? (1 + MAX_CHAIN_LINKS) * sizeof(uint64_t) : 0; /* one is padding */
    }

    struct reservation reservation = channel_reserve(RECORD_SAMPLE, flags, thread->id, size);
    struct sample_record *record = reservation.bytes;
    if (!record)
        return false;
    record->header.subject = model->header.subject;
    record->time_ns = model->time_ns;
    record->weight_ns = model->weight_ns;
    record->cpu_ns = model->cpu_ns;
    record->shared_count = shared;
    record->frame_count = count - shared;
    copy_bytes(record->frames, walk->frames, frame_bytes);
    struct stack_copy *copy = (struct stack_copy *)(record->frames + count);
    if (walk->has_gap)
        copy_stack(thread, copy, copy_bytes_wanted);
    if (has_chain)
        add_frame_chain(&thread->walk, copy);
    if (!ring_commit(reservation))
        return false;

    thread->previous_buffer ^= 1;
    /* The worker may replace frames from a copy, so those are not a base for the next sample. */
    thread->previous_count = walk->has_gap ? 0 : count;
    return true;
}

static void ship_whole_stack(struct walk *walk)
{
    static _Atomic uint32_t noted_epoch;
    walk->has_gap = !walk->runtime_module;
    walk->gap_depth = 0;
    copy_bytes(&walk->gap, &walk->start.cursor, sizeof walk->gap);
    if (!walk->has_gap)
        channel_note_once(
            &noted_epoch,
            "libunwind knows no language's frames, so stacks that have them come from the "
            "fast unwinder, and are not compared.");
}

static uint32_t walk_stack(struct thread *thread, void *context)
{
    struct walk *walk = &thread->walk;
    /* A tick that came together with a signal of the host's stands for the code that both met. */
    bool is_beside_signal = context_pc(context) == (uintptr_t)host_handler_unmasked;
    walk_begin(walk, is_beside_signal ? context_for_host_handler(context) : context,
               thread->frames[thread->previous_buffer ^ 1], thread->tid, thread->stack_low,
               thread->stack_top);
    walk_expect(walk, thread->frames[thread->previous_buffer], thread->previous_count);
    if (UNLIKELY(channel.ship_stacks))
        walk_mark_start(walk);
    walk->generated_code_is_gap = !active_runtimes[0];
    bool reached_root = active_runtimes[0] ? runtime_walk(thread, context) : walk_all(walk);
    /* A runtime may have cut the frame off, and a deep walk overwritten it. */
    walk->has_gap = walk->has_gap && walk->depth <= MAX_FRAMES && walk->gap_depth < walk->depth &&
                    walk->frames[walk->gap_depth] == walk->gap_word;
    if (UNLIKELY(channel.ship_stacks))
        ship_whole_stack(walk);
    return walk_finish(walk, reached_root);
}

static void take_sample(struct thread *thread, struct weight weight, void *context)
{
    struct meter *meter = &thread->meter;
    bool may_defer = !meter->deferred_ns;
    if (UNLIKELY(meter->deferred_ns + weight.ns < meter->stride_ns)) {
        meter->deferred_ns += weight.ns;
        channel.ring.control->held_down_ns += weight.ns;
        return;
    }
    weight.ns += meter->deferred_ns;
    meter->deferred_ns = 0;
    struct sample_start start = meter_begin_sample(meter);
    int64_t now_ns = start.time_ns;

    if (UNLIKELY(now_ns > channel.populate_at_ns)) {
        channel.populate_at_ns = INT64_MAX;
        kernel_call(SYS_madvise, channel.ring.control, ring_bytes(channel.ring.cell_count),
                    POPULATE_FOR_WRITING);
    }

    bool sent = thread_announce(thread) && send_labels(thread);
    if (sent) {
        rule_cache_prepare();
        ring_prefetch(&channel.ring);
        uint32_t count = walk_stack(thread, context);
        if (UNLIKELY(thread->walk.is_unsettled) && may_defer) {
            meter->deferred_ns = weight.ns;
            return;
        }
        if (name_is_due(thread) || weight.cpu_ns)
            send_own_name(thread);
        struct sample_record model = {.header.flags = weight.exact ? SAMPLE_EXACT : 0,
                                      .time_ns = now_ns,
                                      .weight_ns = weight.ns,
                                      .cpu_ns = weight.cpu_ns};
        sent = send_sample(thread, &model, count);
        meter_end_sample(meter, start, weight.ns);
    }
    if (LIKELY(sent)) {
        meter_account(meter, weight);
    } else {
        channel.ring.control->lost_samples++;
        channel.ring.control->lost_ns += meter_exclude(meter);
        channel_check_worker(now_ns, 300 * NS_PER_S);
    }
    channel_check_attacher(now_ns);
}

void sample_tick(struct thread *thread, struct tick tick, void *context)
{
    bool was_open = channel.open;
    uint32_t epoch = channel.epoch;
    if (!channel_enter()) {
        if (was_open && channel.open && epoch == channel.epoch) /* the worker has stopped */
            thread_delete_timer(thread);
        return;
    }
    if (LIKELY(thread->armed_epoch == channel.epoch)) {
        unknown_filter_check_first();
        struct weight weight = meter_weigh(&thread->meter, tick, thread->timer);
        thread->is_sampling = true;
        if (UNLIKELY(channel.paused))
            meter_exclude(&thread->meter);
        else if (weight.ns > 0)
            take_sample(thread, weight, context);
        thread->is_sampling = false;
        if (tick.is_perf)
            meter_follow_rate(&thread->meter, thread->id);
        if (channel.may_pause_perf)
            switch_watch_check(&thread->switch_watch, &thread->meter, thread->id, tick);
    }
    channel_leave();
}

struct hooked_sample {
    struct sample_record *model;
    bool is_sent;
};

static void take_hooked_sample(void *argument)
{
    enum { SAMPLES_PER_NAME = 64 };
    struct hooked_sample *sample = argument;
    struct thread *thread = current_thread;
    if (!thread_announce(thread) || !send_labels(thread))
        return;
    thread->awaits_lock = false;
    uint32_t count = walk_stack(thread, &thread->hook_context);
    struct record *header = &sample->model->header;
    if (thread->awaits_lock && header->flags & SAMPLE_MAYBE_IDLE)
        header->flags = header->flags % (1 << SAMPLE_STATE_SHIFT) | ACTIVITY_LOCK
                                                                        << SAMPLE_STATE_SHIFT;
    if (name_is_due(thread) || sample->model->time_ns / NS_PER_US % SAMPLES_PER_NAME == 0)
        send_own_name(thread);
    sample->is_sent = send_sample(thread, sample->model, count);
}

/* Does what the kernel does for a tick: blocks all signals, and moves to the signal stack. */
bool sample_event(struct sample_record *model)
{
    struct thread *thread = current_thread ?: thread_claim_found();
    if (!thread || thread->is_sampling)
        return false;
    struct hooked_sample sample = {model, false};
    unknown_filter_check_first();
    uint64_t all = ~UINT64_C(0), mask = 0;
    if (kernel_call(SYS_rt_sigprocmask, SIG_SETMASK, &all, &mask, sizeof mask) < 0)
        return false;
    thread->is_sampling = true;
    thread->hook_context.uc_stack = thread_signal_stack(thread);
    context_capture(&thread->hook_context);
    /* A handler of the host's may be running there, with too little room left. */
    if ((uintptr_t)thread - context_sp(&thread->hook_context) >= SIGNAL_STACK_BYTES)
        call_on_stack(&sample, take_hooked_sample, thread);
    thread->is_sampling = false;
    kernel_change_mask(SIG_SETMASK, mask);
    channel_check_attacher(model->time_ns);
    return sample.is_sent;
}
