#include "trace/helper/samples.h"

#include "util/clock.h"
#include "wire/frame_chain.h"

/* A copy ends where the stack's mapping does. One that does not, as of a goroutine's stack on the
 * heap, is followed by so many small ones. */
enum {
    COPY_BYTES = MAX_STACK_COPY_BYTES - RED_ZONE_BYTES,
    SMALL_COPY_BYTES = 32 << 10,
    SMALL_COPIES = 63
};
enum { MAX_QUEUED_BYTES = 32 << 20 };

static void publish(struct traced_process *process, struct traced_event event)
{
    pthread_mutex_lock(&process->lock);
    if (event.kind == TRACED_SAMPLE && process->queued_bytes > MAX_QUEUED_BYTES) {
        free(event.stack);
        event = (struct traced_event){TRACED_LOSS, event.tid, .weight_ns = event.weight_ns};
    }
    process->queued_bytes += event.stack_size;
    vector_push(&process->events, event);
    pthread_mutex_unlock(&process->lock);
}

/* Whether the tick came in the kernel. The mark of a page fault is also that of a string
 * instruction that was interrupted, so the process's kernel time must have grown too. */
static bool has_left_kernel(struct traced_process *process, pid_t tid, const cpu_state *state)
{
    int64_t before_ns = process->kernel_ns;
    process->kernel_ns = proc_kernel_ns(process->pid);
    return cpu_ended_call(tid, state, NULL).number != NO_CALL ||
           (cpu_may_repeat_instruction(state) && process->kernel_ns > before_ns);
}

/* Starts as the stack's copy, and moves on when a frame pointer leads out of that. */
struct stack_window {
    pid_t tid;
    uint64_t address;
    const uint8_t *bytes;
    size_t size;
    int moves_left;
    uint8_t room[8 << 10];
};

static bool read_stack_word(void *data, uint64_t address, uint64_t *word)
{
    struct stack_window *window = data;
    if (address - window->address >= window->size - window->size % sizeof *word &&
        window->moves_left-- > 0) {
        window->address = address - sizeof *word; /* a link's second word is read first */
        window->bytes = window->room;
        window->size =
            proc_read_memory(window->tid, window->address, window->room, sizeof window->room);
    }
    uint64_t offset = address - window->address;
    if (offset > window->size || window->size - offset < sizeof *word)
        return false;
    memcpy(word, window->bytes + offset, sizeof *word);
    return true;
}

static void add_frame_chain(uint8_t *stack, struct traced_event *event)
{
    enum { MAX_MOVES = 8 };
    event->stack_size -= event->stack_size % sizeof(uint64_t);
    struct stack_window window = {
        event->tid, event->registers.value[REGISTER_SP], stack, event->stack_size, MAX_MOVES, {0}};
    event->chain_count = frame_chain_follow(event->registers.value[REGISTER_FP], read_stack_word,
                                            &window, (uint64_t *)(stack + event->stack_size));
    event->stack_size += event->chain_count * sizeof(uint64_t);
}

bool sample_capture(struct traced_process *process, struct traced_thread *thread,
                    const cpu_state *state, struct traced_event *event)
{
    pid_t tid = thread->tracee.tid;
    *event = (struct traced_event){TRACED_SAMPLE, tid, .time_ns = clock_ns(CLOCK_MONOTONIC),
                                   .is_32_bit = cpu_is_32_bit(state)};
    if (process->scope != TRACE_ALL_TIME && !has_left_kernel(process, tid, state))
        return false;
    cpu_unwind_registers(state, &event->registers);
    process->stack = process->stack ?: xmalloc(COPY_BYTES + MAX_CHAIN_LINKS * sizeof(uint64_t));
    event->stack_size = proc_read_memory(tid, cpu_sp(state), process->stack,
                                         thread->small_copies ? SMALL_COPY_BYTES : COPY_BYTES);
    thread->small_copies =
        event->stack_size == COPY_BYTES ? SMALL_COPIES : MAX(thread->small_copies - 1, 0);
    if (!event->is_32_bit)
        add_frame_chain(process->stack, event);
    return true;
}

void sample_finish(struct traced_process *process, struct traced_thread *thread,
                   struct traced_event *event, bool is_wanted)
{
    int64_t cpu_ns = thread_cpu_ns(thread) - thread->start_cpu_ns;
    event->cpu_ns = MAX(cpu_ns, thread->last_cpu_ns);
    /* The first tick also stands for the time after the last, and for threads that meet none. */
    event->weight_ns = thread->last_cpu_ns ? event->cpu_ns - thread->last_cpu_ns
                                           : MAX(process->interval_ns, clock_tick_ns());
    thread->last_cpu_ns = event->cpu_ns;
    if (is_wanted) {
        event->stack = xmemdup(process->stack, event->stack_size, event->stack_size + 1);
        publish(process, *event);
    }
}

void sample_end_of_thread(struct traced_process *process, const struct traced_thread *thread)
{
    if (thread->timer != NO_TIMER && process->scope == TRACE_ALL_TIME)
        publish(process,
                (struct traced_event){TRACED_THREAD_END, thread->tracee.tid,
                                      .cpu_ns = thread_cpu_ns(thread) - thread->start_cpu_ns});
}
