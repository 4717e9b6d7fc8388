/* A thread gets every thread that might end its wait. One too many can only hide a deadlock, but
 * one too few would invent it. */
#include "common/macros.h"
#include "dump/dump.h"
#include "dump/open_files.h"
#include "profile/languages.h"
#include "ptrace/tracee.h"
#include "util/text.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CONTENDED = 2, MAX_COUNT = 1 << 16, DESCRIPTOR_REACH = 1024 };

static const struct dumped_process *process_of(const struct dump *dump,
                                               const struct dumped_thread *thread)
{
    return &dump->processes.items[thread->process];
}

static void await_thread(struct dump *dump, struct dumped_thread *thread, enum wait_kind kind,
                         const struct dumped_thread *other)
{
    thread->wait.kind = kind;
    if (other)
        vector_push(&thread->wait.threads, other - dump->threads.items);
}

static void await_lock(struct dump *dump, struct dumped_thread *thread, const char *what,
                       uint64_t address, const struct dumped_thread *holder)
{
    await_thread(dump, thread, WAIT_FOR_LOCK, holder);
    thread->wait.object = xstrdup(what);
    thread->wait.address = address;
}

/* A lock in shared memory may be held by another process. */
static const struct dumped_thread *find_by_own_tid(const struct dump *dump,
                                                   const struct dumped_thread *waiter, pid_t tid)
{
    dumped_threads_each(thread, dump,
                        process_of(dump, waiter)) if (thread->own_tid == tid) return thread;
    if (!(waiter->call.arguments[1] & FUTEX_PRIVATE_FLAG))
        vector_each (thread, &dump->threads)
            if (thread->own_tid == tid)
                return thread;
    return NULL;
}

/* The thread whose glibc descriptor begins at the address. Its robust list lies in that. */
static const struct dumped_thread *
find_by_descriptor(const struct dump *dump, const struct dumped_thread *waiter, uint64_t address)
{
    dumped_threads_each(thread, dump, process_of(dump, waiter))
    {
        if (thread->robust_list && thread->robust_list - address < DESCRIPTOR_REACH)
            return thread;
    }
    return NULL;
}

/* glibc's _IO_lock_t. The two halves of its pointer would pass for a mutex's owner and users. */
struct stream_lock {
    uint32_t word, count;
    uint64_t owner;
};

static bool find_stream_lock(struct dump *dump, struct dumped_thread *thread, uint64_t futex)
{
    struct stream_lock lock = {0};
    proc_read_memory(thread->tid, futex, &lock, sizeof lock);
    const struct dumped_thread *holder = find_by_descriptor(dump, thread, lock.owner);
    if (!holder || futex % 8 || lock.word != CONTENDED || thread->call.arguments[2] != CONTENDED ||
        lock.count >= MAX_COUNT)
        return false;
    await_lock(dump, thread, "the lock of a stdio stream", futex, holder);
    return true;
}

/* glibc's pthread_mutex_t. musl's has another layout, and names no owner of a plain mutex. */
struct mutex {
    uint32_t word, count, owner, users, kind;
};

static bool find_mutex(struct dump *dump, struct dumped_thread *thread, uint64_t futex)
{
    enum { KIND_BITS = 0x3ff, KEEPS_TID_IN_WORD = 16 | 32, MAX_TID = 1 << 22 };
    struct mutex mutex = {0};
    proc_read_memory(thread->tid, futex, &mutex, sizeof mutex);
    bool has_tid_in_word = mutex.kind & KEEPS_TID_IN_WORD;
    if (futex % 8 || mutex.kind & ~KIND_BITS || mutex.count >= MAX_COUNT ||
        mutex.users - 1 >= MAX_COUNT || !mutex.owner || mutex.owner > MAX_TID ||
        (has_tid_in_word ? (mutex.word & FUTEX_TID_MASK) != mutex.owner
                         : mutex.word != CONTENDED || thread->call.arguments[2] != CONTENDED))
        return false;
    const struct dumped_thread *holder = find_by_own_tid(dump, thread, (pid_t)mutex.owner);
    if (!holder && thread->activity != ACTIVITY_LOCK)
        return false;
    await_lock(dump, thread, "a mutex", futex, holder);
    thread->wait.lost_holder = holder ? 0 : (pid_t)mutex.owner;
    return true;
}

/* With priority inheritance, the kernel refuses a wait that would close a cycle, or whose holder
 * has ended. glibc then sleeps for ever on a local 0, and only a register tells of the mutex. */
static bool find_refused_mutex(struct dump *dump, struct dumped_thread *thread, uint64_t futex)
{
    enum { NEAR_BYTES = 512, NEAR_FRAMES = 6 };
    const struct profile *profile = dump->profile;
    stack_id stack = thread->stack;
    uint64_t operation = thread->call.arguments[1] & FUTEX_CMD_MASK;
    if ((operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET) || thread->call.arguments[2] ||
        futex - thread->call.sp > NEAR_BYTES)
        return false;
    for (int i = 0; stack && i < NEAR_FRAMES; i++, stack = profile_stack(profile, stack)->caller)
        if (strstr(profile_string(profile, profile_leaf(profile, stack)->name),
                   "pthread_mutex_lock")) {
            await_thread(dump, thread, WAIT_REFUSED, thread);
            return true;
        }
    return false;
}

/* glibc's pthread_rwlock_t, which knows its writer but not its readers. */
struct rwlock {
    uint32_t readers, writers, phase_word, writers_word, padding[2], writer;
};

static bool find_rwlock(struct dump *dump, struct dumped_thread *thread, uint64_t futex)
{
    enum { WRITE_LOCKED = 3, WRITING_AND_AWAITED = 3 };
    struct rwlock lock = {0};
    uint64_t address = (futex & ~UINT64_C(7)) - offsetof(struct rwlock, phase_word);
    proc_read_memory(thread->tid, address, &lock, sizeof lock);
    const struct dumped_thread *writer = find_by_own_tid(dump, thread, (pid_t)lock.writer);
    if (!writer || thread->call.arguments[2] != WRITING_AND_AWAITED || lock.padding[0] ||
        lock.padding[1] || (lock.readers & WRITE_LOCKED) != WRITE_LOCKED)
        return false;
    await_lock(dump, thread, "a read-write lock", address, writer);
    return true;
}

/* pthread_join sleeps on a word of the thread's descriptor, which the kernel clears. */
static bool find_joined(struct dump *dump, struct dumped_thread *thread, uint64_t futex)
{
    if (thread->call.arguments[1] & FUTEX_PRIVATE_FLAG)
        return false;
    dumped_threads_each(other, dump, process_of(dump, thread))
    {
        if (other->robust_list && futex - other->robust_list + 16 < DESCRIPTOR_REACH) {
            await_thread(dump, thread, WAIT_FOR_THREAD, other);
            return true;
        }
    }
    return false;
}

static const struct dumped_thread *find_by_alias(const struct dump *dump,
                                                 const struct dumped_thread *waiter, uint64_t alias)
{
    dumped_threads_each(thread, dump, process_of(dump, waiter))
    {
        for (size_t i = 0; alias && i < MAX_THREAD_ALIASES; i++)
            if (thread->aliases[i] == alias)
                return thread;
        if (alias >= thread->stack_low && alias < thread->stack_top)
            return thread;
    }
    return NULL;
}

/* An exception can end a runtime's wait, though its system call has no timeout. */
static bool has_outer_timeout(const struct dump *dump, const struct dumped_thread *thread)
{
    const struct profile *profile = dump->profile;
    const struct dumped_process *process = process_of(dump, thread);
    /* No handler runs in a thread that waits for the GIL. */
    bool handles_alarm = thread->tid == process->pid && !thread->runtime_wait.is_endless &&
                         thread_signals(process->pid).caught & SIGNAL_BIT(SIGALRM);
    for (stack_id stack = thread->stack; stack; stack = profile_stack(profile, stack)->caller) {
        const struct function *function = profile_leaf(profile, stack);
        const struct language *language = language_of_kind(function->kind);
        if ((handles_alarm && language->handlers_end_waits) ||
            patterns_match(language->limits_time, profile_string(profile, function->name)))
            return true;
    }
    return false;
}

/* Signalled or not, a thread cannot leave a condition's wait while another holds its lock. */
static void find_lock_of_condition(struct dump *dump, struct dumped_thread *thread)
{
    const struct profile *profile = dump->profile;
    const struct runtime_wait *wait = &thread->runtime_wait;
    const struct dumped_thread *holder =
        find_by_alias(dump, thread, wait->holder)
            ?: find_by_alias(dump, thread, wait->holder_of_condition);
    if (!holder || holder == thread)
        return;
    for (stack_id stack = thread->stack; stack; stack = profile_stack(profile, stack)->caller) {
        const struct function *function = profile_leaf(profile, stack);
        if (patterns_match(language_of_kind(function->kind)->retakes_lock,
                           profile_string(profile, function->name))) {
            await_lock(dump, thread, "the lock of its condition", wait->lock, holder);
            thread->wait.is_yet_to_come = true;
            return;
        }
    }
}

static bool find_runtime_wait(struct dump *dump, struct dumped_thread *thread)
{
    const struct runtime_wait *wait = &thread->runtime_wait;
    const struct dumped_thread *holder = find_by_alias(dump, thread, wait->holder);
    if (wait->lock && wait->what[0] && thread->activity == ACTIVITY_LOCK)
        await_lock(dump, thread, wait->what, wait->lock, holder);
    else if (holder && !wait->what[0] && thread->activity == ACTIVITY_CHILD)
        await_thread(dump, thread, WAIT_FOR_THREAD, holder);
    else if (wait->lock && thread->activity == ACTIVITY_CONDITION)
        find_lock_of_condition(dump, thread);
    if (thread->wait.kind)
        thread->wait.may_end_anyway |= has_outer_timeout(dump, thread);
    return thread->wait.kind;
}

static void await_process(struct dumped_thread *thread, pid_t pid)
{
    vector_each (known, &thread->wait.processes)
        if (*known == pid)
            return;
    vector_push(&thread->wait.processes, pid);
}

/* Returns the pid that a descriptor stands for, or 0. */
static pid_t pid_of_descriptor(pid_t pid, pid_t tid, int fd)
{
    char name[32], text[256] = "";
    snprintf(name, sizeof name, "fdinfo/%d", fd);
    proc_read_entry(pid, tid, name, text, sizeof text - 1);
    const char *field = strstr(text, "\nPid:");
    return field ? atoi(field + strlen("\nPid:")) : 0;
}

/* The child's "NSpid" or "NSpgid" in its parent's pid namespace, which may not be its own. */
static long id_for_parent(const struct dumped_process *child, const char *field, long missing)
{
    char ids[512] = "";
    int depth = 0;
    proc_status_field(child->parent, "NSpid", ids, sizeof ids);
    for (const char *tab = ids; (tab = strchr(tab, '\t')); tab++)
        depth++;
    return proc_status_number(child->pid, field, depth, missing);
}

/* Whether the thread's call returns at the end of that child. */
static bool is_awaited(const struct dumped_thread *thread, const struct dumped_process *child)
{
    enum { BY_DESCRIPTOR = 3, ANY_CHILD = -1 }; /* the first is P_PIDFD, from Linux 5.4 */
    bool is_waitid = thread->call.number == SYS_waitid;
    pid_t id = (pid_t)thread->call.arguments[is_waitid];
    int type = is_waitid ? (int)thread->call.arguments[0]
               : thread->call.number != SYS_wait4 || id == ANY_CHILD ? P_ALL
               : id > 0                                              ? P_PID
                                                                     : P_PGID;
    if (type == P_PID)
        return id_for_parent(child, "NSpid", child->pid) == id;
    if (type == BY_DESCRIPTOR) {
        pid_t pid = pid_of_descriptor(child->parent, thread->tid, id);
        return pid <= 0 || pid == child->pid;
    }
    if (type != P_PGID)
        return true;
    return id ? id_for_parent(child, "NSpgid", getpgid(child->pid)) == labs(id)
              : getpgid(child->pid) == getpgid(child->parent);
}

static void await_children(struct dump *dump, struct dumped_thread *thread, enum wait_kind kind)
{
    thread->wait.kind = kind;
    vector_each (child, &dump->processes)
        if (child->parent == process_of(dump, thread)->pid && is_awaited(thread, child))
            await_process(thread, child->pid);
}

static void find_futex_wait(struct dump *dump, struct dumped_thread *thread, uint64_t futex)
{
    bool has_timeout = thread->call.arguments[3];
    thread->wait.may_end_anyway = has_timeout && !thread->runtime_wait.is_endless;
    if (!find_runtime_wait(dump, thread) && !find_refused_mutex(dump, thread, futex) &&
        !find_stream_lock(dump, thread, futex) && !find_mutex(dump, thread, futex) &&
        !find_rwlock(dump, thread, futex) && !find_joined(dump, thread, futex) &&
        thread->activity == ACTIVITY_CHILD)
        await_children(dump, thread, WAIT_FOR_SOME_END);
}

/* One sleeping thread of Ruby also watches for signals, whatever it waits for. */
static void find_polled_end(struct dump *dump, struct dumped_thread *thread)
{
    thread->wait.may_end_anyway = thread->call.arguments[2];
    if (!find_runtime_wait(dump, thread))
        await_children(dump, thread, WAIT_FOR_SOME_END);
}

static void await_file(struct dumped_thread *thread, enum wait_kind kind)
{
    char *name = proc_fd_name(thread->tid, (int)thread->call.arguments[0]);
    /* Anyone may yet open a named pipe. */
    if (name && (kind == WAIT_FOR_FILE_LOCK || starts_with(name, "pipe:[")))
        thread->wait = (struct dumped_wait){kind, .object = name};
    else
        free(name);
}

static void find_wait_in_call(struct dump *dump, struct dumped_thread *thread)
{
    long number = thread->call.number;
    const uint64_t *arguments = thread->call.arguments;
    if (number == SYS_futex)
        find_futex_wait(dump, thread, arguments[0]);
    else if (number == SYS_ppoll && thread->activity == ACTIVITY_CHILD)
        find_polled_end(dump, thread);
    else if (find_runtime_wait(dump, thread))
        return;
    else if (number == SYS_read || number == SYS_readv)
        await_file(thread, WAIT_TO_READ_PIPE);
    else if (number == SYS_write || number == SYS_writev ||
             (number == SYS_sendfile && thread->state == 'S' &&
              thread_fd_is_on_disk(thread->tid, (int)arguments[1])))
        await_file(thread, WAIT_TO_WRITE_PIPE);
    else if (number == SYS_flock ||
             (number == SYS_fcntl && (arguments[1] == F_SETLKW || arguments[1] == F_OFD_SETLKW)))
        await_file(thread, WAIT_FOR_FILE_LOCK);
    else if (number == SYS_wait4 || number == SYS_waitid ||
             (thread->activity == ACTIVITY_CHILD && thread->state == 'D')) /* in vfork */
        await_children(dump, thread, WAIT_FOR_CHILD);
    /* A stopped thread's call may be ready to return. Only a lock in memory shows that it is not.
     */
    thread->wait.may_end_anyway |=
        (thread->state == 'T' || thread->state == 't') && thread->wait.kind != WAIT_FOR_LOCK;
}

/* The whole file, unless the thread's call tells less. */
static struct file_range wanted_range(const open_file_list *files,
                                      const struct dumped_thread *thread, pid_t pid)
{
    struct file_range range = {0, INT64_MAX, false};
    struct flock lock;
    if (thread->call.number != SYS_fcntl ||
        proc_read_memory(thread->tid, thread->call.arguments[2], &lock, sizeof lock) != sizeof lock)
        return range;
    range.is_shared = lock.l_type == F_RDLCK;
    if (lock.l_whence == SEEK_END)
        return range;
    uint64_t start = lock.l_start;
    vector_each (file, files)
        if (lock.l_whence == SEEK_CUR && file->pid == pid &&
            file->fd == (int)thread->call.arguments[0])
            start = (uint64_t)lock.l_start + file->position;
    range.first = (int64_t)(start + MIN(lock.l_len, 0));
    if (lock.l_len)
        range.last = (int64_t)(start + MAX(lock.l_len, 0) - 1);
    return range;
}

static bool are_in_conflict(struct file_range a, struct file_range b)
{
    return a.first <= b.last && b.first <= a.last && !(a.is_shared && b.is_shared);
}

static bool can_end_wait(const struct open_file *file, const struct dumped_thread *thread,
                         pid_t pid, struct file_range wanted)
{
    if (strcmp(file->name, thread->wait.object) != 0)
        return false;
    if (thread->wait.kind != WAIT_FOR_FILE_LOCK)
        return thread->wait.kind == WAIT_TO_READ_PIPE ? file->can_write : file->can_read;
    bool is_range = thread->call.number == SYS_fcntl;
    bool is_own = file->pid == pid && (file->fd == (int)thread->call.arguments[0] ||
                                       (is_range && thread->call.arguments[1] == F_SETLKW));
    return !is_own && (is_range ? file->has_range_lock : file->has_flock) &&
           are_in_conflict(file->range, wanted);
}

static void find_other_ends(struct dump *dump)
{
    VECTOR(const char *) names = {0};
    vector_each (thread, &dump->threads)
        if (thread->wait.kind >= WAIT_TO_READ_PIPE)
            vector_push(&names, thread->wait.object);
    open_file_list files = open_files_find(names.items, names.count);
    vector_each (thread, &dump->threads) {
        if (thread->wait.kind < WAIT_TO_READ_PIPE)
            continue;
        pid_t pid = process_of(dump, thread)->pid;
        struct file_range wanted = wanted_range(&files, thread, pid);
        vector_each (file, &files)
            if (can_end_wait(file, thread, pid, wanted))
                await_process(thread, file->pid);
    }
    vector_free(&files);
    vector_free(&names);
}

/* A timer's thread, such as a threading.Timer, has only its library's frames until it fires. The
 * JVM's cleaner wakes once a minute too, but only to clear what has become garbage. */
static bool is_timer(const struct dump *dump, const struct dumped_thread *thread)
{
    const struct profile *profile = dump->profile;
    const char *name =
        profile_string(profile, profile_origin(profile, thread->origin)->thread_name);
    if (!thread->wait.may_end_anyway || strcmp(name, "Common-Cleaner") == 0)
        return false;
    for (stack_id stack = thread->stack; stack; stack = profile_stack(profile, stack)->caller)
        if (language_has_agent(language_of_kind(profile_leaf(profile, stack)->kind)))
            return true;
    return false;
}

/* From Ruby 3.3 on, the VM's timer thread waits so while it has nothing to time or to watch. */
static bool polls_only_for_wakeup(const struct dumped_thread *thread, pid_t pid)
{
    enum { NO_TIMEOUT = -1 };
    char name[32], text[1024] = "";
    int epoll = thread->place == THREAD_ASLEEP ? thread_call_epoll(&thread->call) : -1;
    if (epoll < 0 || (int)thread->call.arguments[3] != NO_TIMEOUT)
        return false;
    snprintf(name, sizeof name, "fdinfo/%d", epoll);
    proc_read_entry(pid, thread->tid, name, text, sizeof text - 1);
    const char *watched = strstr(text, "\ntfd:");
    if (!watched || strstr(watched + 1, "\ntfd:"))
        return false;
    char *file = proc_fd_name(thread->tid, atoi(watched + strlen("\ntfd:")));
    bool is_wakeup = file && strcmp(file, "anon_inode:[eventfd]") == 0;
    free(file);
    return is_wakeup;
}

/* A runtime's own threads, such as its collector's, read no pipe and release no lock for the
 * program. Its main thread may be an event loop that has nothing to do yet. */
static bool may_act_for_program(const struct dump *dump, const struct dumped_thread *thread)
{
    const struct dumped_process *process = process_of(dump, thread);
    bool has_ended = thread->state == 'Z' && process->thread_count > 1;
    return !has_ended &&
           (!process->has_runtime || thread->tid == process->pid || thread->wait.kind ||
            !thread->awaits_wakeup || !thread->is_platforms || is_timer(dump, thread));
}

static void await_threads_of(struct dump *dump, struct dumped_thread *thread, pid_t pid)
{
    const struct dumped_process *process = dump_process(dump, pid);
    size_t count = thread->wait.threads.count;
    if (process)
        dumped_threads_each(other, dump, process) if (may_act_for_program(dump, other))
            await_thread(dump, thread, thread->wait.kind, other);
    thread->wait.may_end_anyway |= count == thread->wait.threads.count;
}

/* A handler may read or write a pipe, or end a wait. Ruby, Go and bash catch all of these signals
 * unasked, and the JVM two of them, but none that nohup has left ignored. That tells nothing of the
 * program. Nor does SIGCHLD outside a runtime, since shells and make catch it only to reap. */
static bool awaits_signals(const struct dumped_process *process)
{
    struct signal_sets signals = thread_signals(process->pid);
    uint64_t of_jvm = (SIGNAL_BIT(SIGHUP) & ~signals.ignored) | SIGNAL_BIT(SIGUSR2);
    uint64_t all = of_jvm | SIGNAL_BIT(SIGUSR1) | SIGNAL_BIT(SIGALRM);
    uint64_t caught = signals.caught & all;
    if (caught != all && process->has_runtime && signals.caught & SIGNAL_BIT(SIGCHLD))
        return true;
    /* The JVM also catches SIGXFSZ, which Python and Node ignore. */
    bool is_jvm = process->has_runtime && signals.caught & SIGNAL_BIT(SIGXFSZ);
    return caught && caught != all && !(caught == of_jvm && is_jvm);
}

void dump_find_waits(struct dump *dump)
{
    vector_each (thread, &dump->threads)
        if (thread->place == THREAD_ASLEEP)
            find_wait_in_call(dump, thread);
        else if (thread->runtime_wait.is_endless) /* it has woken only to look at its lock */
            find_runtime_wait(dump, thread);
    find_other_ends(dump);
    vector_each (thread, &dump->threads)
        thread->awaits_wakeup = thread->activity == ACTIVITY_CONDITION ||
                                polls_only_for_wakeup(thread, process_of(dump, thread)->pid);

    vector_each (thread, &dump->threads) {
        struct dumped_wait *wait = &thread->wait;
        if (wait->kind == WAIT_FOR_SOME_END)
            await_threads_of(dump, thread, process_of(dump, thread)->pid);
        vector_each (pid, &wait->processes)
            await_threads_of(dump, thread, *pid);
        if (wait->kind >= WAIT_FOR_SOME_END && wait->processes.count)
            wait->may_end_anyway |= awaits_signals(process_of(dump, thread));
        /* A thread that reads its own pipe awaits a signal handler. */
        bool is_alone =
            wait->threads.count == 1 && dump->threads.items + *wait->threads.items == thread;
        wait->may_end_anyway |=
            is_alone && (wait->kind == WAIT_TO_READ_PIPE || wait->kind == WAIT_FOR_SOME_END);
    }
}
