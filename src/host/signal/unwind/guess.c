/* Steps out of code that has no CFI: JIT output, Go, hand-written assembly. Such code may keep
 * anything in its frame pointer, so each guess must land just after a call instruction. */
#include "context.h"
#include "host/signal/unwind/walk.h"

/* Code in modules is read in place. Generated code can vanish, or be execute-only. */
static bool is_return_address(struct walk *walk, uint64_t address, bool *in_module)
{
    uint8_t code[CALL_BYTES_BEFORE_RETURN];
    uint64_t start = strip_pointer_signature(address) - sizeof code;
    const struct loaded_module *module = walk_module(walk, start);
    *in_module = module != NULL;
    if (module) {
        for (size_t i = 0; i < module->tables.segment_count; i++) {
            const Elf64_Phdr *segment = &module->tables.segments[i];
            uint64_t offset = start - module->tables.bias - segment->p_vaddr;
            if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && segment->p_flags & PF_R &&
                offset < segment->p_filesz && segment->p_filesz - offset >= sizeof code)
                return follows_call((const uint8_t *)start);
        }
        return false;
    }
    return memory_copy(walk->memory.tid, code, start, sizeof code) == sizeof code &&
           follows_call(code);
}

/* An interrupted function may have no frame: not yet, not any more, or never. */
static bool step_frameless(struct walk *walk, bool module_callers_only)
{
    const struct registers *registers = &walk->cursor.registers;
    uint64_t sp = registers->value[REGISTER_SP], fp = registers->value[REGISTER_FP];
    uint64_t address = registers->value[REGISTER_RA], top;
    bool in_module;
    if (!HAS_LINK_REGISTER) {
        if (!memory_read(&walk->memory, sp, &top))
            return false;
        sp += top == fp ? sizeof top : 0; /* just after "push %rbp" */
        if (!memory_read(&walk->memory, sp, &address))
            return false;
        sp += sizeof address;
    }
    if (!is_return_address(walk, address, &in_module) || (module_callers_only && !in_module))
        return false;
    walk_move(walk, address, sp, fp);
    return true;
}

static enum walk_end step_by_frame_pointer(struct walk *walk)
{
    enum { MAX_FRAME_BYTES = 1 << 20 };
    const struct registers *registers = &walk->cursor.registers;
    uint64_t sp = registers->value[REGISTER_SP], fp = registers->value[REGISTER_FP];
    uint64_t caller_fp, address;
    if (!(registers->known >> REGISTER_FP & 1) || fp % 8 != 0 || fp - sp > MAX_FRAME_BYTES ||
        !memory_read(&walk->memory, fp, &caller_fp) ||
        !memory_read(&walk->memory, fp + 8, &address))
        return WALK_BROKEN;

    /* Inside a chain of frame pointers, the next link is check enough, and needs no system call. */
    bool linked = caller_fp > fp && caller_fp - fp < MAX_FRAME_BYTES, in_module;
    if (!linked && caller_fp != 0 && !is_return_address(walk, address, &in_module))
        return WALK_BROKEN;
    walk_move(walk, address, fp + 16, caller_fp);
    return address ? WALK_GENERATED_CODE : WALK_BROKEN;
}

enum walk_end walk_guess(struct walk *walk, bool in_module)
{
    const struct registers *registers = &walk->cursor.registers;
    bool interrupted = !walk->cursor.pc_is_return_address;
    /* A guess may point anywhere, even at a guard page inside the thread's own stack. */
    walk->memory.direct_size = 0;

    /* The ABI ends a chain of frame pointers with zero. */
    if (!interrupted && registers->known >> REGISTER_FP & 1 && registers->value[REGISTER_FP] == 0 &&
        walk->followed_frame_pointer)
        return WALK_ROOT;
    if (interrupted && !HAS_LINK_REGISTER && step_frameless(walk, in_module))
        return WALK_GENERATED_CODE;
    enum walk_end end = step_by_frame_pointer(walk);
    walk->followed_frame_pointer = end != WALK_BROKEN;
    if (end == WALK_BROKEN && interrupted && HAS_LINK_REGISTER && step_frameless(walk, in_module))
        return WALK_GENERATED_CODE;
    return end;
}

bool walk_find_frame_pointer(struct walk *walk, const struct loaded_module *module,
                             uint64_t address)
{
    enum { MAX_SEARCHED_BYTES = 64 * 1024 };
    struct registers *registers = &walk->cursor.registers;
    struct unwind_entry entry;
    if (registers->value[REGISTER_FP] || !eh_frame_find(&module->tables, address, &entry) ||
        !cfi_compute_row(&entry, address, &walk->scratch))
        return false;

    /* Exact for a frame of fixed size. After an alloca it is only where the search starts. */
    const struct column *columns = walk->scratch.row.columns;
    struct dwarf_reader code = eh_frame_reader_at(&module->tables, entry.start);
    uint64_t fp =
        registers->value[REGISTER_SP] +
        prologue_local_bytes(code.next, MIN(dwarf_remaining(&code), address - entry.start));
    for (int i = 0; i < REGISTER_COUNT; i++)
        if (columns[i].kind == COLUMN_AT_OFFSET &&
            (int64_t)columns[i].value < (int64_t)columns[REGISTER_FP].value)
            fp += sizeof fp;

    bool in_module;
    for (uint64_t end = fp + MAX_SEARCHED_BYTES, word;
         fp < end && memory_read(&walk->memory, fp + 8, &word); fp += sizeof fp) {
        if (word >= 4096 && is_return_address(walk, word, &in_module)) {
            registers->value[REGISTER_FP] = fp;
            return true;
        }
    }
    return false;
}
