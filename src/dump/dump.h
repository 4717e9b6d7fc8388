/* Every thread of some process trees at one moment, and who waits for whom.
 *
 *   take.c      reads the threads and their stacks
 *   waits.c     finds what each one waits for, and which threads could end that wait
 *   deadlock.c  finds the cycles that no thread can leave
 *   tasks.c     reads and prints the suspended tasks
 *   explanation.c and text.c print those in sentences, and then the stacks */
#ifndef WICK_DUMP_DUMP_H
#define WICK_DUMP_DUMP_H

#include "profile/profile.h"
#include "util/proc.h"
#include "util/thread_call.h"
#include "wire/reader.h"

typedef VECTOR(uint32_t) index_list;

enum wait_kind {
    WAIT_UNKNOWN,
    WAIT_FOR_LOCK,
    WAIT_REFUSED, /* by the kernel, so that the thread sleeps for ever */
    WAIT_FOR_THREAD,
    WAIT_FOR_SOME_END, /* of a thread or a child; only its stack tells that much */
    WAIT_FOR_CHILD,
    WAIT_TO_READ_PIPE,
    WAIT_TO_WRITE_PIPE,
    WAIT_FOR_FILE_LOCK,
};

struct dumped_wait {
    enum wait_kind kind;
    char *object;        /* "a mutex", or a file's name; or NULL */
    uint64_t address;    /* of a lock in memory, or 0 */
    pid_t lost_holder;   /* a lock names this thread, and it is not there */
    pid_list processes;  /* that it waits for, dumped or not */
    index_list threads;  /* any of which might end the wait */
    bool may_end_anyway; /* by its timeout, or by a process that was not dumped */
    bool is_yet_to_come; /* perhaps, since the thread may still await a signal first */
};

struct dumped_thread {
    uint32_t process; /* its index */
    pid_t tid, own_tid;
    char state; /* as in /proc; X if it ended before it could be read */
    enum thread_place place;
    struct thread_call call;
    uint64_t robust_list;
    struct schedule schedule;
    bool has_moved; /* its wait was not the same at the second look */

    /* From its runtime: */
    struct reader_hints hints;
    struct runtime_wait runtime_wait;
    uint64_t aliases[MAX_THREAD_ALIASES], stack_low, stack_top;

    /* From the profile: */
    stack_id stack;
    origin_id origin;
    enum thread_activity activity;
    stack_id site;     /* ends at the frame nearest to the leaf of those that tell most */
    bool is_platforms; /* even that one is of the system or of a runtime */

    struct dumped_wait wait;
    bool awaits_wakeup; /* by another thread, and not input from outside */
    uint32_t deadlock;  /* the number of its cycle, from 1; or 0 */
    bool is_stuck;      /* in a deadlock, or behind one */
};

struct dumped_process {
    pid_t pid, parent;
    char program[64];
    bool has_runtime, is_unreadable;
    uint32_t first_thread, thread_count;
};

struct dump {
    VECTOR(struct dumped_process) processes; /* parents first */
    VECTOR(struct dumped_thread) threads;    /* by process */
    struct profile *profile; /* with one sample for each thread, and tasks as await */
    uint32_t deadlock_count;
};

/* Of the processes and their descendants. One that is gone is left out. */
struct dump *dump_take(const pid_t *roots, size_t count);
void dump_free(struct dump *dump);

struct remotes;
void dump_read_tasks(const struct dump *dump, struct remotes *remotes);
void dump_print_tasks(FILE *out, const struct dump *dump);

void dump_find_waits(struct dump *dump);
void dump_find_deadlocks(struct dump *dump);

/* The explanation alone, and that with the stacks and the notes. */
void dump_print_explanation(FILE *out, const struct dump *dump);
void dump_print(FILE *out, const struct dump *dump);

/* Why a process is unreadable, and what would help. */
const char *dump_missing_right(pid_t pid);

/* NULL if it was not dumped. */
const struct dumped_process *dump_process(const struct dump *dump, pid_t pid);

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name being declared */
#define dumped_threads_each(thread, dump, process)                                           \
    for (struct dumped_thread *thread = (dump)->threads.items + (process)->first_thread;     \
         thread < (dump)->threads.items + (process)->first_thread + (process)->thread_count; \
         thread++)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
