/* Turns the JVM's frames into frame words. */
#include "common/frame_kinds.h"
#include "host/jvm/signal/java_walk.h"
#include "host/jvm/signal/names.h"

static bool push_function(struct java_walk *walk, uint32_t id, uint32_t line, uint32_t flags)
{
    if (id)
        walk_push(walk->out, word_of_function(id, line, flags));
    return id != 0;
}

static bool push_at(struct java_walk *walk, uint64_t address, uint32_t bytecode_index,
                    uint32_t flags)
{
    struct method method;
    return method_open(address, &method) &&
           push_function(walk, name_method(&method), method_line(&method, bytecode_index), flags);
}

bool push_method(struct java_walk *walk, uint64_t address, uint32_t flags)
{
    return push_at(walk, address, 0, flags);
}

bool push_stub(struct java_walk *walk, const char *name)
{
    return push_function(walk, function_name_of(FUNCTION_JIT, name), 0, 0);
}

bool push_interpreted(struct java_walk *walk, uint64_t fp, uint64_t bytecode_pointer)
{
    struct method method;
    if (!method_open(frame_slot(fp, SLOT_METHOD), &method))
        return false;
    if (!range_holds(method.bytecode, bytecode_pointer))
        bytecode_pointer = frame_slot(fp, vm.interpreter.bcp_slot);
    uint32_t index = range_holds(method.bytecode, bytecode_pointer)
                         ? bytecode_pointer - method.bytecode.start
                         : 0;
    return push_function(walk, name_method(&method), method_line(&method, index),
                         FRAME_INTERPRETED);
}

bool push_compiled(struct java_walk *walk, const struct blob *blob, struct java_frame frame)
{
    /* A deoptimized frame returns to a handler among the stubs, and keeps its real pc itself. */
    if (is_in_method_stubs(blob, frame.pc))
        frame.pc = vm_word(frame.sp + vm_read(blob->address, vm.nmethod.original_pc_offset));

    struct scopes scopes = scopes_at(blob, frame.pc);
    /* The next safepoint's methods need not be the ones that are running. */
    bool is_guess = !scopes.is_exact && vm_read(blob->address, vm.nmethod.compile_id) <=
                                            vm.nmethod.last_without_positions;
    if (!scopes.next || is_guess)
        return push_method(walk, vm_read(blob->address, vm.nmethod.method), 0);
    while (scopes.next) {
        uint32_t index;
        uint64_t method = scopes_next(&scopes, &index);
        if (!push_at(walk, method, index, scopes.next ? FRAME_INLINED : 0))
            return false;
    }
    return true;
}
