/* Puts a thread's PHP frames above the native ones that the innermost has called. They form one
 * chain in the heap, through fibers and generators, whether the JIT has compiled them or not. */
#include "host/php/signal/stack.h"

#include "host/php/signal/function.h"
#include "host/php/signal/native_frames.h"
#include "host/php/signal/vm.h"

struct reading {
    struct thread *thread;
    void *context;
    struct runtime_state *state; /* its data is the last php.turn that the thread had, or 0 */
    uint64_t globals, frame;
    struct native_leaf leaf;
    bool has_php, is_whole;

    /* Within one sample, no function's address is reused. */
    uint64_t last_function;
    uint32_t last_id;
};

static void push_named(struct reading *reading, uint32_t id, uint32_t line)
{
    walk_push(&reading->thread->walk, id ? word_of_function(id, line, 0) : WORD_SKIPPED);
}

/* Fails if the memory holds no function. */
static bool push_function(struct reading *reading, uint64_t function, uint64_t instruction)
{
    enum php_function_sort sort = php_function_sort(function);
    if (sort == PHP_NO_FUNCTION || sort == PHP_STAND_IN)
        return sort == PHP_STAND_IN;
    if (function != reading->last_function)
        reading->last_id = php_function_id(function, sort);
    reading->last_function = function;
    bool has_line = sort == PHP_SCRIPT && php_function_holds(function, instruction);
    push_named(reading, reading->last_id, has_line ? php_int(instruction, INSTRUCTION_LINE) : 0);
    reading->has_php = true;
    return true;
}

/* From 8.4 the most used built-in functions have no frame, and only the instruction that calls one
 * names it. Returns its place in one of PHP's two tables of them, or 0 for another instruction. */
static uint64_t find_frameless(uint64_t table, uint64_t function, uint64_t instruction)
{
    enum { FIRST_OPCODE = 204, OPCODES = 4 };
    if (!table || php_function_sort(function) != PHP_SCRIPT ||
        !php_function_holds(function, instruction) ||
        (uint8_t)(php_byte(instruction, INSTRUCTION_OPCODE) - FIRST_OPCODE) >= OPCODES)
        return 0;
    return php_word(php_word(table, 0),
                    sizeof table * php_int(instruction, INSTRUCTION_EXTENDED_VALUE));
}

static bool push_frame(struct reading *reading, uint64_t function, uint64_t instruction)
{
    uint64_t callee = find_frameless(php.frameless_functions, function, instruction);
    return (!callee || push_function(reading, callee, 0)) &&
           push_function(reading, function, instruction);
}

/* Generated code saves its instruction only before calls, so afterwards that is stale. It counts
 * only if the native frames show that the frameless function which it calls is still running. */
static bool is_in_frameless_call(struct reading *reading, uint64_t function, uint64_t instruction)
{
    struct walk *walk = &reading->thread->walk;
    uint64_t handler = find_frameless(php.frameless_handlers, function, instruction);
    const struct loaded_module *module = handler ? walk_module(walk, handler) : NULL;
    struct unwind_entry entry;
    if (module &&
        !reading->leaf.steps) /* in a regular expression, unless in the frame's own code */
        return !php_frame_is_in_registers(walk, reading->frame);
    return module && eh_frame_find(&module->tables, handler, &entry) &&
           reading->leaf.last_own - entry.start < entry.size;
}

/* The interpreter, too, saves the innermost frame's instruction only before calls. */
static uint64_t find_innermost_instruction(struct reading *reading, uint64_t function)
{
    uint64_t saved = php_word(reading->frame, FRAME_INSTRUCTION);
    if (php_function_sort(function) != PHP_SCRIPT || reading->leaf.compiles)
        return saved;
    if (reading->leaf.end == NATIVE_IN_GENERATED_CODE)
        return is_in_frameless_call(reading, function, saved) ? saved : 0;
    return php_live_instruction(&reading->thread->walk, &reading->leaf, reading->frame) ?: saved;
}

/* One frame without a function stands for all the generators that wait in `yield from`. It is part
 * of the outermost, from which they are linked inwards, up to the one that runs. */
static bool push_delegating_generators(struct reading *reading, uint64_t placeholder,
                                       uint64_t running)
{
    enum { MAX_GENERATORS = 512 };
    uint64_t frames[MAX_GENERATORS], generator = php_word(placeholder, FRAME_THIS);
    size_t count = 0;
    if (generator + GENERATOR_PLACEHOLDER != placeholder)
        return true;
    for (; php_word(generator, GENERATOR_DELEGATE);
         generator = php_word(generator, GENERATOR_DELEGATE)) {
        uint64_t frame = php_word(generator, GENERATOR_FRAME);
        if (!frame || frame == running)
            break;
        if (count == MAX_GENERATORS) {
            push_named(reading, 0, 0);
            break;
        }
        frames[count++] = frame;
    }
    /* A generator that waits has already moved on to its next instruction. */
    while (count-- > 0)
        if (!push_function(reading, php_word(frames[count], FRAME_FUNCTION),
                           php_word(frames[count], FRAME_INSTRUCTION) - INSTRUCTION_BYTES))
            return false;
    return true;
}

/* A generator or a fiber has no caller for a moment while it is resumed or suspended. */
static bool is_root(uint64_t frame)
{
    enum { IS_CALLED_BY_C = 1 << 17, IS_GENERATOR = 1 << 24 };
    return (php_int(frame, FRAME_CALL_INFO) & (IS_CALLED_BY_C | IS_GENERATOR)) == IS_CALLED_BY_C;
}

/* Where the native walk does not tell, a thread runs PHP if the place to which a fatal error jumps
 * is on its stack. */
static bool is_seen_to_run_php(const struct reading *reading)
{
    enum { USUAL_STACK_BYTES = 8 << 20 };
    const struct thread *thread = reading->thread;
    uint64_t sp = thread->walk.start.cursor.registers.value[REGISTER_SP];
    bool is_on_stack = sp >= thread->stack_low && sp < thread->stack_top;
    return reading->leaf.end == NATIVE_IN_EVALUATOR ||
           php_word(reading->globals, GLOBALS_BAILOUT) - sp <
               (is_on_stack ? thread->stack_top - sp : USUAL_STACK_BYTES);
}

/* A build without threads has one chain, whichever thread looks, and an embedder may hand PHP from
 * thread to thread. A sample that shows nothing either way, as while fibers switch, has the chain
 * if its thread was the last to be seen in PHP. */
static bool is_own_chain(const struct reading *reading)
{
    uint64_t *own_turn = &reading->state->data;
    if (!php.globals)
        return true;
    if (reading->leaf.is_outside_php) {
        *own_turn = 0;
        return false;
    }
    if (*own_turn && *own_turn == php.turn)
        return true;
    *own_turn = is_seen_to_run_php(reading) ? ++php.turn : 0;
    return *own_turn;
}

static void push_chain(struct reading *reading)
{
    uint64_t frame = reading->frame, callee = 0;
    for (uint32_t steps = 0; frame; callee = frame, frame = php_word(frame, FRAME_CALLER)) {
        uint64_t function = php_word(frame, FRAME_FUNCTION);
        if (++steps > MAX_WALK_STEPS || reading->thread->walk.depth > MAX_WALK_STEPS)
            return;
        bool is_read = function ? push_frame(reading, function,
                                             callee ? php_word(frame, FRAME_INSTRUCTION)
                                                    : find_innermost_instruction(reading, function))
                                : push_delegating_generators(reading, frame, callee);
        if (!is_read)
            return;
    }
    reading->is_whole = is_root(callee);
}

static void read_stack(void *argument)
{
    struct reading *reading = argument;
    if (!php.layout)
        php_identify();
    if (!php.layout || !(reading->globals = php_globals()))
        return;
    uint64_t frame = php_word(reading->globals, php.layout->current_frame);
    if (!frame && !php.has_moved_on)
        return;
    reading->leaf = php_walk_native(reading->thread, reading->context);
    if (!reading->leaf.interpreter_module || !is_own_chain(reading))
        return;
    if (!frame) { /* its request may have ended since */
        reading->thread->walk.is_unsettled |= reading->leaf.end != NATIVE_ELSEWHERE;
        return;
    }
    reading->frame = frame;
    if (!php.has_moved_on) {
        uint64_t stack_top =
            php_word(reading->globals, php.layout->current_frame - STACK_TOP_BEFORE_CURRENT_FRAME);
        reading->frame =
            php_returning_frame(&reading->thread->walk, &reading->leaf, frame, stack_top) ?: frame;
    }
    if (php.has_moved_on) /* so its native frames were called by another PHP frame */
        reading->thread->walk.depth = 0;
    else if (reading->leaf.collects)
        push_named(reading, function_name_of(FUNCTION_GC, "(garbage collection)"), 0);
    else if (reading->leaf.compiles)
        push_named(reading, function_name_of(FUNCTION_COMPILER, "(compiling)"), 0);
    push_chain(reading);
}

static enum runtime_claim claim_stack(struct thread *thread, struct runtime_state *state,
                                      void *context)
{
    struct reading reading = {.thread = thread, .context = context, .state = state};
    if (php.is_unknown)
        return CLAIM_NONE;
    fault_guard_run(thread, context, read_stack, &reading);
    thread->walk.is_unsettled |= reading.frame && !reading.is_whole;
    if (!reading.has_php)
        return CLAIM_NONE;
    thread->walk.runtime_module = reading.leaf.interpreter_module;
    return reading.is_whole ? CLAIM_WHOLE : CLAIM_WITHOUT_ROOT;
}

struct runtime php_runtime = {.claim = claim_stack};
