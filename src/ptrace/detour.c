#include "ptrace/detour.h"

#include "common/macros.h"
#include "util/proc.h"

#include <stddef.h>
#include <sys/ptrace.h>

_Static_assert(offsetof(struct detour_frame, saved) == FRAME_SAVED, "the code knows the layout");
_Static_assert(offsetof(struct detour_step, frame) == STEP_FRAME, "the code knows the layout");
_Static_assert(sizeof(struct detour_step) == STEP_BYTES, "the code knows the layout");

enum { MAX_CODE_BYTES = 512, STACK_ALIGNMENT = 16 };

/* A vDSO ends in its section headers and padding, which only a debugger reads. */
static uint64_t detour_code_address(const struct tracee *tracee)
{
    return tracee->vdso_end - cpu_detour_code(tracee->is_32_bit)->size;
}

/* The code stays for good, since a thread may sleep in it long after wick has gone. So that of
 * another release, which may be shorter, is never written over. The magic word is written last. */
static bool install_code(const struct detour *detour)
{
    const struct tracee *tracee = detour->tracee;
    const struct detour_code *code = detour->code;
    char found[MAX_CODE_BYTES];
    size_t skip = sizeof code->magic;
    if (proc_read_memory(tracee->tid, tracee->vdso_end - sizeof found, found, sizeof found) !=
        sizeof found)
        return false;
    if (memmem(found, sizeof found, &code->magic, sizeof code->magic))
        return memcmp(found + sizeof found - code->size, code, code->size) == 0;
    return tracee_write(tracee, detour->code_address + skip, (const char *)code + skip,
                        code->size - skip) &&
           tracee_write(tracee, detour->code_address, code, skip);
}

/* The main thread's stack is mapped only as far as it has been used. A read by ptrace makes it
 * grow, as the thread's own would. */
static bool read_stack(pid_t tid, uint64_t address, void *bytes, size_t size)
{
    if (proc_read_memory(tid, address, bytes, size) == size)
        return true;
    ptrace(PTRACE_PEEKDATA, tid, address, 0);
    return proc_read_memory(tid, address, bytes, size) == size;
}

/* Reading comes first, since ptrace would write even to a guard page. */
static void write_stack(struct detour *detour, uint64_t address, const void *bytes, size_t size)
{
    size_t padded_size = roundup(size, sizeof(uint64_t));
    void *padded = xmalloc(padded_size);
    detour->has_failed =
        detour->has_failed || address < detour->stack_limit ||
        !read_stack(detour->tracee->tid, address, padded, padded_size) ||
        !tracee_write(detour->tracee, address, memcpy(padded, bytes, size), padded_size);
    free(padded);
}

bool detour_find(const struct tracee *tracee, uint64_t pc, uint64_t sp, struct detour_step *step,
                 struct detour_frame *frame)
{
    uint64_t end = detour_code_address(tracee) + cpu_detour_code(tracee->is_32_bit)->step_return;
    return (pc == end || pc == end - SYSCALL_CODE_BYTES) &&
           proc_read_memory(tracee->tid, sp, step, sizeof *step) == sizeof *step &&
           proc_read_memory(tracee->tid, step->frame, frame, sizeof *frame) == sizeof *frame;
}

/* The code ends at the end of a page, so most places are ruled out without reading anything. */
void detour_see_through(pid_t tid, uint64_t *pc, uint64_t *sp)
{
    enum { SMALLEST_PAGE_BYTES = 4096 };
    const struct detour_code *code = cpu_detour_code(false);
    struct tracee tracee = {.tid = tid, .vdso_end = *pc - code->step_return + code->size};
    struct detour_step step;
    struct detour_frame frame;
    uint64_t magic = 0;
    if (tracee.vdso_end % SMALLEST_PAGE_BYTES)
        return;
    proc_read_memory(tid, detour_code_address(&tracee), &magic, sizeof magic);
    if (magic != code->magic || !detour_find(&tracee, *pc, *sp, &step, &frame))
        return;
    cpu_state state = {0};
    cpu_restore(&state, frame.saved, detour_own_sp(step.frame));
    *pc = cpu_pc(&state);
    *sp = cpu_sp(&state);
}

/* Go packs its goroutines' stacks with no gap between them, and takes signals on other stacks, so
 * nothing keeps room below the stack pointer. Each stack starts at a multiple of the smallest. */
static uint64_t find_stack_limit(const struct tracee *tracee, uint64_t sp)
{
    enum { SMALLEST_GO_STACK_BYTES = 2048 };
    return tracee_is_like_go(tracee) ? (sp - 1) & -(uint64_t)SMALLEST_GO_STACK_BYTES : 0;
}

/* Under syscall user dispatch, a call from the vDSO would raise SIGSYS. */
static bool dispatches_own_calls(pid_t tid)
{
    enum { GET_SYSCALL_USER_DISPATCH_CONFIG = 0x4211 };
    uint64_t configuration[4] = {0};
    ptrace((int)GET_SYSCALL_USER_DISPATCH_CONFIG, tid, sizeof configuration, configuration);
    return configuration[0];
}

void detour_begin(struct detour *detour, const struct tracee *tracee, const cpu_state *back)
{
    uint64_t frame_address = cpu_sp(back) - FRAME_GAP - sizeof detour->frame;
    *detour = (struct detour){tracee,
                              cpu_detour_code(tracee->is_32_bit),
                              detour_code_address(tracee),
                              frame_address,
                              .sp = frame_address,
                              .stack_limit = find_stack_limit(tracee, cpu_sp(back))};
    detour->has_failed = cpu_is_32_bit(back) != tracee->is_32_bit ||
                         !cpu_allows_detour(tracee->tid) || dispatches_own_calls(tracee->tid) ||
                         !install_code(detour);
    cpu_save(back, detour->frame.saved);
}

uint64_t detour_push(struct detour *detour, const void *bytes, size_t size)
{
    detour->sp = (detour->sp - size) & -(uint64_t)STACK_ALIGNMENT;
    write_stack(detour, detour->sp, bytes, size);
    return detour->sp;
}

uint64_t detour_push_words(struct detour *detour, const uint64_t *words, size_t count)
{
    size_t size = detour->tracee->is_32_bit ? sizeof(uint32_t) : sizeof(uint64_t);
    char *bytes = xmalloc(count * size);
    for (size_t i = 0; i < count; i++)
        memcpy(bytes + i * size, &words[i], size);
    uint64_t address = detour_push(detour, bytes, count * size);
    free(bytes);
    return address;
}

bool detour_commit(struct detour *detour, const cpu_state *state)
{
    write_stack(detour, detour->frame_address, &detour->frame, sizeof detour->frame);
    return !detour->has_failed && cpu_set(detour->tracee->tid, state);
}
