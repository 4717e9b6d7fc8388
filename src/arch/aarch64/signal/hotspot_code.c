#include "arch/hotspot_code.h"

#include "common/macros.h"

enum { METHOD = 12, EXPRESSION_STACK = 20 };
/* Adapters and interpreter entries get their caller's sp in the first of these before JDK 20. */
static const uint8_t sender_sp_registers[] = {13, 19};

#define PUSH_RECORD 0xa9bf7bfd /* stp x29, x30, [sp, -16]! */
#define POP_RECORD 0xa8c17bfd  /* ldp x29, x30, [sp], 16 */
#define MOVE_FP_SP 0x910003fd
#define RET 0xd65f03c0

static uint64_t word_at(uint64_t address)
{
    return *(const uint64_t *)address;
}

static bool stores_record(uint32_t code) /* stp x29, x30, [sp, n] */
{
    return (code & 0xffc07fff) == 0xa9007bfd;
}

static bool lowers_sp(uint32_t code) /* sub sp, sp, n or a register */
{
    return (code & 0xff8003ff) == 0xd10003ff || (code & 0xffe003ff) == 0xcb2003ff;
}

static bool raises_sp(uint32_t code)
{
    return (code & 0xff8003ff) == 0x910003ff || (code & 0xffe003ff) == 0x8b2003ff;
}

static void add(struct guesses *guesses, uint64_t pc, uint64_t sp, uint64_t fp)
{
    if (guesses->count < COUNT_OF(guesses->callers))
        guesses->callers[guesses->count++] = (struct java_frame){pc, sp, fp};
}

/* The return address is still, or again, in the link register. */
static void add_linked(struct guesses *guesses, const struct registers *registers, uint64_t sp)
{
    add(guesses, strip_pointer_signature(registers->value[REGISTER_RA]), sp,
        registers->value[REGISTER_FP]);
}

/* The frame's record lies just below this sp. */
static void add_saved(struct guesses *guesses, uint64_t sp)
{
    add(guesses, strip_pointer_signature(word_at(sp - 8)), sp, word_at(sp - 16));
}

void guess_from_frameless(const struct registers *registers, struct guesses *guesses)
{
    add_linked(guesses, registers, registers->value[REGISTER_SP]);
}

struct java_frame guess_from_frame_pointer(uint64_t fp)
{
    return (struct java_frame){strip_pointer_signature(word_at(fp + 8)), fp + 16, word_at(fp)};
}

/* Whether the frame is gone, and only the checks that end a method lie before its ret. */
static bool is_returning(const uint32_t *code)
{
    enum { MAX_CHECKS = 5 };
    for (const uint32_t *last = code - 1; last >= code - 1 - MAX_CHECKS; last--) {
        if (*last == RET || *last >> 26 == 0x05 /* b */)
            return false;
        if (*last == POP_RECORD || (raises_sp(*last) && (last[-1] & 0xffc07fff) == 0xa9407bfd))
            return true;
    }
    return false;
}

static bool has_lowered_sp(const uint32_t *code, const uint32_t *end)
{
    for (; code < end; code++)
        if (lowers_sp(*code))
            return true;
    return false;
}

enum stage { STAGE_BARE, STAGE_PUSHED, STAGE_ALLOCATED, STAGE_WHOLE };

/* A prologue is "sub sp; stp x29, x30", or for a large frame "stp x29, x30; sub sp". An epilogue
 * is the reverse. The entry for on-stack replacement may lie anywhere in the method. */
static enum stage find_stage(const uint32_t *code, const struct code_shape *shape)
{
    if (code[0] == RET || code[0] == PUSH_RECORD || is_returning(code) ||
        (lowers_sp(code[0]) && stores_record(code[1])))
        return STAGE_BARE;
    if (code[0] == POP_RECORD || code[-1] == PUSH_RECORD ||
        (code[-2] == PUSH_RECORD && code[-1] == MOVE_FP_SP))
        return STAGE_PUSHED;
    if (stores_record(code[0]) && lowers_sp(code[-1]))
        return STAGE_ALLOCATED;
    if (shape->frame_complete && (uintptr_t)code >= shape->frame_complete)
        return STAGE_WHOLE;
    return has_lowered_sp((const uint32_t *)shape->entry, code) ? STAGE_WHOLE : STAGE_BARE;
}

bool guess_from_compiled(const struct registers *registers, const struct code_shape *shape,
                         struct guesses *guesses)
{
    enum { MAX_SAVED_BYTES = 4096 };
    const uint64_t *value = registers->value;
    uint64_t sp = value[REGISTER_SP], fp = value[REGISTER_FP];
    if (shape->frame_bytes < 16) {
        if (fp - sp < MAX_SAVED_BYTES && fp % 8 == 0 && word_at(fp + 8) == value[REGISTER_RA])
            add_saved(guesses, fp + 16);
        guess_from_frameless(registers, guesses);
        return false;
    }
    enum stage stage = find_stage((const uint32_t *)value[REGISTER_PC], shape);
    if (stage == STAGE_PUSHED)
        add_saved(guesses, sp + 16);
    else if (stage == STAGE_ALLOCATED)
        add_linked(guesses, registers, sp + shape->frame_bytes);
    else if (stage == STAGE_WHOLE)
        add_saved(guesses, sp + shape->frame_bytes);
    /* Also second best: slow paths of an epilogue lie among the method's other code. But a link
     * into the method itself is most likely left from a call that it made. */
    if (stage != STAGE_WHOLE || value[REGISTER_RA] < shape->entry ||
        value[REGISTER_RA] > value[REGISTER_PC])
        guess_from_frameless(registers, guesses);
    if (stage < STAGE_ALLOCATED)
        add_saved(guesses, sp + shape->frame_bytes);
    return stage == STAGE_WHOLE;
}

void guess_from_adapter(const struct registers *registers, struct guesses *guesses)
{
    enum { USUAL_EXTENSION = 96, MAX_EXTENSION = 1 << 20 /* 65,535 locals */ };
    uint64_t sp = registers->value[REGISTER_SP];
    /* Until it is set, the register may be left from an older call, and is then further away. */
    for (int is_far = 0; is_far < 2; is_far++) {
        for (size_t i = 0; i < COUNT_OF(sender_sp_registers); i++) {
            uint64_t sender_sp = registers->value[sender_sp_registers[i]];
            if (sender_sp - sp < MAX_EXTENSION && (sender_sp - sp >= USUAL_EXTENSION) == is_far)
                add_linked(guesses, registers, sender_sp);
        }
        if (!is_far)
            guess_from_frameless(registers, guesses);
    }
}

/* To have the VM patch its caller, an adapter sets the frame pointer. */
void guess_from_adapter_call(struct java_frame frame, struct guesses *guesses)
{
    enum { MAX_SAVED_BYTES = 16384 };
    if (frame.fp - frame.sp < MAX_SAVED_BYTES && frame.fp % 8 == 0)
        add_saved(guesses, frame.fp + 16);
}

uint64_t direct_call_target(uint64_t return_address)
{
    uint32_t call = ((const uint32_t *)(return_address & ~UINT64_C(3)))[-1];
    return call >> 26 == 0x25 ? return_address - 4 + ((int32_t)(call << 6) >> 4) : 0;
}

uint32_t argument_bytes_popped(uint64_t return_address)
{
    return 0;
}

uint64_t guess_from_interpreter_entry(const struct registers *registers, uint64_t start,
                                      uint64_t end, struct guesses *guesses)
{
    enum { LAST_STEPS = 16 };
    const uint64_t *value = registers->value;
    const uint32_t *pc = (const uint32_t *)value[REGISTER_PC], *link = (const uint32_t *)start;
    /* stp x29, x30, [sp, n]; add x29, sp, n; and soon the caller's sp. Intrinsics build no frame.
     */
    while ((uintptr_t)(link + LAST_STEPS) < end &&
           !(stores_record(link[0]) && (link[1] & 0xffc003ff) == MOVE_FP_SP))
        link++;
    const uint32_t *last = link + 2;
    while (last < link + LAST_STEPS &&
           (*last & 0xffff83ff) != 0xa90403ff /* stp xzr, x, [sp, 64] */)
        last++;
    if (last == link + LAST_STEPS)
        guess_from_adapter(registers, guesses);
    else if (pc <= last)
        add(guesses, strip_pointer_signature(value[REGISTER_RA]),
            MAX(value[*last >> 10 & 31], value[REGISTER_SP]),
            pc <= link + 1 ? value[REGISTER_FP] : word_at(value[REGISTER_FP]));
    return value[METHOD];
}

/* mov sp, x29; ldp x29, x30, [sp], 16; sp from the expression stack's pointer; ret. */
void guess_from_interpreter_exit(const struct registers *registers, struct guesses *guesses)
{
    const uint64_t *value = registers->value;
    const uint32_t *code = (const uint32_t *)value[REGISTER_PC];
    uint64_t sp = value[REGISTER_SP];
    if (code[0] == POP_RECORD && sp == value[REGISTER_FP])
        add(guesses, strip_pointer_signature(word_at(sp + 8)), MAX(word_at(sp - 8), sp),
            word_at(sp));
    else if (is_returning(code))
        add_linked(guesses, registers, MAX(value[EXPRESSION_STACK] & ~UINT64_C(15), sp));
}

uint32_t continuation_entry_offset(uint64_t return_barrier)
{
    uint32_t code = *(const uint32_t *)return_barrier;
    bool loads_from_thread = (code & 0xffc003e0) == 0xf9400380; /* ldr x, [x28, n] */
    return loads_from_thread ? (code >> 10 & 0xfff) * 8 : 0;
}

uint64_t uncolor_reference(uint64_t reference)
{
    return reference >> 16;
}
