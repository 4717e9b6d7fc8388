#include "arch/hotspot_code.h"

#include "common/bytes.h"
#include "common/macros.h"
#include "hotspot_frame.h"

enum { RAX = 0, RDX = 1, RCX = 2, RBX = 3, RDI = 5, R13 = 13 };
enum { REX_B = 0x41, PUSH_RDX = 0x52, PUSH_RBP = 0x55, POP = 0x58, POP_RBP = 0x5d };
enum { RET = 0xc3, LEAVE = 0xc9, CALL = 0xe8, JUMP = 0xe9 };
enum { MAX_SAVED_BYTES = 4096 };

#define IS(code, bytes) bytes_equal(code, bytes, sizeof(bytes) - 1)

static uint64_t word_at(uint64_t address)
{
    return *(const unaligned_word *)address;
}

static void add(struct guesses *guesses, uint64_t pc, uint64_t sp, uint64_t fp)
{
    if (guesses->count < COUNT_OF(guesses->callers))
        guesses->callers[guesses->count++] = (struct java_frame){pc, sp, fp};
}

/* The stack holds this many bytes, from the return address down. */
static void add_sized(struct guesses *guesses, const struct registers *registers, uint32_t bytes,
                      bool saved_fp)
{
    uint64_t sp = registers->value[REGISTER_SP] + bytes;
    add(guesses, word_at(sp - 8), sp, saved_fp ? word_at(sp - 16) : registers->value[REGISTER_FP]);
}

void guess_from_frameless(const struct registers *registers, struct guesses *guesses)
{
    add_sized(guesses, registers, 8, false);
}

struct java_frame guess_from_frame_pointer(uint64_t fp)
{
    /* The stub that guards the entry of methods pushes -1 before its frame. */
    uint64_t sp = fp + (word_at(fp + 8) == UINT64_MAX ? 24 : 16);
    return (struct java_frame){word_at(sp - 8), sp, word_at(fp)};
}

static bool is_sub_rsp(const uint8_t *code)
{
    return IS(code, "\x48\x83\xec") || IS(code, "\x48\x81\xec");
}

static bool is_mov_rbp_rsp(const uint8_t *code)
{
    return IS(code, "\x48\x8b\xec") || IS(code, "\x48\x89\xe5");
}

/* Whether only the checks that end a method lie between here and its ret. */
static bool is_returning(const uint8_t *code)
{
    static const struct {
        char start[4];
        uint8_t length;
    } checks[] = {
        {"\x49\x3b\x67", 4}, /* cmp rsp, [r15 + byte] */
        {"\x49\x3b\xa7", 7}, /* cmp rsp, [r15 + int] */
        {"\x49\x83\x7f", 5}, /* cmp [r15 + byte], byte */
        {"\x49\x81\x7f", 8}, /* cmp [r15 + byte], int */
        {"\x0f\x87", 6},     /* ja */
        {"\x0f\x85", 6},     /* jne */
        {"\x4d\x8b\x57", 4}, /* mov r10, [r15 + byte] */
        {"\x4d\x8b\x97", 7}, /* mov r10, [r15 + int] */
        {"\x49\xba", 10},    /* mov r10, long */
        {"\x41\x85\x02", 3}, /* test [r10], eax */
        {"\x85\x05", 6},     /* test [rip + int], eax */
    };
    for (int step = 0; step < 3 && *code != RET; step++) {
        size_t i = 0;
        while (i < COUNT_OF(checks) &&
               !bytes_equal(code, checks[i].start, text_length(checks[i].start, 4)))
            i++;
        if (i == COUNT_OF(checks))
            return false;
        code += checks[i].length;
    }
    return *code == RET;
}

static bool has_sub_rsp(const uint8_t *code, const uint8_t *end)
{
    for (; code + 4 <= end; code++)
        if (is_sub_rsp(code))
            return true;
    return false;
}

enum stage { STAGE_BARE, STAGE_PUSHED, STAGE_ALLOCATED, STAGE_WHOLE };

/* A prologue is "mov [rsp - n], eax; push rbp; sub rsp, n", or "sub rsp, n; mov [rsp + n], rbp".
 * An epilogue is "add rsp, n; pop rbp" or "leave", then a ret or a jump. */
static enum stage find_stage(const uint8_t *code, const struct code_shape *shape)
{
    if (is_returning(code) ||
        (code[0] == JUMP && code[-1] == POP_RBP && IS(code - 5, "\x48\x83\xc4")))
        return STAGE_BARE;
    if (code[0] == POP_RBP)
        return STAGE_PUSHED;
    /* The entry for on-stack replacement may lie anywhere in the method. */
    if ((code[-1] == PUSH_RBP && (is_sub_rsp(code) || is_mov_rbp_rsp(code))) ||
        (code[-4] == PUSH_RBP && is_mov_rbp_rsp(code - 3) && is_sub_rsp(code)))
        return STAGE_PUSHED;
    if (code[0] == PUSH_RBP && (is_sub_rsp(code + 1) || is_mov_rbp_rsp(code + 1)))
        return STAGE_BARE;
    if (shape->frame_complete && (uintptr_t)code >= shape->frame_complete)
        return STAGE_WHOLE;
    if (!has_sub_rsp((const uint8_t *)shape->entry, code))
        return STAGE_BARE;
    bool saves_rbp = IS(code, "\x48\x89\x6c\x24") || IS(code, "\x48\x89\xac\x24") ||
                     IS(code, "\x48\x89\x2c\x24");
    return saves_rbp ? STAGE_ALLOCATED : STAGE_WHOLE;
}

/* An exception is passed up with the return address in rdx, after "pop rbp; pop rdx", and ends in
 * "leave; pop rcx; jmp rcx". */
static void guess_from_throw(const struct registers *registers, const struct code_shape *shape,
                             struct guesses *guesses)
{
    const uint64_t *value = registers->value;
    const uint8_t *code = (const uint8_t *)value[REGISTER_PC];
    bool has_left = IS(code - 1, "\xc9\x59\xff\xe1"), has_popped = IS(code - 2, "\xc9\x59\xff\xe1");
    guesses->at_handler = has_left || has_popped || IS(code, "\xc9\x59\xff\xe1");
    if (has_left || IS(code - 1, "\x5d\x5a"))
        guess_from_frameless(registers, guesses);
    else if (has_popped)
        add(guesses, value[RCX], value[REGISTER_SP], value[REGISTER_FP]);
    else if ((value[REGISTER_PC] == shape->entry && code[0] == PUSH_RDX) ||
             IS(code - 2, "\x5d\x5a"))
        add(guesses, value[RDX], value[REGISTER_SP], value[REGISTER_FP]);
}

bool guess_from_compiled(const struct registers *registers, const struct code_shape *shape,
                         struct guesses *guesses)
{
    const uint8_t *code = (const uint8_t *)registers->value[REGISTER_PC];
    enum stage stage = shape->frame_bytes >= 16 ? find_stage(code, shape) : STAGE_BARE;
    guess_from_throw(registers, shape, guesses);
    if (stage == STAGE_PUSHED)
        add_sized(guesses, registers, 16, true);
    else if (stage != STAGE_BARE)
        add_sized(guesses, registers, shape->frame_bytes + argument_bytes_popped((uintptr_t)code),
                  stage == STAGE_WHOLE);
    /* Also second best: slow paths of an epilogue lie among the method's other code. */
    guess_from_frameless(registers, guesses);
    if (stage < STAGE_ALLOCATED && shape->frame_bytes >= 16)
        add_sized(guesses, registers, shape->frame_bytes, true);
    return stage == STAGE_WHOLE;
}

/* Adapters and interpreter entries hold the return address in rax while they move the arguments,
 * and the caller's sp in r13. */
void guess_from_adapter(const struct registers *registers, struct guesses *guesses)
{
    enum { USUAL_EXTENSION = 96, MAX_EXTENSION = 1 << 20 /* 65,535 locals */ };
    const uint64_t *value = registers->value;
    uint64_t sp = value[REGISTER_SP], fp = value[REGISTER_FP];
    bool has_sender_sp = value[R13] - sp < MAX_EXTENSION;
    /* Until it is set, r13 may be left from an older call, and is then further away. */
    bool is_near = value[R13] - sp < USUAL_EXTENSION;
    if (is_near)
        add(guesses, word_at(sp), value[R13], fp);
    guess_from_frameless(registers, guesses);
    if (has_sender_sp && !is_near)
        add(guesses, word_at(sp), value[R13], fp);
    if (has_sender_sp)
        add(guesses, value[RAX], value[R13], fp);
    add(guesses, value[RAX], sp, fp);
    if (value[R13] - sp < MAX_SAVED_BYTES) /* see guess_from_adapter_call */
        add(guesses, word_at(value[R13]), value[R13] + 8, fp);
}

/* To have the VM patch its caller, an adapter notes sp in r13 and saves all registers, from r15
 * upwards above the vector registers. */
void guess_from_adapter_call(struct java_frame frame, struct guesses *guesses)
{
    const uint8_t *code = (const uint8_t *)frame.pc;
    for (const uint8_t *end = code + 16; code < end; code++) {
        uint32_t bytes = word_at((uintptr_t)code + 3);
        if (IS(code, "\x48\x81\xc4") && IS(code + 7, "\x4c\x8b\x3c\x24") &&
            bytes < MAX_SAVED_BYTES) {
            uint64_t sp = word_at(frame.sp + bytes + 16);
            if (sp - frame.sp < MAX_SAVED_BYTES)
                add(guesses, word_at(sp), sp + 8, frame.fp);
        }
    }
}

uint64_t direct_call_target(uint64_t return_address)
{
    uint64_t call = word_at(return_address - 5);
    return (uint8_t)call == CALL ? return_address + (int32_t)(call >> 8) : 0;
}

uint32_t argument_bytes_popped(uint64_t return_address)
{
    uint32_t bytes = 0;
    for (const uint8_t *code = (const uint8_t *)return_address;; bytes += 8) {
        bool extended = *code == REX_B;
        code += extended + 1;
        if ((code[-1] & 0xf8) != POP || (!extended && code[-1] == POP_RBP))
            return bytes;
    }
}

uint64_t guess_from_interpreter_entry(const struct registers *registers, uint64_t start,
                                      uint64_t end, struct guesses *guesses)
{
    const uint64_t *value = registers->value;
    uint64_t pc = value[REGISTER_PC], sp = value[REGISTER_SP], fp = value[REGISTER_FP];
    /* push rax; push rbp; mov rbp, rsp. Intrinsics build no frame. */
    const uint8_t *build = (const uint8_t *)start;
    while ((uintptr_t)build < MIN(pc, end) && !(IS(build, "\x50\x55") && is_mov_rbp_rsp(build + 2)))
        build++;

    if (pc < (uintptr_t)build + 2) {
        guess_from_adapter(registers, guesses);
        add(guesses, value[RDI], value[R13], fp); /* as intrinsics return */
    } else if (pc == (uintptr_t)build + 2) {
        add(guesses, word_at(sp + 8), value[R13], fp);
    } else if (fp - sp <= (uint64_t)-SLOT_BYTECODE_POINTER * 8 - 8) {
        add(guesses, word_at(fp + 8), sp < fp ? word_at(fp - 8) : value[R13], word_at(fp));
    }
    return value[RBX];
}

static uint64_t register_encoded_as(const struct registers *registers, unsigned number)
{
    static const uint8_t dwarf_numbers[] = {0, 2, 1, 3, 7, 6, 4, 5};
    return registers->value[number < 8 ? dwarf_numbers[number] : number];
}

/* leave; pop A; mov rsp, B; and soon a jump to A. */
void guess_from_interpreter_exit(const struct registers *registers, struct guesses *guesses)
{
    enum { MAX_TAIL_BYTES = 40 };
    const uint8_t *code = (const uint8_t *)registers->value[REGISTER_PC];
    for (const uint8_t *after = code; after > code - MAX_TAIL_BYTES; after--) {
        const uint8_t *pop =
            after + (IS(after, "\x41\xc6\x87") ? 8 : 0); /* mov [r15 + int], byte */
        bool extended = pop[0] == REX_B;
        const uint8_t *move = pop + extended + 1;
        if (after[-1] != LEAVE || (move[-1] & 0xf8) != POP || (move[0] & 0xfe) != 0x48 ||
            move[1] != 0x8b || (move[2] & 0xf8) != 0xe0)
            continue;
        uint64_t pc = code <= pop ? word_at(registers->value[REGISTER_SP])
                                  : register_encoded_as(registers, extended * 8 + (move[-1] & 7));
        add(guesses, pc, register_encoded_as(registers, (move[0] & 1) * 8 + (move[2] & 7)),
            registers->value[REGISTER_FP]);
        return;
    }
}

uint32_t continuation_entry_offset(uint64_t return_barrier)
{
    const uint8_t *code = (const uint8_t *)return_barrier;
    bool loads_rsp = IS(code, "\x49\x8b\xa7"); /* mov rsp, [r15 + int] */
    return loads_rsp ? (uint32_t)word_at(return_barrier + 3) : 0;
}

/* One of bits 12 to 15 is set, and the address starts just above it. */
uint64_t uncolor_reference(uint64_t reference)
{
    return reference >> (__builtin_ctzll((reference & 0xf000) | 0x8000) + 1);
}
