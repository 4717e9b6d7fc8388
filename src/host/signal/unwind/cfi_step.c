#include "context.h"
#include "host/signal/unwind/cfi.h"

/* What PLTs, signal trampolines, realigned stacks and libcrypto use. There are no branches, so
 * every expression ends. */
enum operation {
    OP_DEREF = 0x06,
    OP_CONST1U = 0x08,
    OP_CONST8S = 0x0f,
    OP_CONSTU = 0x10,
    OP_CONSTS = 0x11,
    OP_DUP = 0x12,
    OP_DROP = 0x13,
    OP_AND = 0x1a,
    OP_MINUS = 0x1c,
    OP_MUL = 0x1e,
    OP_OR = 0x21,
    OP_PLUS = 0x22,
    OP_PLUS_UCONST = 0x23,
    OP_SHL = 0x24,
    OP_SHR = 0x25,
    OP_GE = 0x2a,
    OP_LIT0 = 0x30,
    OP_LIT31 = 0x4f,
    OP_BREG0 = 0x70,
    OP_BREG31 = 0x8f,
};

struct evaluation {
    const struct registers *registers;
    struct memory *memory;
    enum cfi_step outcome;
    uint64_t stack[8];
    size_t depth;
};

static uint64_t give_up(struct evaluation *evaluation, enum cfi_step outcome)
{
    if (evaluation->outcome == CFI_STEPPED)
        evaluation->outcome = outcome;
    return 0;
}

static uint64_t get_register(struct evaluation *evaluation, uint64_t number)
{
    if (number >= REGISTER_COUNT)
        return give_up(evaluation, CFI_FAILED);
    if (!(evaluation->registers->known >> number & 1))
        return give_up(evaluation, CFI_UNKNOWN_REGISTER);
    return evaluation->registers->value[number];
}

static uint64_t load(struct evaluation *evaluation, uint64_t address)
{
    uint64_t value;
    if (evaluation->outcome != CFI_STEPPED || !memory_read(evaluation->memory, address, &value))
        return give_up(evaluation, CFI_FAILED);
    return value;
}

static uint64_t pop(struct evaluation *evaluation)
{
    return evaluation->depth ? evaluation->stack[--evaluation->depth]
                             : give_up(evaluation, CFI_FAILED);
}

static void push(struct evaluation *evaluation, uint64_t value)
{
    if (evaluation->depth == COUNT_OF(evaluation->stack))
        give_up(evaluation, CFI_FAILED);
    else
        evaluation->stack[evaluation->depth++] = value;
}

static uint64_t apply_binary(struct evaluation *evaluation, enum operation operation)
{
    uint64_t right = pop(evaluation), left = pop(evaluation);
    switch (operation) {
    case OP_AND:
        return left & right;
    case OP_OR:
        return left | right;
    case OP_PLUS:
        return left + right;
    case OP_MINUS:
        return left - right;
    case OP_MUL:
        return left * right;
    case OP_SHL:
        return left << (right & 63);
    case OP_SHR:
        return left >> (right & 63);
    case OP_GE:
        return (int64_t)left >= (int64_t)right;
    default:
        return give_up(evaluation, CFI_FAILED);
    }
}

static void execute(struct evaluation *evaluation, struct dwarf_reader *code)
{
    enum operation operation = dwarf_unsigned(code, 1);
    if (operation >= OP_LIT0 && operation <= OP_LIT31) {
        push(evaluation, operation - OP_LIT0);
    } else if (operation >= OP_BREG0 && operation <= OP_BREG31) {
        push(evaluation, get_register(evaluation, operation - OP_BREG0) + dwarf_sleb(code));
    } else if (operation >= OP_CONST1U && operation <= OP_CONST8S) {
        unsigned size = 1 << (operation - OP_CONST1U) / 2;
        push(evaluation,
             operation & 1 ? (uint64_t)dwarf_signed(code, size) : dwarf_unsigned(code, size));
    } else if (operation == OP_CONSTU || operation == OP_CONSTS) {
        push(evaluation, dwarf_leb128(code, operation == OP_CONSTS));
    } else if (operation == OP_DEREF) {
        push(evaluation, load(evaluation, pop(evaluation)));
    } else if (operation == OP_PLUS_UCONST) {
        push(evaluation, pop(evaluation) + dwarf_uleb(code));
    } else if (operation == OP_DROP) {
        pop(evaluation);
    } else if (operation == OP_DUP) {
        uint64_t top = pop(evaluation);
        push(evaluation, top);
        push(evaluation, top);
    } else {
        push(evaluation, apply_binary(evaluation, operation));
    }
}

static uint64_t evaluate(struct evaluation *evaluation, const struct column *column, uint64_t cfa)
{
    const uint8_t *start = (const uint8_t *)column->value;
    struct dwarf_reader code = {start, start + column->expression_size, false};
    evaluation->depth = 0;
    push(evaluation, cfa);
    while (dwarf_remaining(&code) && evaluation->outcome == CFI_STEPPED)
        execute(evaluation, &code);
    return code.failed ? give_up(evaluation, CFI_FAILED) : pop(evaluation);
}

static uint64_t recover(struct evaluation *evaluation, const struct cfi_row *row, int number,
                        uint64_t cfa)
{
    const struct column *column = &row->columns[number];
    switch (column->kind) {
    case COLUMN_SAME:
        if (number == REGISTER_SP)
            return cfa;
        if (number == row->return_column ? HAS_LINK_REGISTER
                                         : (uint64_t)CALLEE_SAVED_REGISTERS >> number & 1)
            return get_register(evaluation, number);
        return give_up(evaluation, CFI_FAILED);
    case COLUMN_AT_OFFSET:
        return load(evaluation, cfa + column->value);
    case COLUMN_IS_OFFSET:
        return cfa + column->value;
    case COLUMN_IN_REGISTER:
        return get_register(evaluation, column->value);
    case COLUMN_AT_EXPRESSION:
        return load(evaluation, evaluate(evaluation, column, cfa));
    case COLUMN_IS_EXPRESSION:
        return evaluate(evaluation, column, cfa);
    default:
        return give_up(evaluation, CFI_FAILED);
    }
}

enum cfi_step cfi_apply_row(const struct cfi_row *row, struct registers *registers,
                            struct memory *memory)
{
    if (row->columns[row->return_column].kind == COLUMN_UNDEFINED)
        return CFI_ROOT;
    struct evaluation evaluation = {.registers = registers, .memory = memory};
    uint64_t cfa = row->cfa.kind == COLUMN_IS_EXPRESSION
                       ? evaluate(&evaluation, &row->cfa, 0)
                       : get_register(&evaluation, row->cfa.base) + row->cfa.value;
    if (evaluation.outcome != CFI_STEPPED)
        return evaluation.outcome;

    uint64_t values[REGISTER_COUNT], known = 0;
    for (int number = 0; number < REGISTER_COUNT; number++) {
        evaluation.outcome = CFI_STEPPED;
        values[number] = recover(&evaluation, row, number, cfa);
        if (evaluation.outcome == CFI_STEPPED)
            known |= UINT64_C(1) << number;
        else if (number == REGISTER_SP || number == row->return_column)
            return evaluation.outcome;
    }
    copy_bytes(registers->value, values, sizeof values);
    registers->value[REGISTER_PC] = strip_pointer_signature(values[row->return_column]);
    registers->known = (known & ~(UINT64_C(1) << row->return_column)) | UINT64_C(1) << REGISTER_PC;
    return CFI_STEPPED;
}
