#include "host/session/sandbox.h"

#include "host/joining/environment.h"
#include "host/joining/join.h"
#include "host/process/caller_memory.h"
#include "host/process/signals.h"
#include "host/session/session.h"
#include "host/signal/channel.h"
#include "host/signal/host_signal.h"
#include "raw_syscall.h"
#include "wire/bpf.h"
#include "wire/host_calls.h"

#include <sys/mman.h>
#include <unistd.h>

static struct seccomp_filter *copy_filter(const struct sock_fprog *program)
{
    struct sock_fprog header;
    copy_bytes(&header, program, sizeof header);
    size_t size = header.len * sizeof *header.filter;
    long address = kernel_call(SYS_mmap, 0, sizeof(struct seccomp_filter) + size,
                               PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (address < 0)
        return NULL;
    struct seccomp_filter *filter = (struct seccomp_filter *)address;
    copy_bytes(filter->code, header.filter, size);
    filter->length = header.len;
    return filter;
}

static struct seccomp_filter *filter_that_forbids_all(void)
{
    static union {
        struct seccomp_filter filter;
        char bytes[sizeof(struct seccomp_filter) + sizeof(struct sock_filter)];
    } storage;
    storage.filter.code[0] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL);
    storage.filter.length = 1;
    return &storage.filter;
}

static bool allows(const struct seccomp_filter *filter, long number)
{
    struct seccomp_data call = {(int)number, SECCOMP_ARCH, (uintptr_t)kernel_call6, {SIG_SETMASK}};
    return (bpf_run(filter->code, filter->length, &call) & SECCOMP_RET_ACTION_FULL) ==
           SECCOMP_RET_ALLOW;
}

/* Programs test for features with a filter that the kernel must refuse. */
static bool can_be_installed(const struct sock_fprog *program)
{
    return caller_can_read(program, sizeof *program) && program->len &&
           program->len <= BPF_MAXINSNS &&
           caller_can_read(program->filter, program->len * sizeof *program->filter);
}

static void withdraw(const char *note)
{
    if (in_borrowed_memory() || !host_signals.tick)
        return;
    channel_note(note);
    session_abandon();
}

struct seccomp_filter *sandbox_prepare(bool strict, const struct sock_fprog *program)
{
    if (!strict && !can_be_installed(program))
        return NULL;
    struct seccomp_filter *filter = strict ? NULL : copy_filter(program);
    if (!filter)
        filter = filter_that_forbids_all();

    if (!in_borrowed_memory() && !allows(filter, SYS_rt_sigprocmask))
        signals_stop_routing();
    if (!allows(filter, SYS_rt_sigreturn))
        withdraw("A process entered a seccomp sandbox that forbids signal handling. From then on "
                 "it could only be sampled from outside.");
    kernel_access.filter_count++; /* beforehand, so that no tick takes the filter for unknown */
    /* After a vfork this binds the parent too, which is safe. */
    if (filter != filter_that_forbids_all()) {
        filter->older = kernel_access.filters;
        while (!atomic_compare_exchange_weak(&kernel_access.filters, &filter->older, filter))
            continue;
    } else {
        kernel_access.filters = filter;
    }
    return filter;
}

void sandbox_finish(struct seccomp_filter *filter, bool is_installed)
{
    if (!filter)
        return;
    if (!is_installed) {
        filter->length = 0;
        kernel_access.filter_count--;
        return;
    }
    /* The programs that this one starts cannot read the filter. */
    session_key.forbidden_calls |= calls_forbidden_by(filter->code, filter->length);
    session_key.filter_count++;
    environment_update_key(environ);
}

void sandbox_prepare_dispatch(void)
{
    withdraw("A process began to intercept its own system calls, as emulators do. From then on it "
             "could only be sampled from outside.");
    if (!in_borrowed_memory())
        kernel_access.filters = filter_that_forbids_all();
}
