#include "trace/errand_code.h"

#include <stddef.h>
#include <string.h>

enum { POOL_WORDS = 6 }; /* at the end of the code */
#define LOAD_LITERAL 0x58000000
#define ADDRESS_OF 0x10000000
#define MOVE_NUMBER 0xd2800000
#define LOAD_THROUGH_X2 0xf8408440  /* ldr x0, [x2], 8 */
#define STORE_THROUGH_X1 0xf8008420 /* str x0, [x1], 8 */
#define RETURN_TO_X18 0xd65f0240    /* unlike a jump, it needs no landing pad */

struct assembler {
    uint8_t *start;
    size_t at, pool_at;
};

static void emit(struct assembler *out, uint32_t code)
{
    memcpy(out->start + out->at, &code, sizeof code);
    out->at += sizeof code;
}

/* offset is from the start of the errand's text. */
static void emit_relative(struct assembler *out, uint32_t code, int target, size_t offset)
{
    emit(out, code | (offset - out->at) / 4 << 5 | target);
}

static void emit_load(struct assembler *out, int target, uint64_t value)
{
    memcpy(out->start + out->pool_at, &value, sizeof value);
    emit_relative(out, LOAD_LITERAL, target, out->pool_at);
    out->pool_at += sizeof value;
}

/* No instruction here changes a flag. No jump can leave every register as it was, so this spends
 * the one that compilers use last. */
void errand_write_code(struct errand *errand)
{
    const struct user_regs_struct *back = &errand->registers;
    struct assembler out = {errand->text.code, 0, sizeof errand->text.code - POOL_WORDS * 8};
    emit(&out, SYSCALL_CODE);

    /* The scratch area goes back first, since a handler may then use that part of the stack. */
    emit_load(&out, 1, errand->scratch);
    emit_relative(&out, ADDRESS_OF, 2, offsetof(struct errand_text, scratch));
    for (int pair = 0; pair < SCRATCH_BYTES / 16; pair++) {
        emit(&out, 0xa8c10c40); /* ldp x0, x3, [x2], 16 */
        emit(&out, 0xa8810c20); /* stp x0, x3, [x1], 16 */
    }
    _Static_assert(SCRATCH_BYTES % 16 == 8, "one word is left");
    emit(&out, LOAD_THROUGH_X2);
    emit(&out, STORE_THROUGH_X1);

    emit(&out, MOVE_NUMBER | SIG_SETMASK << 5 | 0);
    emit_relative(&out, ADDRESS_OF, 1, offsetof(struct errand_text, mask));
    emit(&out, MOVE_NUMBER | 2);
    emit(&out, MOVE_NUMBER | sizeof errand->text.mask << 5 | 3);
    emit(&out, MOVE_NUMBER | SYS_rt_sigprocmask << 5 | CALL_NUMBER_REGISTER);
    emit(&out, SYSCALL_CODE);

    for (int i = 0; i < ERRAND_ARGUMENTS; i++)
        emit_load(&out, i, back->regs[i]);
    emit_load(&out, CALL_NUMBER_REGISTER, back->regs[CALL_NUMBER_REGISTER]);
    errand->text.pc = back->pc;
    emit_relative(&out, LOAD_LITERAL, 18, offsetof(struct errand_text, pc));
    emit(&out, RETURN_TO_X18);
}
