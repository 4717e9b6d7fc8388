#include "symbolize/dotnet/frame_rule.h"

#include "common/macros.h"

#include <string.h>

enum { WORD = 8, PUSH = 0x50, POP = 0x58, RBP = 5 };

enum effect { NOTHING, ALLOCATES, PROBES, SETS_FP, READS_FIRST_FRAME };

/* What a prologue may hold beside pushes. The operand is a signed number after the opcode. */
static const struct instruction {
    const char *opcode;
    uint8_t opcode_bytes, operand_bytes;
    enum effect effect;
} instructions[] = {
    {"\x48\x83\xec", 3, 1, ALLOCATES},             /* sub $N, %rsp */
    {"\x48\x81\xec", 3, 4, ALLOCATES},             /* sub $N, %rsp */
    {"\x48\x8b\xec", 3, 0, SETS_FP},               /* mov %rsp, %rbp */
    {"\x48\x8d\x2c\x24", 4, 0, SETS_FP},           /* lea (%rsp), %rbp */
    {"\x48\x8d\x6c\x24", 4, 1, SETS_FP},           /* lea N(%rsp), %rbp */
    {"\x48\x8d\xac\x24", 4, 4, SETS_FP},           /* lea N(%rsp), %rbp */
    {"\x48\x8b\x45\x00", 4, 0, READS_FIRST_FRAME}, /* mov (%rbp), %rax */
    {"\x4c\x8d\x9c\x24", 4, 4, PROBES},            /* lea -N(%rsp), %r11 */
    {"\xc5\xf8\x77", 3, 0, NOTHING},               /* vzeroupper */
};

/* Returns the length of a push or a pop of a register, or 0. */
static size_t stack_instruction(const uint8_t *code, size_t size, uint8_t opcode)
{
    size_t prefix = size > 0 && code[0] == 0x41;
    return size > prefix && (code[prefix] & 0xf8) == opcode ? prefix + 1 : 0;
}

/* Returns the length of "mov %REGISTER, N(%rsp)", or 0. A replacing method saves registers so. */
static size_t store_on_stack(const uint8_t *code, size_t size)
{
    if (size < 5 || (code[0] & 0xfb) != 0x48 || code[1] != 0x89 || code[3] != 0x24)
        return 0;
    return (code[2] & 0xc7) == 0x44 ? 5 : (code[2] & 0xc7) == 0x84 ? 8 : 0;
}

/* Returns the length of the call that touches a large frame's pages and of the "mov %r11, %rsp"
 * after it, or 0. */
static size_t probe_call(const uint8_t *code, size_t size)
{
    size_t call = size > 0 && code[0] == 0xe8 ? 5 : 6;
    return size >= call + 3 && memcmp(code + call, "\x49\x8b\xe3", 3) == 0 ? call + 3 : 0;
}

static const struct instruction *decode(const uint8_t *code, size_t size, int32_t *operand)
{
    for (const struct instruction *row = instructions; row < instructions + COUNT_OF(instructions);
         row++) {
        if (size < (size_t)row->opcode_bytes + row->operand_bytes ||
            memcmp(code, row->opcode, row->opcode_bytes) != 0)
            continue;
        *operand = 0; /* one of a single byte is never negative here */
        memcpy(operand, code + row->opcode_bytes, row->operand_bytes);
        return row;
    }
    return NULL;
}

static void grow(struct frame_rule *rule, uint32_t bytes)
{
    rule->return_offset += bytes;
    rule->saved_fp_offset += bytes;
}

struct frame_rule frame_rule_of_prologue(const uint8_t *code, size_t size)
{
    struct frame_rule rule = {0};
    bool is_replacing = false;
    for (size_t at = 0, length = 1; at < size && length && !rule.has_own_fp; at += length) {
        int32_t operand;
        const struct instruction *row = decode(code + at, size - at, &operand);
        if (row) {
            length = row->opcode_bytes + row->operand_bytes;
            size_t call =
                row->effect == PROBES ? probe_call(code + at + length, size - at - length) : 0;
            grow(&rule, row->effect == ALLOCATES ? (uint32_t)operand
                        : call                   ? -(uint32_t)operand
                                                 : 0);
            length += call;
            rule.has_own_fp = row->effect == SETS_FP && rule.saves_fp;
            is_replacing |= row->effect == READS_FIRST_FRAME && at == 0;
        } else if ((length = stack_instruction(code + at, size - at, PUSH))) {
            grow(&rule, WORD);
            /* A replacing method pushes a copy of its first version's saved frame pointer. */
            if (!rule.saves_fp && (is_replacing || code[at] == PUSH + RBP)) {
                rule.saves_fp = true;
                rule.saved_fp_offset = 0;
            }
        } else {
            length = is_replacing ? store_on_stack(code + at, size - at) : 0;
        }
    }
    rule.replaces_frame = is_replacing;
    return rule;
}

static bool leaves_method(const uint8_t *code, size_t size, uint64_t bytes_before,
                          uint64_t bytes_after)
{
    if (size >= 5 && code[0] == 0xe9) {
        int32_t distance;
        memcpy(&distance, code + 1, sizeof distance);
        return bytes_before + 5 + distance >= bytes_before + bytes_after;
    }
    /* A tail call goes through a fixed address, or has the REX.W prefix that a switch lacks. */
    return (size >= 1 && code[0] == 0xc3) || (size >= 2 && code[0] == 0xff && code[1] == 0x25) ||
           (size >= 3 && (code[0] & 0xf8) == 0x48 && code[1] == 0xff && (code[2] & 0x38) == 0x20);
}

bool frame_rule_of_epilogue(const uint8_t *code, size_t size, uint64_t bytes_before,
                            uint64_t bytes_after, struct frame_rule *rule)
{
    *rule = (struct frame_rule){0};
    /* These compilers pop registers nowhere else. */
    for (size_t at = 0, length; (length = stack_instruction(code + at, size - at, POP));
         at += length) {
        if (code[at] == POP + RBP) {
            rule->saves_fp = true;
            rule->saved_fp_offset = rule->return_offset;
        }
        rule->return_offset += WORD;
    }
    return rule->return_offset || leaves_method(code, size, bytes_before, bytes_after);
}
