#include "trace/errand_code.h"

#include <stddef.h>
#include <string.h>

/* As instructions number them. */
enum { AX, CX, DX, BX, SI = 6, DI, R10 = 10, R11 };
enum { DIRECTION_FLAG = 0x400 };

struct assembler {
    uint8_t *next;
    bool is_32_bit;
};

static void emit(struct assembler *out, const void *bytes, size_t size)
{
    out->next = mempcpy(out->next, bytes, size);
}

static void emit_syscall(struct assembler *out)
{
    emit(out, out->is_32_bit ? "\xcd\x80" : "\x0f\x05", SYSCALL_CODE_BYTES);
}

static void emit_move(struct assembler *out, int target, uint64_t value)
{
    if (!out->is_32_bit)
        *out->next++ = 0x48 | target >> 3;
    *out->next++ = 0xb8 | (target & 7);
    emit(out, &value, out->is_32_bit ? sizeof(uint32_t) : sizeof(uint64_t));
}

/* No instruction here changes a flag. */
void errand_write_code(struct errand *errand)
{
    struct user_regs_struct back = traced_after_restart(errand->registers);
    bool is_32_bit = errand->is_32_bit;
    struct assembler out = {errand->text.code, is_32_bit};
    uint64_t base = errand->call_site;
    emit_syscall(&out);

    /* The scratch area goes back first, since a handler may then use that part of the stack. */
    uint64_t first = back.eflags & DIRECTION_FLAG ? SCRATCH_BYTES - 1 : 0;
    emit_move(&out, SI, base + offsetof(struct errand_text, scratch) + first);
    emit_move(&out, DI, errand->scratch + first);
    emit_move(&out, CX, SCRATCH_BYTES);
    emit(&out, "\xf3\xa4", 2); /* rep movsb */

    emit_move(&out, AX, call_number_for(is_32_bit, SYS_rt_sigprocmask));
    emit_move(&out, is_32_bit ? BX : DI, SIG_SETMASK);
    emit_move(&out, is_32_bit ? CX : SI, base + offsetof(struct errand_text, mask));
    emit_move(&out, DX, 0);
    emit_move(&out, is_32_bit ? SI : R10, sizeof errand->text.mask);
    emit_syscall(&out);

    emit_move(&out, AX, back.rax);
    emit_move(&out, CX, back.rcx);
    emit_move(&out, DX, back.rdx);
    emit_move(&out, SI, back.rsi);
    emit_move(&out, DI, back.rdi);
    emit_move(&out, is_32_bit ? BX : R10, is_32_bit ? back.rbx : back.r10);
    if (!is_32_bit)
        emit_move(&out, R11, back.r11);

    errand->text.pc = back.rip;
    emit(&out, "\xff\x25",
         2); /* jmp through an address, which in 64-bit code is from the next pc */
    uint32_t address = offsetof(struct errand_text, pc) +
                       (is_32_bit ? base : (uint64_t) - (out.next + 4 - errand->text.code));
    emit(&out, &address, sizeof address);
}
