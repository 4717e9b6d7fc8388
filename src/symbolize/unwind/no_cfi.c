/* The steps of a copied stack that its rules alone cannot take. */
#include "arch/caller_search.h"
#include "context.h"
#include "symbolize/binary.h"
#include "symbolize/unwind/walk.h"

static bool is_executable(const struct elf_file *file, uint64_t elf_address)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
            elf_address - segment.p_vaddr < segment.p_filesz)
            return true;
    return false;
}

static bool read_code(void *process, uint64_t address, uint8_t *code, size_t size)
{
    const struct copied_stack *copy = process;
    uint64_t bias = 0;
    struct binary *binary = copy->find_binary(copy->process, address, &bias);
    if (!binary || !binary_begin_reading(binary) || !is_executable(&binary->file, address - bias))
        return false;
    const uint8_t *bytes = elf_file_loaded(&binary->file, address - bias, size);
    if (bytes)
        memcpy(code, bytes, size);
    return bytes;
}

static bool read_word(void *copy, uint64_t address, uint64_t *word)
{
    return copied_stack_read(copy, address, word);
}

static uint64_t start_in_binary(struct binary *binary, uint64_t elf_address)
{
    struct unwind_entry entry;
    if (unwind_entries_find(&binary->unwind_entries, elf_address, &entry))
        return entry.start;
    /* The rule is from .debug_frame, or from Go's table. */
    const struct symbol *symbol = symbol_table_find(binary_symbols(binary), elf_address);
    return symbol ? symbol->start : elf_address;
}

static uint64_t function_start(void *copy, uint64_t address)
{
    struct rule rule;
    struct binary *binary = find_rule(copy, address, &rule);
    return rule.recipe_count && binary_begin_reading(binary)
               ? address - (rule.elf_address - start_in_binary(binary, rule.elf_address))
               : 0;
}

bool is_function_start(const struct copied_stack *copy, uint64_t address)
{
    return function_start((void *)copy, address) == address;
}

static void move_to(struct registers *registers, struct bare_frame frame)
{
    registers->known = 0;
    set_register(registers, REGISTER_PC, strip_pointer_signature(frame.pc));
    set_register(registers, REGISTER_SP, frame.sp);
    if (frame.fp)
        set_register(registers, REGISTER_FP, frame.fp);
}

static struct bare_frame bare_frame_of(const struct registers *registers)
{
    return (struct bare_frame){registers->value[REGISTER_PC], registers->value[REGISTER_SP],
                               is_known(registers, REGISTER_FP) ? registers->value[REGISTER_FP]
                                                                : 0};
}

static enum bare_step step(void *copy, struct bare_frame *frame)
{
    struct rule rule;
    struct frame_state state = {.copy = copy};
    struct binary *binary = find_rule(copy, frame->pc - 1, &rule);
    if (!rule.recipe_count || rule.is_signal_frame)
        return BARE_UNKNOWN;
    move_to(&state.registers, *frame);
    enum step result = step_by_rule(&state, &binary->rules, &rule);
    *frame = bare_frame_of(&state.registers);
    return result == STEP_CALLER ? BARE_STEPPED : result == STEP_ROOT ? BARE_UNKNOWN : BARE_BROKEN;
}

static enum caller_source search(const struct frame_state *state, const struct caller_query *query,
                                 struct bare_frame *caller)
{
    struct process_view view = {(void *)state->copy, read_word, read_code, function_start, step};
    return caller_search(&view, query, caller);
}

static enum step step_by_frame_pointer(struct frame_state *state)
{
    size_t word = copied_word_bytes(state->copy);
    struct bare_frame frame = bare_frame_of(&state->registers),
                      caller = {.sp = frame.fp + 2 * word};
    if (frame.fp < frame.sp || frame.fp % word ||
        !copied_stack_read(state->copy, frame.fp, &caller.fp) ||
        !copied_stack_read(state->copy, frame.fp + word, &caller.pc) || !caller.pc)
        return STEP_LOST;
    move_to(&state->registers, caller);
    return STEP_CALLER;
}

enum step step_without_cfi(struct frame_state *state, bool is_in_module, bool was_interrupted)
{
    const struct registers *registers = &state->registers;
    struct caller_query query = {
        .frame = bare_frame_of(registers),
        .link = HAS_LINK_REGISTER && is_known(registers, REGISTER_RA)
                    ? registers->value[REGISTER_RA]
                    : 0,
        .was_interrupted = was_interrupted,
    };
    struct bare_frame caller;
    enum caller_source source = is_in_module && !state->copy->is_32_bit
                                    ? search(state, &query, &caller)
                                    : CALLER_BY_FRAME_POINTER;
    if (source == CALLER_FOUND)
        move_to(&state->registers, caller);
    return source == CALLER_FOUND       ? STEP_CALLER
           : source == CALLER_NOT_FOUND ? STEP_LOST
           : source == CALLER_NONE      ? STEP_ROOT
                                        : step_by_frame_pointer(state);
}

bool recover_frame_pointer(struct frame_state *state, uint64_t address)
{
    uint8_t prologue[64];
    struct caller_query query = {.frame = bare_frame_of(&state->registers),
                                 .function_start = function_start((void *)state->copy, address),
                                 .saves_fp = true};
    size_t offset = address - query.function_start;
    /* Its locals hold whatever earlier calls have left. */
    size_t size = offset < sizeof prologue ? offset : sizeof prologue;
    if (read_code((void *)state->copy, query.function_start, prologue, size))
        query.frame.sp += prologue_frame_bytes(prologue, size);
    struct bare_frame caller;
    uint64_t fp;
    if (search(state, &query, &caller) == CALLER_FOUND)
        fp = caller.sp - 16;
    else if (!state->copy->jit || !find_managed_caller(state->copy, query.frame.sp, &fp))
        return false;
    set_register(&state->registers, REGISTER_FP, fp);
    return true;
}
