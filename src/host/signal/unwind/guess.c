/* Steps out of code that has no CFI: JIT output, Go, hand-written assembly. Such code may keep
 * anything in its frame pointer, so each guess must land just after a call instruction. */
#include "arch/caller_search.h"
#include "context.h"
#include "host/signal/unwind/walk.h"

static bool read_module_code(void *walk, uint64_t address, uint8_t *code, size_t size)
{
    const struct loaded_module *module = address >> 12 ? walk_module(walk, address) : NULL;
    for (size_t i = 0; module && i < module->tables.segment_count; i++) {
        const Elf64_Phdr *segment = &module->tables.segments[i];
        uint64_t offset = address - module->tables.bias - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && segment->p_flags & PF_R &&
            offset < segment->p_filesz && segment->p_filesz - offset >= size) {
            copy_bytes(code, (const void *)address, size);
            return true;
        }
    }
    return false;
}

/* Code in modules is read in place. Generated code can vanish, or be execute-only. */
static bool is_return_address(struct walk *walk, uint64_t address)
{
    uint8_t code[CALL_BYTES_BEFORE_RETURN] = {0};
    uint64_t start = strip_pointer_signature(address) - sizeof code;
    bool is_read = walk_module(walk, start)
                       ? read_module_code(walk, start, code, sizeof code)
                       : memory_copy(walk->memory.tid, code, start, sizeof code) == sizeof code;
    return is_read && follows_call(code);
}

static bool read_word(void *walk, uint64_t address, uint64_t *word)
{
    return memory_read(&((struct walk *)walk)->memory, address, word);
}

static union rule rule_at(struct walk *walk, uint64_t address)
{
    const struct loaded_module *module = walk_module(walk, address);
    if (!module)
        return (union rule){.kind = RULE_MISSING};
    return rule_find(&walk->recent_rules, &module->tables, address,
                     word_of_module(module->id, address - module->tables.bias), &walk->scratch);
}

static uint64_t function_start(void *walk, uint64_t address)
{
    struct unwind_entry entry;
    const struct loaded_module *module =
        rule_at(walk, address).kind == RULE_MISSING ? NULL : walk_module(walk, address);
    return module && eh_frame_find(&module->tables, address, &entry) ? entry.start : 0;
}

static enum bare_step step_bare(void *walk, struct bare_frame *frame)
{
    union rule rule = rule_at(walk, frame->pc - 1);
    if (rule.kind > RULE_FROM_FP)
        return BARE_UNKNOWN;
    uint64_t base = rule.kind == RULE_FROM_SP ? frame->sp : frame->fp;
    uint64_t cfa = base + (uint64_t)rule.cfa_offset * 8;
    if (cfa <= frame->sp || !read_word(walk, cfa + (uint64_t)rule.return_offset * 8, &frame->pc) ||
        (rule.fp_offset && !read_word(walk, cfa + (uint64_t)rule.fp_offset * 8, &frame->fp)))
        return BARE_BROKEN;
    frame->pc = strip_pointer_signature(frame->pc);
    frame->sp = cfa;
    return BARE_STEPPED;
}

static enum caller_source search(struct walk *walk, struct caller_query query,
                                 struct bare_frame *caller)
{
    struct process_view view = {walk, read_word, read_module_code, function_start, step_bare};
    return caller_search(&view, &query, caller);
}

static struct caller_query query_at(const struct cursor *cursor)
{
    const uint64_t *value = cursor->registers.value;
    bool knows_fp = cursor->registers.known >> REGISTER_FP & 1;
    return (struct caller_query){
        .frame = {value[REGISTER_PC], value[REGISTER_SP], knows_fp ? value[REGISTER_FP] : 0},
        .link = HAS_LINK_REGISTER ? value[REGISTER_RA] : 0,
        .was_interrupted = !cursor->pc_is_return_address,
    };
}

/* Interrupted generated code may have no frame: not yet, not any more, or never. */
static bool step_frameless(struct walk *walk)
{
    const struct registers *registers = &walk->cursor.registers;
    uint64_t sp = registers->value[REGISTER_SP], fp = registers->value[REGISTER_FP];
    uint64_t address = registers->value[REGISTER_RA], top;
    if (!HAS_LINK_REGISTER) {
        if (!memory_read(&walk->memory, sp, &top))
            return false;
        sp += top == fp ? sizeof top : 0; /* just after "push %rbp" */
        if (!memory_read(&walk->memory, sp, &address))
            return false;
        sp += sizeof address;
    }
    if (!is_return_address(walk, address))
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
    bool linked = caller_fp > fp && caller_fp - fp < MAX_FRAME_BYTES;
    if (!linked && caller_fp != 0 && !is_return_address(walk, address))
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
    struct bare_frame caller;
    enum caller_source source =
        in_module ? search(walk, query_at(&walk->cursor), &caller) : CALLER_BY_FRAME_POINTER;
    if (source == CALLER_FOUND)
        walk_move(walk, caller.pc, caller.sp, caller.fp);
    if (source != CALLER_BY_FRAME_POINTER)
        return source == CALLER_FOUND  ? WALK_GENERATED_CODE
               : source == CALLER_NONE ? WALK_ROOT
                                       : WALK_BROKEN;
    interrupted &= !in_module;
    if (interrupted && !HAS_LINK_REGISTER && step_frameless(walk))
        return WALK_GENERATED_CODE;
    enum walk_end end = step_by_frame_pointer(walk);
    walk->followed_frame_pointer = end != WALK_BROKEN;
    if (end == WALK_BROKEN && interrupted && HAS_LINK_REGISTER && step_frameless(walk))
        return WALK_GENERATED_CODE;
    return end;
}

bool walk_find_frame_pointer(struct walk *walk, const struct loaded_module *module,
                             uint64_t address, int64_t cfa_offset)
{
    struct unwind_entry entry;
    if (walk->cursor.registers.value[REGISTER_FP] ||
        !eh_frame_find(&module->tables, address, &entry))
        return false;

    /* Its locals hold whatever earlier calls have left. */
    struct caller_query query = query_at(&walk->cursor);
    struct dwarf_reader code = eh_frame_reader_at(&module->tables, entry.start);
    query.frame.sp +=
        prologue_frame_bytes(code.next, MIN(dwarf_remaining(&code), address - entry.start));
    query.function_start = entry.start;
    query.saves_fp = true;
    struct bare_frame caller;
    uint64_t word;
    if (search(walk, query, &caller) == CALLER_FOUND) {
        walk->cursor.registers.value[REGISTER_FP] = caller.sp - cfa_offset;
        return true;
    }
    /* A caller in generated code that keeps no frame pointer is found only in a frame of fixed
     * size, perhaps behind pushes that were not counted. */
    for (uint64_t fp = query.frame.sp; fp < query.frame.sp + 64 && read_word(walk, fp + 8, &word);
         fp += sizeof fp) {
        if (word >> 12 && !walk_module(walk, word) && is_return_address(walk, word)) {
            walk->cursor.registers.value[REGISTER_FP] = fp;
            return true;
        }
    }
    return false;
}
