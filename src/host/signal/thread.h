/* What wick keeps for each thread of the host. While a thread is sampled, only it and its own
 * signal handler touch the fields that are not atomic. */
#ifndef WICK_HOST_SIGNAL_THREAD_H
#define WICK_HOST_SIGNAL_THREAD_H

#include "arch/signal_entry.h"
#include "host/signal/switch_watch.h"
#include "host/signal/unwind/walk.h"

/* Any other TLS model may allocate on first use. */
#define SIGNAL_SAFE_TLS __thread __attribute__((tls_model("initial-exec")))

/* Each sampled thread takes two memory mappings, of which the host must have plenty left. */
enum { MAX_THREADS = 8192 };

/* A runtime's names may be longer than the kernel's. */
enum { WHOLE_THREAD_NAME_BYTES = 256 };

enum thread_state {
    THREAD_FREE,
    THREAD_STARTING, /* taken, but not yet running as this thread */
    THREAD_FOUND,    /* armed by another thread; it finds this record at its first tick */
    THREAD_RUNNING,
};

enum { MAX_RUNTIMES = 4 };

/* An agent's, and 0 when the thread starts. */
struct runtime_state {
    uint64_t thread; /* the runtime's own record of this thread */
    uint64_t data;
};

struct thread {
    _Atomic enum thread_state state;
    _Atomic int timer;                          /* the kernel's id, or -1 */
    _Atomic uint32_t arming_epoch, armed_epoch; /* ticks count once both are the channel's */
    bool is_stand_in;                           /* for another process's thread, in the reader */
    bool reports_its_end;
    /* A runtime's walk in a hook sets this, since its stack may not show it. */
    bool awaits_lock;
    bool blocks_borrowed; /* since before the recording, so its timer sends the spare signal */
    uint8_t destructor_rounds;
    uint32_t tid;
    uint64_t stack_low, stack_top; /* both 0 if not known */
    stack_t host_signal_stack;     /* what the host believes is installed; size 0 for none */

    /* Handed from pthread_create to the new thread: */
    void *(*start)(void *);
    void *argument;
    size_t stack_size;

    /* What the worker knows of this thread: */
    uint32_t epoch, id;
    uint32_t labels_version;
    uint32_t previous_count, previous_buffer;
    char name[WHOLE_THREAD_NAME_BYTES];
    uint32_t renamings;    /* thread_renamings, when its name was last read */
    uint8_t name_searches; /* in vain, for the rest of that name */
    bool has_runtime_name; /* which the kernel does not know */
    uint64_t named_record; /* the runtime's record of the thread, when its name was last sought */

    struct runtime_state runtimes[MAX_RUNTIMES]; /* by active_runtimes */

    bool is_sampling;  /* so a hook that a runtime's function calls must not be */
    void **fault_jump; /* see fault_guard.h */
    int64_t armed_at_ns;
    struct meter meter;
    struct switch_watch switch_watch;
    struct thread_labels labels;

    /* Never cleared, so that their pages stay untouched until needed: */
    ucontext_t hook_context;
    struct walk walk;
    uint64_t frames[2][MAX_FRAMES + 1];
};

extern SIGNAL_SAFE_TLS struct thread *current_thread;

/* How often the host has renamed any of its threads. */
extern _Atomic uint32_t thread_renamings;

/* Records are reused but never unmapped, so anyone may look at any of them. */
extern _Atomic(struct thread *) thread_slots[MAX_THREADS];

#define EACH_THREAD(thread) \
    for (int slot_ = 0; slot_ < MAX_THREADS && ((thread) = thread_slots[slot_]); slot_++)

static inline stack_t thread_signal_stack(struct thread *thread)
{
    return (stack_t){.ss_sp = (char *)thread - SIGNAL_STACK_BYTES, .ss_size = SIGNAL_STACK_BYTES};
}

/* A record that is in use for this tid, or NULL. */
struct thread *thread_find(uint32_t tid);

/* For a thread that was running before sampling began: makes its record current, or gives NULL. */
struct thread *thread_claim_found(void);

/* Introduces the thread to the worker, if that is not done yet. Needs the channel entered. */
bool thread_announce(struct thread *thread);

void thread_delete_timer(struct thread *thread);

#endif
