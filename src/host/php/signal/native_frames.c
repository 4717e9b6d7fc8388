#include "host/php/signal/native_frames.h"

#include "context.h"
#include "host/php/signal/function.h"
#include "host/php/signal/vm.h"

enum { BATCH_FRAMES = 4, MAX_NATIVE_FRAMES = MAX_FRAMES / 2, MAX_EXACT_STEPS = 24 };

/* Where PHP's JIT, and its interpreter as GCC builds it, keep the frame that runs. */
#ifdef __x86_64__
enum { VM_FRAME_REGISTER = 14 };
#else
enum { VM_FRAME_REGISTER = 27 };
#endif

static bool is_in(struct landmark *landmark, const struct eh_frame *tables, uint64_t address)
{
    struct unwind_entry entry, cold;
    if (!landmark->size && landmark->start && eh_frame_find(tables, landmark->start, &entry)) {
        if (eh_frame_find_cold_part(tables, &entry, &cold)) {
            landmark->cold_start = cold.start;
            landmark->cold_size = cold.size;
        }
        landmark->size = entry.size;
    }
    return address - landmark->start < landmark->size ||
           address - landmark->cold_start < landmark->cold_size;
}

/* Returns whether the frame is the evaluator's. */
static bool meet_own_frame(struct native_leaf *leaf, const struct eh_frame *tables, uint64_t word)
{
    uint64_t address = (word & ELF_ADDRESS_MASK) + tables->bias;
    if (is_in(&php.evaluator, tables, address))
        return true;
    leaf->last_own = address;
    leaf->collects |= is_in(&php.collector, tables, address);
    leaf->frees |= is_in(&php.array_destroyer, tables, address) ||
                   is_in(&php.object_destroyer, tables, address);
    leaf->compiles |= is_in(&php.file_compiler, tables, address) ||
                      is_in(&php.string_compiler, tables, address) ||
                      is_in(&php.optimizer, tables, address);
    return false;
}

struct native_leaf php_walk_native(struct thread *thread, void *context)
{
    struct walk *walk = &thread->walk;
    struct native_leaf leaf = {.end = NATIVE_ELSEWHERE};
    const struct loaded_module *module = walk_module(walk, php.evaluator.start);
    if (!module)
        return leaf;
    struct eh_frame tables = module->tables;
    leaf.interpreter_module = module->id;

    uint32_t before_own = UINT32_MAX;
    bool ends_in_own = false;
    enum walk_end end = WALK_PAUSED;
    while (end == WALK_PAUSED && walk->depth < MAX_NATIVE_FRAMES && leaf.steps < MAX_WALK_STEPS) {
        uint32_t kept = walk->depth;
        end = runtime_walk_until(thread, context, kept + BATCH_FRAMES);
        for (uint32_t i = kept; i < MIN(walk->depth, MAX_FRAMES); i++, leaf.steps++) {
            uint64_t word = walk->frames[i];
            bool is_interpreter =
                word_kind(word) == WORD_MODULE && word_module_id(word) == leaf.interpreter_module;
            leaf.last_own = 0;
            if (is_interpreter && meet_own_frame(&leaf, &tables, word)) {
                walk->depth = kept;
                leaf.end = NATIVE_IN_EVALUATOR;
                return leaf;
            }
            ends_in_own = is_interpreter || walk_word_is_beside(walk, word, php.opcache);
            if (ends_in_own)
                before_own = MIN(before_own, kept);
            else if (!leaf.collects && !leaf.compiles) /* else it is a hook, such as Phar's */
                walk->frames[kept++] = word;
        }
        walk->depth = kept;
    }
    leaf.is_outside_php = end == WALK_ROOT && before_own == UINT32_MAX;
    if (end == WALK_GENERATED_CODE)
        leaf.end = NATIVE_IN_GENERATED_CODE;
    else if (end == WALK_ROOT) /* so the later frames may be older than PHP's */
        walk->depth = MIN(walk->depth, before_own);
    else if (!ends_in_own)
        walk_push(walk, WORD_SKIPPED);
    return leaf;
}

/* Each kind of VM that has them in registers uses two neighbours, such as r14 and r15, or x27 and
 * x28. The frame is in the first. */
static uint64_t instruction_in(const struct registers *registers, uint64_t frame)
{
    uint64_t usable = registers->known & CALLEE_SAVED_REGISTERS;
    for (int number = REGISTER_COUNT - 2; number >= 0; number--)
        if ((usable >> number & 3) == 3 && registers->value[number] == frame &&
            php_function_holds(php_word(frame, FRAME_FUNCTION), registers->value[number + 1]))
            return registers->value[number + 1];
    return 0;
}

uint64_t php_live_instruction(struct walk *walk, const struct native_leaf *leaf, uint64_t frame)
{
    copy_bytes(&walk->cursor, &walk->start.cursor, sizeof walk->cursor);
    uint64_t instruction = instruction_in(&walk->cursor.registers, frame);
    for (uint32_t i = 0; !instruction && i < MIN(leaf->steps, MAX_EXACT_STEPS); i++) {
        if (!walk_step_with_registers(walk))
            return 0;
        instruction = instruction_in(&walk->cursor.registers, frame);
    }
    return instruction;
}

/* A VM that is built to keep no frame in that register may have any word there. */
uint64_t php_returning_frame(struct walk *walk, const struct native_leaf *leaf, uint64_t caller,
                             uint64_t stack_top)
{
    enum { STACK_PAGE_BYTES = 256 << 10, IS_FILE_OR_EVAL = 1 << 16, MAX_STEPS = 1 << 14 };
    if (!(leaf->frees || leaf->collects) || leaf->end == NATIVE_ELSEWHERE ||
        leaf->steps > MAX_STEPS)
        return 0;
    const struct registers *registers = &walk->cursor.registers;
    copy_bytes(&walk->cursor, &walk->start.cursor, sizeof walk->cursor);
    for (uint32_t i = 0; i < leaf->steps; i++)
        if (!walk_step_with_registers(walk))
            return 0;
    uint64_t frame = registers->value[VM_FRAME_REGISTER];
    if (!(registers->known >> VM_FRAME_REGISTER & 1) || frame >= stack_top ||
        stack_top - frame > STACK_PAGE_BYTES || php_word(frame, FRAME_CALLER) != caller)
        return 0;
    /* The code of a file or an eval is itself freed as it returns. */
    bool has_code = !(php_int(frame, FRAME_CALL_INFO) & IS_FILE_OR_EVAL) &&
                    php_function_sort(php_word(frame, FRAME_FUNCTION)) == PHP_SCRIPT;
    return has_code ? frame : 0;
}

bool php_frame_is_in_registers(const struct walk *walk, uint64_t frame)
{
    for (int number = 0; number < REGISTER_COUNT; number++)
        if ((uint64_t)CALLEE_SAVED_REGISTERS >> number & 1 &&
            walk->start.cursor.registers.value[number] == frame)
            return true;
    return false;
}
