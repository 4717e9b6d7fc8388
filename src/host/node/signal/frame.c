#include "host/node/signal/frame.h"

#include "context.h"
#include "host/node/signal/code.h"
#include "host/node/signal/function.h"
#include "host/node/signal/heap.h"

#include <fcntl.h>

/* From the frame pointer: */
enum { SLOT_CONTEXT_OR_TYPE = -8, SLOT_FUNCTION = -16, SLOT_BYTECODE = -32, SLOT_OFFSET = -40 };
enum { SLOT_BUILTIN_TARGET = 24 };

/* 0 if the frame does not reach that far yet, or any more. */
static uint64_t slot(struct walk *walk, int offset)
{
    const uint64_t *value = walk->cursor.registers.value;
    uint64_t address = value[REGISTER_FP] + offset, word;
    return address >= value[REGISTER_SP] && memory_read(&walk->memory, address, &word) ? word : 0;
}

static void push_named(struct walk *walk, const char *name)
{
    uint32_t id = function_name_of(FUNCTION_JIT, name);
    walk_push(walk, id ? word_of_function(id, 0, 0) : WORD_SKIPPED);
}

static void push_typed_frame(struct walk *walk, uint64_t type, uint64_t address)
{
    if (type == (uint64_t)v8.frame_type.regexp) {
        push_named(walk, "(regular expression)");
    } else if (type == (uint64_t)v8.frame_type.wasm) {
        /* Its names are in no object of the heap. */
        if (kernel_call(SYS_faccessat, AT_FDCWD, v8.perf_map, 0) == 0)
            walk_push(walk, word_of_address(address));
        else
            push_named(walk, "(WebAssembly)");
    } else if (type == (uint64_t)v8.frame_type.builtin_exit) {
        uint64_t shared = shared_of_function(slot(walk, SLOT_BUILTIN_TARGET));
        if (shared)
            function_push(walk, shared, NO_POSITION, 0);
    }
}

/* Code that has no frame was interrupted, and its return address is near the top of the stack. */
static bool find_calling_code(struct walk *walk, uint64_t shared, uint64_t meta_map,
                              struct optimized_code *code)
{
    enum { MAX_WORDS = 6 };
    const uint64_t *value = walk->cursor.registers.value;
    for (int64_t i = -HAS_LINK_REGISTER; i < MAX_WORDS; i++) {
        uint64_t word = value[REGISTER_RA];
        if (i >= 0 && !memory_read(&walk->memory, value[REGISTER_SP] + 8 * i, &word))
            break;
        if (code_is_known_near(word) && code_find_optimized(word - 1, meta_map, code) &&
            code->shared == shared)
            return true;
    }
    return false;
}

/* Only the interpreter keeps its offset in the frame. */
static void push_unoptimized(struct walk *walk, uint64_t shared, uint64_t address,
                             uint64_t meta_map)
{
    uint64_t offset = slot(walk, SLOT_OFFSET), bytecode = settled(slot(walk, SLOT_BYTECODE));
    bool has_bytecode = type_of(bytecode) == v8.type.bytecode;
    if (has_bytecode && offset && !(uint32_t)offset)
        function_push(walk, shared, interpreter_position(bytecode, offset), FRAME_INTERPRETED);
    else if (has_bytecode && !walk_module(walk, address))
        function_push(walk, shared, baseline_position(bytecode, address, meta_map), 0);
    else
        function_push(walk, shared, NO_POSITION, 0);
}

uint64_t frame_function(struct walk *walk)
{
    enum { LOWEST_OBJECT = 1 << 24 }; /* the collector's assembly has an odd constant there */
    uint64_t context = slot(walk, SLOT_CONTEXT_OR_TYPE);
    return is_object(context) && context > LOWEST_OBJECT ? slot(walk, SLOT_FUNCTION) : 0;
}

void frame_push(struct walk *walk, enum frame_detail detail, uint64_t *meta_map)
{
    bool was_interrupted = !walk->cursor.pc_is_return_address;
    uint64_t address = walk->cursor.registers.value[REGISTER_PC] - !was_interrupted;
    uint64_t context = slot(walk, SLOT_CONTEXT_OR_TYPE);
    uint64_t shared = shared_of_function(frame_function(walk));
    if (shared)
        *meta_map = raw_field(raw_field(shared, 0), 0);

    /* A built-in function has no positions, and keeps anything in the slots that would tell them.
     */
    bool has_positions = shared && !shared_is_builtin(shared);

    /* In a prologue or an epilogue, the code is that of a function which the frame has called. */
    struct optimized_code code;
    bool is_wasm = context == 2 * (uint64_t)v8.frame_type.wasm;
    if (detail == WITH_POSITIONS && *meta_map && (has_positions || (was_interrupted && !is_wasm)) &&
        !walk_module(walk, address) && code_find_optimized(address, *meta_map, &code) &&
        (code.shared == shared || was_interrupted)) {
        code_push_frames(walk, &code);
        if (code.shared == shared)
            return;
    }
    if (!shared)
        push_typed_frame(walk, is_object(context) ? 0 : context / 2, address);
    else if (detail == FUNCTION_ONLY || !has_positions)
        function_push(walk, shared, NO_POSITION, 0);
    else if (was_interrupted && find_calling_code(walk, shared, *meta_map, &code))
        code_push_frames(walk, &code);
    else
        push_unoptimized(walk, shared, address, *meta_map);
}
