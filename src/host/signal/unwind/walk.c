#include "host/signal/unwind/walk.h"

#include "context.h"
#include "host/signal/channel.h"

#define BIT(number) (UINT64_C(1) << (number))

enum step { STEP_DONE, STEP_ROOT, STEP_BROKEN };

/* A cached rule recovers only pc, sp and fp. When a later frame needs another register, the walk
 * goes back to the last frame that had them all, and repeats those steps with whole rows. */
struct checkpoint {
    struct cursor cursor;
    uint32_t depth;
};

_Atomic uint64_t walk_generating_module;

static void keep_permanent_modules(struct walk *walk)
{
    uint32_t kept = 0;
    if (walk->modules_epoch == channel.epoch)
        for (uint32_t i = 0; i < MIN(walk->module_count, WALK_MODULES); i++)
            if (walk->modules[i].is_permanent)
                walk->modules[kept++] = walk->modules[i];
    walk->module_count = kept;
    walk->modules_epoch = channel.epoch;
}

void walk_begin(struct walk *walk, const void *context, uint64_t *frames, uint32_t tid,
                uint64_t stack_low, uint64_t stack_top)
{
    registers_from_context(&walk->cursor.registers, context);
    walk->cursor.pc_is_return_address = false;
    walk->frames = frames;
    walk->stack_top = stack_top;
    walk->depth = 0;
    walk->runtime_module = 0;
    keep_permanent_modules(walk);
    walk->has_gap = walk->lacks_frame_pointer = walk->followed_frame_pointer = false;
    walk->is_unsettled = walk->generated_code_is_gap = false;

    uint64_t sp = walk->cursor.registers.value[REGISTER_SP];
    walk->memory.tid = tid;
    walk->memory.window_size = 0;
    walk->memory.direct_start = sp;
    walk->memory.direct_size = sp >= stack_low && sp < stack_top ? stack_top - sp : 0;
}

void walk_mark_start(struct walk *walk)
{
    copy_bytes(&walk->start.cursor, &walk->cursor, sizeof walk->cursor);
    walk->start.direct_size = walk->memory.direct_size;
    walk->start.lacks_frame_pointer = walk->lacks_frame_pointer;
}

void walk_rewind(struct walk *walk)
{
    copy_bytes(&walk->cursor, &walk->start.cursor, sizeof walk->cursor);
    walk->memory.direct_size = walk->start.direct_size;
    walk->lacks_frame_pointer = walk->start.lacks_frame_pointer;
    walk->depth = walk->runtime_module = 0;
    walk->has_gap = false;
}

void walk_expect(struct walk *walk, const uint64_t *frames, uint32_t count)
{
    /* Fetched together, their rules cost one cache miss. */
    for (uint32_t i = 0; i < MIN(count, 128); i++)
        __builtin_prefetch(recent_rule_of(&walk->recent_rules, frames[i]));
}

void walk_move(struct walk *walk, uint64_t return_address, uint64_t sp, uint64_t fp)
{
    struct registers *registers = &walk->cursor.registers;
    registers->value[REGISTER_PC] = strip_pointer_signature(return_address);
    registers->value[REGISTER_SP] = sp;
    registers->value[REGISTER_FP] = fp;
    registers->known = BIT(REGISTER_PC) | BIT(REGISTER_SP) | BIT(REGISTER_FP);
    walk->cursor.pc_is_return_address = true;
}

const struct loaded_module *walk_module(struct walk *walk, uint64_t address)
{
    for (uint32_t i = 0; i < MIN(walk->module_count, WALK_MODULES); i++)
        if (address - walk->modules[i].start < walk->modules[i].size)
            return &walk->modules[i];
    struct loaded_module found;
    if (!module_find(address, &found))
        return NULL;
    struct loaded_module *module = &walk->modules[walk->module_count++ % WALK_MODULES];
    *module = found;
    return module;
}

bool walk_word_is_beside(struct walk *walk, uint64_t word, uint64_t address)
{
    const struct loaded_module *module =
        address && word_kind(word) == WORD_MODULE ? walk_module(walk, address) : NULL;
    return module && module->id == word_module_id(word);
}

/* A return address may lie just past the end of the function that made the call. */
static uint64_t cursor_address(const struct cursor *cursor)
{
    return cursor->registers.value[REGISTER_PC] - cursor->pc_is_return_address;
}

static inline bool step_by_rule(struct walk *walk, union rule rule)
{
    const struct registers *registers = &walk->cursor.registers;
    uint64_t sp = registers->value[REGISTER_SP], fp = registers->value[REGISTER_FP];
    uint64_t cfa = (rule.kind == RULE_FROM_SP ? sp : fp) + (uint64_t)rule.cfa_offset * 8;
    uint64_t return_address = registers->value[REGISTER_RA];

    if (HAS_LINK_REGISTER && !rule.return_offset) {
        if (walk->cursor.pc_is_return_address)
            return false;
    } else {
        /* Only a frame pointer can lead to a lower address, on another stack. */
        if ((cfa <= sp && (rule.kind == RULE_FROM_SP || cfa == sp)) ||
            !memory_read(&walk->memory, cfa + (uint64_t)rule.return_offset * 8, &return_address))
            return false;
    }
    if (rule.fp_offset && !memory_read(&walk->memory, cfa + (uint64_t)rule.fp_offset * 8, &fp))
        return false;
    walk_move(walk, return_address, cfa, fp);
    return true;
}

static enum cfi_step step_by_row(struct walk *walk)
{
    uint64_t address = cursor_address(&walk->cursor);
    const struct loaded_module *module = walk_module(walk, address);
    struct unwind_entry entry;
    if (!module || !eh_frame_find(&module->tables, address, &entry) ||
        !cfi_compute_row(&entry, address, &walk->scratch))
        return CFI_FAILED;
    enum cfi_step step = cfi_apply_row(&walk->scratch.row, &walk->cursor.registers, &walk->memory);
    if (step == CFI_STEPPED)
        walk->cursor.pc_is_return_address = !entry.is_signal_frame;
    return step;
}

bool walk_step_with_registers(struct walk *walk)
{
    return step_by_row(walk) == CFI_STEPPED;
}

static void save(struct checkpoint *checkpoint, const struct walk *walk)
{
    copy_bytes(&checkpoint->cursor, &walk->cursor, sizeof walk->cursor);
    checkpoint->depth = walk->depth;
}

static enum step step_complex(struct walk *walk, struct checkpoint *checkpoint)
{
    uint64_t sp = walk->cursor.registers.value[REGISTER_SP],
             address = cursor_address(&walk->cursor);
    enum cfi_step step = step_by_row(walk);
    if (step == CFI_UNKNOWN_REGISTER && walk->depth - checkpoint->depth < MAX_FRAMES) {
        copy_bytes(&walk->cursor, &checkpoint->cursor, sizeof walk->cursor);
        step = CFI_STEPPED;
        for (uint32_t depth = checkpoint->depth; depth < walk->depth && step == CFI_STEPPED;
             depth++)
            step = step_by_row(walk);
        save(checkpoint, walk);
    }
    bool stuck = walk->cursor.registers.value[REGISTER_SP] == sp &&
                 cursor_address(&walk->cursor) + 1 - address <= 1;
    return step == CFI_ROOT ? STEP_ROOT : step == CFI_STEPPED && !stuck ? STEP_DONE : STEP_BROKEN;
}

static bool may_have_debug_frame(uint32_t module_id)
{
    uint32_t bit = module_id % MODULE_HINT_BITS;
    return !(channel.ring.control->lacks_debug_frame[bit / 64] >> bit % 64 & 1);
}

static void mark_gap(struct walk *walk, uint32_t depth, uint64_t word)
{
    walk->has_gap = true;
    walk->gap_depth = depth;
    walk->gap_word = word;
    copy_bytes(&walk->gap, &walk->cursor, sizeof walk->gap);
}

/* makecontext and its kin start a fiber with the first instruction of a function that never
 * returns as its return address. No call returns to such a place. */
static bool is_fiber_entry(const struct walk *walk, const struct loaded_module *module)
{
    uint64_t pc = walk->cursor.registers.value[REGISTER_PC];
    struct unwind_entry entry;
    return walk->cursor.pc_is_return_address && eh_frame_find(&module->tables, pc, &entry) &&
           entry.start == pc;
}

static enum step step_without_cfi(struct walk *walk, const struct loaded_module *module,
                                  struct checkpoint *checkpoint)
{
    /* The loader's entry point, which runs constructors, may have no CFI. */
    if (walk->stack_top + 32 - walk->cursor.registers.value[REGISTER_SP] < 64)
        return STEP_ROOT;
    if (is_fiber_entry(walk, module)) {
        uint64_t pc = walk->cursor.registers.value[REGISTER_PC];
        walk->depth--;
        walk_push(walk, word_of_module(module->id, pc - module->tables.bias));
        return STEP_ROOT;
    }
    if (!walk->has_gap && walk->depth < MAX_FRAMES && may_have_debug_frame(module->id))
        mark_gap(walk, walk->depth - 1, walk->frames[walk->depth - 1]);
    enum walk_end end = walk_guess(walk, true);
    save(checkpoint, walk);
    return end == WALK_ROOT ? STEP_ROOT : end == WALK_BROKEN ? STEP_BROKEN : STEP_DONE;
}

/* For CPUs whose signal trampoline has no CFI. */
static bool step_over_sigreturn(struct walk *walk)
{
    struct registers *registers = &walk->cursor.registers;
    uint64_t code, saved = registers->value[REGISTER_SP] + SIGNAL_FRAME_REGISTERS_OFFSET;
    if (!memory_read(&walk->memory, registers->value[REGISTER_PC], &code) ||
        !is_sigreturn_code(code) ||
        memory_copy(walk->memory.tid, registers->value, saved, sizeof registers->value) !=
            sizeof registers->value)
        return false;
    registers->known = BIT(REGISTER_COUNT) - 1;
    walk->cursor.pc_is_return_address = false;
    return true;
}

enum walk_end walk_native_until(struct walk *walk, uint32_t depth)
{
    struct checkpoint checkpoint;
    save(&checkpoint, walk);
    const struct loaded_module *module = NULL;

    while (walk->depth < depth) {
        uint64_t address = cursor_address(&walk->cursor);
        if (UNLIKELY(!module || address - module->start >= module->size)) {
            if (walk->cursor.registers.value[REGISTER_PC] == 0)
                return walk->depth ? WALK_ROOT : WALK_BROKEN;
            module = walk_module(walk, address);
            if (SIGNAL_FRAME_REGISTERS_OFFSET != 0 &&
                (!module || module->start == loader.vdso_address) && step_over_sigreturn(walk)) {
                walk_push(walk, module
                                    ? word_of_module(module->id, address + 1 - module->tables.bias)
                                    : word_of_address(address + 1));
                save(&checkpoint, walk);
                module = NULL;
                continue;
            }
            if (!module)
                return WALK_GENERATED_CODE;
        }
        uint64_t word = word_of_module(module->id, address - module->tables.bias);
        union rule rule =
            rule_find(&walk->recent_rules, &module->tables, address, word, &walk->scratch);
        if (UNLIKELY(rule.kind == RULE_MISSING)) {
            if (walk_word_is_beside(walk, word, walk_generating_module))
                return WALK_GENERATED_CODE;
            module = walk_module(walk, address); /* that may have replaced it */
            if (!module)
                return WALK_BROKEN;
        }
        walk_push(walk, word);

        if (LIKELY(rule.kind <= RULE_FROM_FP)) {
            if (LIKELY(step_by_rule(walk, rule)))
                continue;
            if (walk->lacks_frame_pointer && rule.kind == RULE_FROM_FP &&
                walk_find_frame_pointer(walk, module, address, (int64_t)rule.cfa_offset * 8) &&
                step_by_rule(walk, rule) && walk->cursor.registers.value[REGISTER_PC]) {
                module = NULL; /* the search may have replaced it */
                continue;
            }
            return WALK_BROKEN;
        }
        enum step step = rule.kind == RULE_ROOT      ? STEP_ROOT
                         : rule.kind == RULE_COMPLEX ? step_complex(walk, &checkpoint)
                                                     : step_without_cfi(walk, module, &checkpoint);
        if (step != STEP_DONE)
            return step == STEP_ROOT ? WALK_ROOT : WALK_BROKEN;
        module = NULL; /* those steps may have replaced it */
    }
    return walk->depth < MAX_WALK_STEPS ? WALK_PAUSED : WALK_BROKEN;
}

enum walk_end walk_native(struct walk *walk)
{
    return walk_native_until(walk, MAX_WALK_STEPS);
}

static enum walk_end push_generated(struct walk *walk)
{
    uint64_t address = cursor_address(&walk->cursor);
    if (walk->depth >= MAX_WALK_STEPS)
        return WALK_BROKEN;
    if (walk->generated_code_is_gap && !walk->has_gap && walk->depth < MAX_FRAMES &&
        may_have_debug_frame(GENERATED_CODE_HINT))
        mark_gap(walk, walk->depth, word_of_address(address));
    enum walk_end end = walk_guess(walk, false);
    /* An unmapped return address is junk, and would make a false frame. */
    if (end != WALK_BROKEN || walk->depth == 0 || memory_is_readable(address))
        walk_push(walk, word_of_address(address));
    return end;
}

bool walk_generated(struct walk *walk)
{
    return push_generated(walk) == WALK_GENERATED_CODE;
}

bool walk_all(struct walk *walk)
{
    enum walk_end end;
    while ((end = walk_native(walk)) == WALK_GENERATED_CODE)
        if ((end = push_generated(walk)) != WALK_GENERATED_CODE)
            break;
    return end == WALK_ROOT;
}

static void reverse(uint64_t *first, uint64_t *end)
{
    while (first < --end) {
        uint64_t word = *first;
        *first++ = *end;
        *end = word;
    }
}

static void unroll(uint64_t *array, uint32_t depth)
{
    uint64_t *half = array + MAX_FRAMES / 2, *end = array + MAX_FRAMES;
    uint64_t *oldest = half + depth % (MAX_FRAMES / 2);
    reverse(half, oldest);
    reverse(oldest, end);
    reverse(half, end);
}

uint32_t walk_finish(struct walk *walk, bool reached_root)
{
    uint32_t count = MIN(walk->depth, MAX_FRAMES);
    if (walk->depth > MAX_FRAMES) {
        unroll(walk->frames, walk->depth);
        walk->frames[MAX_FRAMES / 2] = WORD_SKIPPED;
    }
    if (!reached_root)
        walk->frames[count++] = WORD_TRUNCATED;
    return count;
}
