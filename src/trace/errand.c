#include "trace/errand.h"

#include "trace/errand_code.h"
#include "util/proc.h"

#include <sys/ptrace.h>
#include <sys/xattr.h>
#include <unistd.h>

static bool write_words(pid_t tid, uint64_t address, const void *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(long)) {
        long word;
        memcpy(&word, (const char *)bytes + at, sizeof word);
        if (ptrace(PTRACE_POKEDATA, tid, address + at, word) < 0)
            return false;
    }
    return true;
}

static void note_vdso(void *end, const struct mapping *mapping)
{
    if (strcmp(mapping->path, "[vdso]") == 0)
        *(uint64_t *)end = mapping->end;
}

/* A vDSO ends in its section headers and padding, which no program runs or reads. */
uint64_t errand_find_call_site(pid_t pid)
{
    uint64_t end = 0;
    proc_each_mapping(pid, note_vdso, &end);
    return end ? end - sizeof(struct errand_text) : 0;
}

/* Returns false if it met a signal of our making, or its end. */
static bool run_to_syscall_stop(pid_t pid, pid_t tid)
{
    for (long signal = 0;;) {
        int status = ptrace(PTRACE_SYSCALL, tid, 0, signal) < 0 ? -1 : tracee_await_stop(pid, tid);
        if (status != SIGSTOP && status >> 8 != PTRACE_EVENT_STOP)
            return status == SYSCALL_STOP;
        signal = status == SIGSTOP ? SIGSTOP : 0; /* the last stop of the errand tells of it */
    }
}

/* The kernel would see the thread leave a restartable sequence, and not abort that on its return.
 */
static void save_rseq(struct errand *errand)
{
    struct {
        uint64_t address, rest[2];
    } rseq = {0};
    if (ptrace(PTRACE_GET_RSEQ_CONFIGURATION, errand->tid, sizeof rseq, &rseq) > 0 &&
        rseq.address) {
        errand->rseq_address = rseq.address + sizeof(uint64_t);
        proc_read_memory(errand->tid, errand->rseq_address, &errand->rseq_section,
                         sizeof(uint64_t));
    }
}

/* Here and in errand_end, the steps are in an order that may be broken off after any. */
bool errand_begin(struct errand *errand, pid_t pid, pid_t tid, uint64_t call_site)
{
    *errand = (struct errand){.pid = pid, .tid = tid, .call_site = call_site};
    struct errand_text *text = &errand->text;
    if (!tracee_get(tid, &errand->registers) ||
        ptrace(PTRACE_GETSIGMASK, tid, sizeof text->mask, &text->mask) < 0)
        return false;
    errand->is_32_bit = traced_is_32_bit(&errand->registers);
    errand->scratch = (traced_sp(&errand->registers) - SCRATCH_BYTES) & ~UINT64_C(7);
    if (proc_read_memory(tid, errand->scratch, text->scratch, SCRATCH_BYTES) != SCRATCH_BYTES ||
        proc_read_memory(tid, call_site, &errand->replaced_text, sizeof *text) != sizeof *text)
        return false;
    save_rseq(errand);
    errand_write_code(errand);
    struct user_regs_struct on_way_back = errand->registers;
    traced_set_syscall(&on_way_back, call_site + SYSCALL_CODE_BYTES, 0, NULL, 0);
    return write_words(tid, call_site, text, sizeof *text) && tracee_set(tid, &on_way_back) &&
           ptrace(PTRACE_SETSIGMASK, tid, sizeof(uint64_t), &(uint64_t){~UINT64_C(0)}) == 0;
}

long errand_call(struct errand *errand, long number, const uint64_t arguments[ERRAND_ARGUMENTS],
                 void *bytes, size_t size)
{
    struct user_regs_struct registers = errand->registers;
    traced_set_syscall(&registers, errand->call_site, number, arguments, ERRAND_ARGUMENTS);
    errand->has_failed =
        errand->has_failed || !write_words(errand->tid, errand->scratch, bytes, size) ||
        !tracee_set(errand->tid, &registers) || !run_to_syscall_stop(errand->pid, errand->tid) ||
        !run_to_syscall_stop(errand->pid, errand->tid) || !tracee_get(errand->tid, &registers);
    if (errand->has_failed)
        return -ESRCH;
    if (size)
        proc_read_memory(errand->tid, errand->scratch, bytes, size);
    return (long)traced_result(&registers);
}

int errand_end(struct errand *errand)
{
    pid_t tid = errand->tid;
    /* Only on its way out of such a stop does the kernel restart a call that was interrupted. */
    ptrace(PTRACE_INTERRUPT, tid, 0, 0);
    int status = ptrace(PTRACE_CONT, tid, 0, 0) < 0 ? -1 : tracee_await_stop(errand->pid, tid);
    write_words(tid, errand->scratch, errand->text.scratch, SCRATCH_BYTES);
    if (errand->rseq_section)
        write_words(tid, errand->rseq_address, &errand->rseq_section, sizeof(uint64_t));
    ptrace(PTRACE_SETSIGMASK, tid, sizeof errand->text.mask, &errand->text.mask);
    tracee_set(tid, &errand->registers);
    write_words(tid, errand->call_site, &errand->replaced_text, sizeof errand->replaced_text);
    return status;
}

static bool grants_rights(pid_t pid)
{
    char path[32];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    return geteuid() != 0 && !proc_status_number(pid, "NoNewPrivs", 0, 0) &&
           stat(path, &status) == 0 &&
           (status.st_mode & (S_ISUID | S_ISGID) ||
            getxattr(path, "security.capability", NULL, 0) > 0);
}

void errand_restore_rights(pid_t pid)
{
    struct errand errand;
    uint64_t count = 0, call_site = grants_rights(pid) ? errand_find_call_site(pid) : 0;
    uint64_t path = call_site ? proc_auxiliary_value(pid, AT_EXECFN) : 0;
    if (!path || !run_to_syscall_stop(pid, pid) || !errand_begin(&errand, pid, pid, call_site))
        return;
    /* A new program's stack holds the count of its arguments, those, and its environment. */
    uint64_t sp = traced_sp(&errand.registers), word = errand.is_32_bit ? 4 : 8;
    proc_read_memory(pid, sp, &count, word);
    traced_set_syscall(&errand.registers, call_site, SYS_execve,
                       (uint64_t[]){path, sp + word, sp + (count + 2) * word}, 3);
    ptrace(PTRACE_SETSIGMASK, pid, sizeof errand.text.mask, &errand.text.mask);
    tracee_set(pid, &errand.registers);
}
