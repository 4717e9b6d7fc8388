/* The sentences with which a dump begins. They say "deadlock" only of a cycle that was found. */
#include "dump/wording.h"

enum { MAX_LISTED = 4, MAX_OTHER_SENTENCES = 24 };

struct explanation {
    FILE *out;
    const struct dump *dump;
    bool *is_told;
};

static const struct dumped_thread *first_awaited(const struct dump *dump,
                                                 const struct dumped_thread *thread)
{
    return thread->wait.threads.count ? dump->threads.items + *thread->wait.threads.items : NULL;
}

/* thread 12 "worker" of app (10), in transfer (bank.c:7) */
static void put_placed_thread(const struct explanation *text, const struct dumped_thread *thread)
{
    const struct dump *dump = text->dump;
    const struct profile *profile = dump->profile;
    put_thread(text->out, dump, thread);
    if (dump->processes.count > 1) {
        fputs(" of ", text->out);
        put_process(text->out, dump, dump->processes.items[thread->process].pid);
    }
    stack_id stack = thread->site;
    if (stack && profile_leaf(profile, stack)->kind != FUNCTION_MARKER) {
        fputs(" in ", text->out);
        put_frame(text->out, profile, profile_stack(profile, stack)->frame);
    }
}

static void put_processes(const struct explanation *text, const pid_list *pids, const char *joint)
{
    for (size_t i = 0; i < pids->count && i < MAX_LISTED; i++) {
        fputs(i ? joint : "", text->out);
        put_process(text->out, text->dump, pids->items[i]);
    }
    if (pids->count > MAX_LISTED)
        fprintf(text->out, "%s%zu more", joint, pids->count - MAX_LISTED);
}

static void put_lock_wait(const struct explanation *text, const struct dumped_thread *thread)
{
    FILE *out = text->out;
    const struct dumped_thread *holder = first_awaited(text->dump, thread);
    fputs("for ", out);
    put_printable(out, thread->wait.object);
    if (holder == thread) {
        fputs(", which it holds itself", out);
    } else if (holder) {
        fputs(", held by thread ", out);
        put_placed_thread(text, holder);
        fputs(holder->state == 'Z' ? ", which has ended" : "", out);
    } else if (thread->wait.lost_holder) {
        fprintf(out,
                ", held by thread %d, which is not in this process: it has ended, or it held the "
                "lock in the parent at the fork",
                thread->wait.lost_holder);
    } else {
        fputs(", whose holder wick cannot tell", out);
    }
}

static void put_wait(const struct explanation *text, const struct dumped_thread *thread)
{
    FILE *out = text->out;
    const struct dumped_wait *wait = &thread->wait;
    bool is_reading = wait->kind == WAIT_TO_READ_PIPE;
    switch (wait->kind) {
    case WAIT_FOR_LOCK:
        put_lock_wait(text, thread);
        break;
    case WAIT_REFUSED:
        fputs("for ever for a mutex with priority inheritance: the kernel found that its holder "
              "waits for this thread, or has ended",
              out);
        break;
    case WAIT_FOR_THREAD:
        fputs("to join thread ", out);
        put_thread(out, text->dump, first_awaited(text->dump, thread));
        break;
    case WAIT_FOR_SOME_END:
        fputs(wait->processes.count ? "for the end of a thread, or of its child "
                                    : "to join another thread",
              out);
        put_processes(text, &wait->processes, " or ");
        break;
    case WAIT_FOR_CHILD:
        fputs("for the end of its child ", out);
        put_processes(text, &wait->processes, " or ");
        break;
    case WAIT_FOR_FILE_LOCK:
        fputs("for a lock on the file ", out);
        put_printable(out, wait->object);
        fputs(wait->processes.count ? ", held by " : "", out);
        put_processes(text, &wait->processes, " and ");
        break;
    default:
        fputs(is_reading ? "to read from an empty pipe, which only "
                         : "to write to a full pipe, which only ",
              out);
        put_processes(text, &wait->processes, " or ");
        fputs(is_reading ? " can write to" : " can read", out);
    }
}

static bool wait_alike(const struct dumped_thread *a, const struct dumped_thread *b)
{
    const struct dumped_wait *left = &a->wait, *right = &b->wait;
    return a->process == b->process && a->stack == b->stack && a->deadlock == b->deadlock &&
           left->kind == right->kind && left->address == right->address &&
           (left->kind == WAIT_FOR_LOCK ||
            (left->object && strcmp(left->object, right->object) == 0));
}

/* One sentence serves for all threads that wait for one thing in one place. */
static void tell_wait(const struct explanation *text, const struct dumped_thread *thread)
{
    const struct dump *dump = text->dump;
    size_t others = 0;
    text->is_told[thread - dump->threads.items] = true;
    dumped_threads_each(other, dump, &dump->processes.items[thread->process])
    {
        if (!text->is_told[other - dump->threads.items] && wait_alike(thread, other)) {
            text->is_told[other - dump->threads.items] = true;
            others++;
        }
    }
    fputs("  Thread ", text->out);
    put_placed_thread(text, thread);
    if (others)
        fprintf(text->out, " and %zu more wait ", others);
    else
        fputs(" waits ", text->out);
    put_wait(text, thread);
    fputs(".\n", text->out);
}

/* A runtime's thread may await its signal handler through a pipe, as .NET's does. */
static bool reads_runtimes_pipe(const struct dump *dump, const struct dumped_thread *thread)
{
    const struct dumped_process *process = &dump->processes.items[thread->process];
    const struct dumped_wait *wait = &thread->wait;
    return wait->kind == WAIT_TO_READ_PIPE && thread->is_platforms && thread->tid != process->pid &&
           wait->processes.count == 1 && *wait->processes.items == process->pid;
}

static bool is_worth_telling(const struct dump *dump, const struct dumped_thread *thread)
{
    enum wait_kind kind = thread->wait.kind;
    if (thread->wait.is_yet_to_come)
        return thread->is_stuck;
    return kind == WAIT_FOR_LOCK || kind == WAIT_FOR_THREAD || kind == WAIT_FOR_FILE_LOCK ||
           (thread->wait.processes.count && !reads_runtimes_pipe(dump, thread)) || thread->is_stuck;
}

/* Locks and full pipes hold a program up. The other waits are also those of one that is idle. */
static int urgency(const struct dumped_thread *thread)
{
    enum wait_kind kind = thread->wait.kind;
    return thread->is_stuck                                                                    ? 2
           : kind == WAIT_FOR_LOCK || kind == WAIT_FOR_FILE_LOCK || kind == WAIT_TO_WRITE_PIPE ? 1
                                                                                               : 0;
}

static void tell_other_waits(const struct explanation *text)
{
    const struct dump *dump = text->dump;
    size_t told = 0, untold = 0;
    for (int level = 2; level >= 0; level--) {
        const char *heading = level == 2 ? "Held up by that:\n"
                              : level    ? "Blocked:\n"
                                         : "Waiting:\n";
        vector_each (thread, &dump->threads) {
            if (text->is_told[thread - dump->threads.items] || urgency(thread) != level ||
                !is_worth_telling(dump, thread))
                continue;
            untold += told == MAX_OTHER_SENTENCES;
            if (untold)
                continue;
            fputs(heading, text->out);
            heading = "";
            tell_wait(text, thread);
            told++;
        }
    }
    if (untold)
        fprintf(text->out, "  %zu more threads wait as their stacks show.\n", untold);
}

static void tell_states(const struct explanation *text)
{
    const struct dump *dump = text->dump;
    size_t running = 0;
    vector_each (process, &dump->processes) {
        char state = dump->threads.items[process->first_thread].state;
        if (state == 'T' || state == 't') {
            put_process(text->out, dump, process->pid);
            fputs(state == 'T' ? " is stopped by a signal.\n" : " is stopped by a debugger.\n",
                  text->out);
        }
    }
    vector_each (thread, &dump->threads) {
        bool is_busy = thread->activity == ACTIVITY_RUNNING && thread->has_moved;
        if ((is_busy || (thread->state == 'D' && !thread->has_moved)) && running++ < MAX_LISTED) {
            fputs("Thread ", text->out);
            put_placed_thread(text, thread);
            fputs(is_busy ? " is running.\n" : " is in uninterruptible sleep.\n", text->out);
        }
    }
}

void dump_print_explanation(FILE *out, const struct dump *dump)
{
    struct explanation text = {out, dump, XCNEWVEC(bool, dump->threads.count)};
    for (uint32_t deadlock = dump->deadlock_count; deadlock > 0; deadlock--) {
        fputs("Deadlock:\n", out);
        vector_each (thread, &dump->threads)
            if (thread->deadlock == deadlock && !text.is_told[thread - dump->threads.items])
                tell_wait(&text, thread);
    }
    tell_other_waits(&text);
    tell_states(&text);
    free(text.is_told);
}
