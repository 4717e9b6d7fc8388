#include "host/reader/system.h"

#include "common/macros.h"
#include "host/signal/kernel.h"
#include "wire/reader.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>

void reader_return_from_signal(void);

void system_exit(void)
{
    for (;;)
        SYSTEM_CALL(SYS_exit_group, 0);
}

void system_handle_signal(int signal, void (*handler)(int, siginfo_t *, void *))
{
    enum { HAS_RESTORER = 0x04000000 };
    struct {
        void (*handler)(int, siginfo_t *, void *);
        uint64_t flags;
        void (*restorer)(void);
        uint64_t mask;
    } action = {handler, SA_SIGINFO | SA_NODEFER | HAS_RESTORER, reader_return_from_signal, 0};
    uint64_t set = signal_bit(signal);
    SYSTEM_CALL(SYS_rt_sigaction, signal, &action, NULL, sizeof set);
    SYSTEM_CALL(SYS_rt_sigprocmask, SIG_UNBLOCK, &set, NULL, sizeof set);
}

static void close_other_files(void)
{
    struct rlimit files = {1024, 1024};
    for (int fd = 0; fd < READER_SOCKET_FD; fd++)
        SYSTEM_CALL(SYS_close, fd);
    if (SYSTEM_CALL(SYS_close_range, READER_FIRST_FILE_FD, ~0U, 0) == 0)
        return;
    SYSTEM_CALL(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &files);
    for (rlim_t fd = READER_FIRST_FILE_FD; fd < MIN(files.rlim_cur, 1 << 20); fd++)
        SYSTEM_CALL(SYS_close, fd);
}

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ALLOW(number) \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

bool system_give_up_rights(void)
{
    static const struct sock_filter code[] = {
        LOAD(arch),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SECCOMP_ARCH, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
        LOAD(nr),
        ALLOW(SYS_pread64),
        ALLOW(SYS_mmap),
        ALLOW(SYS_munmap),
        ALLOW(SYS_mprotect),
        ALLOW(SYS_rt_sigreturn),
        ALLOW(SYS_recvfrom),
        ALLOW(SYS_sendto),
        ALLOW(SYS_exit_group),
#ifdef SYS_arch_prctl
        ALLOW(SYS_arch_prctl),
#endif
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
    };
    struct sock_fprog filter = {COUNT_OF(code), (struct sock_filter *)code};
    struct rlimit space = {UINT64_C(4) << 30, UINT64_C(4) << 30};
    close_other_files();
    SYSTEM_CALL(SYS_prlimit64, 0, RLIMIT_AS, &space, NULL);
    SYSTEM_CALL(SYS_prctl, PR_SET_NAME, "wick-reader");
    SYSTEM_CALL(SYS_prctl, PR_SET_DUMPABLE, 0);
    SYSTEM_CALL(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    SYSTEM_CALL(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1);
    return SYSTEM_CALL(SYS_prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}
