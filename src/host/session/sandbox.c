#include "host/session/sandbox.h"

#include "host/joining/environment.h"
#include "host/joining/join.h"
#include "host/process/signals.h"
#include "host/session/session.h"
#include "host/signal/bpf.h"
#include "host/signal/channel.h"
#include "host/signal/unwind/memory.h"
#include "raw_syscall.h"
#include "wire/host_calls.h"

#include <sys/mman.h>
#include <unistd.h>

static struct seccomp_filter *copy_filter(const struct sock_fprog *program)
{
    /* The host's pointers may be bad, which is for the kernel to tell it. */
    struct sock_fprog header;
    if (!memory_is_readable((uintptr_t)program))
        return NULL;
    copy_bytes(&header, program, sizeof header);
    size_t size = header.len * sizeof *header.filter;
    if (!size || !memory_is_readable((uintptr_t)header.filter) ||
        !memory_is_readable((uintptr_t)header.filter + size - 1))
        return NULL;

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

static uint32_t action_for(const struct seccomp_filter *filter, struct host_call call)
{
    struct seccomp_data data = {
        (int)call.number, SECCOMP_ARCH, (uintptr_t)kernel_call6, {call.first_argument}};
    return bpf_run(filter->code, filter->length, &data) & SECCOMP_RET_ACTION_FULL;
}

static bool allows(const struct seccomp_filter *filter, long number)
{
    return action_for(filter, (struct host_call){number, SIG_SETMASK}) == SECCOMP_RET_ALLOW;
}

/* The programs that this one starts cannot read the filter. */
static void warn_descendants(const struct seccomp_filter *filter)
{
    uint64_t forbidden = 0;
    for (size_t i = 0; i < COUNT_OF(host_calls); i++) {
        uint32_t action = action_for(filter, host_calls[i]);
        if (action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG && action != SECCOMP_RET_ERRNO)
            forbidden |= UINT64_C(1) << i;
    }
    if (forbidden & ~session_key.forbidden_calls) {
        session_key.forbidden_calls |= forbidden;
        environment_update_key(environ);
    }
}

struct seccomp_filter *sandbox_prepare(bool strict, const struct sock_fprog *program)
{
    if (!strict && !program) /* a test for the feature */
        return NULL;
    struct seccomp_filter *filter = strict ? NULL : copy_filter(program);
    if (!filter)
        filter = filter_that_forbids_all();
    warn_descendants(filter);

    bool is_own = !in_borrowed_memory();
    if (is_own && !allows(filter, SYS_rt_sigprocmask))
        signals_stop_routing();
    if (is_own && !allows(filter, SYS_rt_sigreturn)) {
        channel_note("A process entered a seccomp sandbox that forbids signal handling, which "
                     "ended its sampling.");
        session_abandon();
    }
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
