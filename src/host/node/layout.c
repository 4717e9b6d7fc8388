/* Learns V8's layout from the constants that it exports for debuggers. What they leave out is from
 * its source. */
#include "host/node/layout.h"

#include "common/bytes.h"
#include "common/macros.h"
#include "host/node/signal/heap.h"
#include "host/process/private_symbols.h"
#include "host/process/symbols.h"

#include <string.h>

enum { MISSING = -1000 };

static bool lacks_constant;

static int optional(const char *name, int otherwise)
{
    char symbol[96] = "v8dbg_";
    copy_bytes(symbol + strlen(symbol), name, text_length(name, sizeof symbol - sizeof "v8dbg_"));
    const int *value = symbol_find(symbol);
    return value ? *value : otherwise;
}

static int constant(const char *name)
{
    int value = optional(name, MISSING);
    lacks_constant |= value == MISSING;
    return value;
}

static void learn_types(void)
{
    enum { FUNCTION_TYPES = 16 }; /* with those of constructors */
    v8.type.first_function =
        optional("FirstJSFunctionType", constant("type_JSFunction__JS_FUNCTION_TYPE"));
    v8.type.last_function =
        optional("LastJSFunctionType", v8.type.first_function + FUNCTION_TYPES - 1);
    v8.type.shared = constant("type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE");
    v8.type.script = constant("type_Script__SCRIPT_TYPE");
    v8.type.debug_info = constant("type_DebugInfo__DEBUG_INFO_TYPE");
    v8.type.scope = constant("type_ScopeInfo__SCOPE_INFO_TYPE");
    v8.type.bytecode = constant("type_BytecodeArray__BYTECODE_ARRAY_TYPE");
    v8.type.code = constant("type_Code__CODE_TYPE");
    v8.type.instructions = constant("type_InstructionStream__INSTRUCTION_STREAM_TYPE");
    v8.type.bytes = constant("type_ByteArray__BYTE_ARRAY_TYPE");
    v8.type.array = optional("type_JSArray__JS_ARRAY_TYPE", MISSING);
    v8.type.elements = optional("type_FixedArray__FIXED_ARRAY_TYPE", MISSING);
    v8.type.double_elements = optional("type_FixedDoubleArray__FIXED_DOUBLE_ARRAY_TYPE", MISSING);
    v8.type.trusted_bytes = optional("type_TrustedByteArray__TRUSTED_BYTE_ARRAY_TYPE", MISSING);
    v8.frame_type.wasm = constant("frametype_WasmFrame");
    v8.frame_type.regexp = constant("frametype_IrregexpFrame");
    v8.frame_type.builtin_exit = constant("frametype_BuiltinExitFrame");
    v8.baseline_kind = constant("CodeKindBaseline");
}

static void learn_fields(void)
{
    v8.function_shared = constant("class_JSFunction__shared__SharedFunctionInfo");
    v8.shared_flags = constant("class_SharedFunctionInfo__flags__int");
    v8.code_deoptimization = optional("class_Code__deoptimization_data__FixedArray", 8);
    v8.code_positions = v8.code_deoptimization + 8;
    v8.code_flags = optional("class_Code__flags__uint32_t", 48);
    v8.code_size = optional("class_Code__instruction_size__int", 56);
    v8.instructions_header = constant("class_InstructionStream__instruction_start__uintptr_t");
    v8.bytecode_positions = v8.major < 12 ? 32 : 24;
    v8.bytecode_data = constant("class_BytecodeArray__data__uintptr_t");
    v8.scope_variables = constant("scopeinfo_idx_first_vars");
    v8.deoptimization_literals = constant("DeoptimizationDataLiteralArrayIndex");
    v8.deoptimization_inlining = constant("DeoptimizationDataInliningPositionsIndex");
    v8.deoptimization_shared = v8.deoptimization_inlining - 1;
}

/* Without these, a resumed function only lacks its callers. */
static void learn_promises(void)
{
    v8.type.promise = constant("type_JSPromise__JS_PROMISE_TYPE");
    v8.type.reaction = constant("type_PromiseReaction__PROMISE_REACTION_TYPE");
    v8.type.capability = constant("type_PromiseCapability__PROMISE_CAPABILITY_TYPE");
    v8.type.async_function = constant("type_JSAsyncFunctionObject__JS_ASYNC_FUNCTION_OBJECT_TYPE");
    v8.type.async_generator =
        constant("type_JSAsyncGeneratorObject__JS_ASYNC_GENERATOR_OBJECT_TYPE");
    v8.type.request = constant("type_AsyncGeneratorRequest__ASYNC_GENERATOR_REQUEST_TYPE");
    v8.function_context = constant("class_JSFunction__context__Context");
    v8.reaction_next = v8.major < 12 ? 8 : 16;
    v8.knows_promises = !lacks_constant;
}

static void keep_bytecode_sizes(const char *name, const void *address, size_t size, void *data)
{
    enum { WIDTHS = 3 };
    if (size % WIDTHS == 0 && size / WIDTHS - 128 <= 128 &&
        strcmp(name, "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE") == 0) {
        v8.bytecode_sizes = address;
        v8.opcode_count = size / WIDTHS;
    }
}

static bool is_known(int major, int minor)
{
    static const int versions[][2] = {{11, 3}, {12, 4}, {13, 6}, {14, 1}, {14, 6}};
    enum { WITHOUT_POINTER_COMPRESSION = 31 };
    for (size_t i = 0; i < COUNT_OF(versions); i++)
        if (versions[i][0] == major && versions[i][1] == minor)
            return constant("SmiShiftSize") == WITHOUT_POINTER_COMPRESSION;
    return false;
}

bool v8_learn_layout(void)
{
    const int *major = symbol_find(V8_MAJOR_VERSION), *minor = symbol_find(V8_MINOR_VERSION);
    v8.major = *major;
    learn_types();
    learn_fields();
    if (!minor || !is_known(*major, *minor) || lacks_constant)
        return false;
    learn_promises();
    private_symbols_visit(major, keep_bytecode_sizes, NULL);
    v8.worker_vtable = (uintptr_t)symbol_find("_ZTVN4node6worker6WorkerE");
    return true;
}
