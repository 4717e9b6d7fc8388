#include "attach/target_filters.h"

#include "common/macros.h"
#include "ptrace/filters.h"
#include "ptrace/visit.h"
#include "util/proc.h"
#include "wire/host_calls.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* The loader's calls, and those of a borrowed thread on its way back. */
static const struct seccomp_data loading_calls[] = {
    {SYS_openat, .args = {AT_FDCWD, 0, O_RDONLY | O_CLOEXEC}},
    {SYS_read, .args = {3}},
    {SYS_pread64, .args = {3}},
    {SYS_fstat, .args = {3}},
    {SYS_newfstatat, .args = {3}},
    {SYS_mmap, .args = {0, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, 3}},
    {SYS_mmap, .args = {0, 1, PROT_READ | PROT_WRITE, MAP_SHARED, 3}},
    {SYS_mprotect, .args = {0, 1, PROT_READ}},
    {SYS_munmap, .args = {0}},
    {SYS_brk, .args = {0}},
    {SYS_close, .args = {3}},
    {SYS_getpid, .args = {0}},
    {SYS_rt_sigprocmask, .args = {0}},
    {SYS_rt_sigreturn, .args = {0}},
    {SYS_socket, .args = {AF_UNIX}},
};

static int read_filters(pid_t tid, long count, struct session_key *key, struct error *error)
{
    static struct sock_filter code[BPF_MAXINSNS];
    for (long i = 0; i < count; i++) {
        long length = filter_read(tid, i, code);
        if (length < 0)
            return fail(error, "reading that takes root, outside any filter");
        key->forbidden_calls |= calls_forbidden_by(code, length);
        for (size_t call = 0; call < COUNT_OF(loading_calls); call++)
            if (filter_forbids(code, length, loading_calls[call]))
                return fail(error, "that forbids loading an agent");
    }
    key->filter_count = count;
    return 0;
}

/* Only a stopped thread shows its filters. Every thread must have as many as that one. The
 * main thread comes last: while it is traced, a signal that the process ignores wakes another. */
static int visit_any_thread(struct visit *visit, long count, struct error *error)
{
    enum visit_result result = VISIT_LATER;
    pid_list tids = {0};
    proc_list_threads(visit->tracee.pid, &tids);
    fail(error, "it has ended");
    vector_each (tid, &tids)
        if (proc_status_number(*tid, "Seccomp_filters", 0, count) != count)
            result = (fail(error, "its threads' filters differ"), VISIT_REFUSED);
    for (enum stop_cost cost = STOP_IS_EXACT; cost < STOP_IS_HARMFUL; cost++) {
        for (size_t i = tids.count; i-- > 0 && result == VISIT_LATER;) {
            visit->tracee.tid = tids.items[i];
            result = visit_begin(visit, cost, error);
        }
    }
    vector_free(&tids);
    return result == VISIT_BEGUN ? 0 : -1;
}

static long count_most_filters(pid_t pid)
{
    long most = 0;
    pid_list tids = {0};
    proc_list_threads(pid, &tids);
    vector_each (tid, &tids) {
        long count = proc_status_number(*tid, "Seccomp_filters", 0, -1);
        most = MAX(most, count < 0 ? proc_status_number(*tid, "Seccomp", 0, 0) != 0 : count);
    }
    vector_free(&tids);
    return most;
}

int target_account_for_filters(const struct target *target, struct session_key *key,
                               struct error *error)
{
    long count = count_most_filters(target->pid);
    if (!count || count == key->filter_count)
        return 0;
    /* This keeps a sleeper out of restart_syscall, where it could not load the agent next. */
    struct visit visit = {tracee_describe(target->pid), .cause = WOKEN_FOR_FUNCTIONS};
    int result = visit_any_thread(&visit, count, error);
    if (result == 0) {
        result = read_filters(visit.tracee.tid, count, key, error);
        visit_end(&visit);
    }
    return result < 0 ? fail(error, "it has a seccomp filter of its own, and %s", error->message)
                      : 0;
}
