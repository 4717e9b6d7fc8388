#include "host/signal/unwind/cfi.h"

enum instruction {
    CFA_NOP = 0x00,
    CFA_ADVANCE_LOC1 = 0x02,
    CFA_ADVANCE_LOC2 = 0x03,
    CFA_ADVANCE_LOC4 = 0x04,
    CFA_OFFSET_EXTENDED = 0x05,
    CFA_RESTORE_EXTENDED = 0x06,
    CFA_UNDEFINED = 0x07,
    CFA_SAME_VALUE = 0x08,
    CFA_REGISTER = 0x09,
    CFA_REMEMBER_STATE = 0x0a,
    CFA_RESTORE_STATE = 0x0b,
    CFA_DEF_CFA = 0x0c,
    CFA_DEF_CFA_REGISTER = 0x0d,
    CFA_DEF_CFA_OFFSET = 0x0e,
    CFA_DEF_CFA_EXPRESSION = 0x0f,
    CFA_EXPRESSION = 0x10,
    CFA_OFFSET_EXTENDED_SF = 0x11,
    CFA_DEF_CFA_SF = 0x12,
    CFA_DEF_CFA_OFFSET_SF = 0x13,
    CFA_VAL_OFFSET = 0x14,
    CFA_VAL_OFFSET_SF = 0x15,
    CFA_VAL_EXPRESSION = 0x16,
    CFA_AARCH64_NEGATE_RA_STATE_WITH_PC = 0x2c,
    CFA_AARCH64_NEGATE_RA_STATE = 0x2d,
    CFA_GNU_ARGS_SIZE = 0x2e,
    /* These hold an operand in their low six bits: */
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
};

struct machine {
    const struct unwind_entry *entry;
    struct cfi_scratch *scratch;
    struct dwarf_reader program;
    uint64_t location, previous_location;
    size_t remembered_count;
};

static void set_column(struct machine *machine, uint64_t number, struct column column)
{
    if (number < REGISTER_COUNT) /* vector registers do not matter to a walk */
        machine->scratch->row.columns[number] = column;
}

static void restore_column(struct machine *machine, uint64_t number)
{
    if (number < REGISTER_COUNT)
        set_column(machine, number, machine->scratch->initial.columns[number]);
}

static struct column read_offset(struct machine *machine, enum column_kind kind, bool is_signed)
{
    uint64_t factored = dwarf_leb128(&machine->program, is_signed);
    return (struct column){.kind = kind, .value = factored * machine->entry->data_alignment};
}

static struct column read_expression(struct machine *machine, enum column_kind kind)
{
    struct dwarf_reader code = dwarf_take(&machine->program, dwarf_uleb(&machine->program));
    return (struct column){(uintptr_t)code.next, dwarf_remaining(&code), kind, 0};
}

/* Reads what follows the register's number. */
static struct column read_column(struct machine *machine, enum instruction instruction)
{
    switch (instruction) {
    case CFA_OFFSET_EXTENDED:
    case CFA_OFFSET_EXTENDED_SF:
        return read_offset(machine, COLUMN_AT_OFFSET, instruction == CFA_OFFSET_EXTENDED_SF);
    case CFA_VAL_OFFSET:
    case CFA_VAL_OFFSET_SF:
        return read_offset(machine, COLUMN_IS_OFFSET, instruction == CFA_VAL_OFFSET_SF);
    case CFA_REGISTER:
        return (struct column){.kind = COLUMN_IN_REGISTER, .value = dwarf_uleb(&machine->program)};
    case CFA_EXPRESSION:
        return read_expression(machine, COLUMN_AT_EXPRESSION);
    case CFA_VAL_EXPRESSION:
        return read_expression(machine, COLUMN_IS_EXPRESSION);
    case CFA_UNDEFINED:
        return (struct column){.kind = COLUMN_UNDEFINED};
    case CFA_SAME_VALUE:
        return (struct column){.kind = COLUMN_SAME};
    default:
        machine->program.failed = true;
        return (struct column){0};
    }
}

static void define_cfa(struct machine *machine, enum instruction instruction)
{
    struct column *cfa = &machine->scratch->row.cfa;
    if (instruction == CFA_DEF_CFA || instruction == CFA_DEF_CFA_SF ||
        instruction == CFA_DEF_CFA_REGISTER) {
        uint64_t base = dwarf_uleb(&machine->program);
        machine->program.failed |= base >= REGISTER_COUNT;
        cfa->base = base;
    }
    if (instruction == CFA_DEF_CFA || instruction == CFA_DEF_CFA_OFFSET)
        cfa->value = dwarf_uleb(&machine->program);
    else if (instruction != CFA_DEF_CFA_REGISTER)
        cfa->value = read_offset(machine, COLUMN_IS_OFFSET, true).value;
    cfa->kind = COLUMN_IS_OFFSET;
}

static void move_state(struct machine *machine, bool remember)
{
    struct cfi_scratch *scratch = machine->scratch;
    if (machine->remembered_count == (remember ? COUNT_OF(scratch->remembered) : 0))
        machine->program.failed = true;
    else if (remember)
        copy_bytes(&scratch->remembered[machine->remembered_count++], &scratch->row,
                   sizeof scratch->row);
    else
        copy_bytes(&scratch->row, &scratch->remembered[--machine->remembered_count],
                   sizeof scratch->row);
}

static void execute(struct machine *machine)
{
    struct dwarf_reader *program = &machine->program;
    unsigned byte = dwarf_unsigned(program, 1);
    enum instruction instruction = byte & 0xc0 ? byte & 0xc0 : byte;
    uint64_t operand = byte & 0x3f;

    switch (instruction) {
    case CFA_ADVANCE_LOC1:
    case CFA_ADVANCE_LOC2:
    case CFA_ADVANCE_LOC4:
        operand = dwarf_unsigned(program, 1 << (instruction - CFA_ADVANCE_LOC1));
        __attribute__((fallthrough));
    case CFA_ADVANCE_LOC:
        machine->previous_location = machine->location;
        machine->location += operand * machine->entry->code_alignment;
        break;
    case CFA_OFFSET:
        set_column(machine, operand, read_offset(machine, COLUMN_AT_OFFSET, false));
        break;
    case CFA_RESTORE_EXTENDED:
    case CFA_RESTORE:
        restore_column(machine, instruction == CFA_RESTORE ? operand : dwarf_uleb(program));
        break;
    case CFA_DEF_CFA:
    case CFA_DEF_CFA_SF:
    case CFA_DEF_CFA_REGISTER:
    case CFA_DEF_CFA_OFFSET:
    case CFA_DEF_CFA_OFFSET_SF:
        define_cfa(machine, instruction);
        break;
    case CFA_DEF_CFA_EXPRESSION:
        machine->scratch->row.cfa = read_expression(machine, COLUMN_IS_EXPRESSION);
        break;
    case CFA_REMEMBER_STATE:
    case CFA_RESTORE_STATE:
        move_state(machine, instruction == CFA_REMEMBER_STATE);
        break;
    case CFA_GNU_ARGS_SIZE:
        dwarf_uleb(program);
        break;
    case CFA_NOP:
    /* Every return address is stripped, signed or not. */
    case CFA_AARCH64_NEGATE_RA_STATE:
    case CFA_AARCH64_NEGATE_RA_STATE_WITH_PC:
        break;
    default:
        operand = dwarf_uleb(program);
        set_column(machine, operand, read_column(machine, instruction));
    }
}

static bool run(struct machine *machine, struct dwarf_reader program, uint64_t address)
{
    machine->program = program;
    while (!machine->program.failed && dwarf_remaining(&machine->program) &&
           machine->location <= address)
        execute(machine);
    return !machine->program.failed;
}

bool cfi_compute_row(const struct unwind_entry *entry, uint64_t address,
                     struct cfi_scratch *scratch)
{
    if (entry->return_column >= REGISTER_COUNT)
        return false;
    struct cfi_row *row = &scratch->row;
    row->cfa = (struct column){.kind = COLUMN_UNDEFINED};
    row->return_column = entry->return_column;
    row->is_signal_frame = entry->is_signal_frame;
    for (int i = 0; i < REGISTER_COUNT; i++)
        row->columns[i] = scratch->initial.columns[i] = (struct column){.kind = COLUMN_SAME};

    struct machine machine = {.entry = entry, .scratch = scratch, .location = entry->start};
    if (!run(&machine, entry->initial_program, address))
        return false;
    copy_bytes(&scratch->initial, row, sizeof *row);
    if (!run(&machine, entry->program, address))
        return false;
    bool is_last = machine.location <= address;
    row->start = is_last ? machine.location : machine.previous_location;
    row->end = MIN(is_last ? UINT64_MAX : machine.location, entry->start + entry->size);
    return row->cfa.kind != COLUMN_UNDEFINED;
}
