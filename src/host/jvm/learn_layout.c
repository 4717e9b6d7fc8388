#include "host/jvm/learn_layout.h"

#include "common/macros.h"
#include "host/process/private_symbols.h"
#include "host/process/symbols.h"
#include "hotspot_frame.h"

#include <string.h>

/* Remembers the first thing that is needed and missing. */
struct learner {
    const struct vm_tables *tables;
    const char *missing;
};

static struct vm_field maybe(const struct learner *learner, const char *names)
{
    return vm_tables_field(learner->tables, names);
}

static void require(struct learner *learner, bool found, const char *name)
{
    if (!found && !learner->missing)
        learner->missing = name;
}

static struct vm_field need(struct learner *learner, const char *names)
{
    struct vm_field field = maybe(learner, names);
    require(learner, field.size, names);
    return field;
}

static uint32_t need_size(struct learner *learner, const char *type)
{
    uint32_t size = vm_tables_size(learner->tables, type);
    require(learner, size, type);
    return size;
}

static void learn_threads(struct learner *l)
{
    vm.thread.stack_base = need(l, "JavaThread::_stack_base Thread::_stack_base");
    vm.thread.stack_size = need(l, "JavaThread::_stack_size Thread::_stack_size");
    vm.thread.anchor = need(l, "JavaThread::_anchor");
    vm.thread.vframe_array_head = maybe(l, "JavaThread::_vframe_array_head");
    vm.thread.vframe_count = maybe(l, "vframeArray::_frames");
    vm.anchor.sp = need(l, "JavaFrameAnchor::_last_Java_sp");
    vm.anchor.pc = need(l, "JavaFrameAnchor::_last_Java_pc");
    vm.anchor.fp = need(l, "JavaFrameAnchor::_last_Java_fp");
    vm.anchor.in_call_wrapper = need(l, "JavaCallWrapper::_anchor");
}

static void learn_code_cache(struct learner *l)
{
    vm.heap.only = maybe(l, "CodeCache::_heap");
    if (!vm.heap.only.size) {
        vm.heap.all = need(l, "CodeCache::_heaps");
        vm.heap.count = need(l, "GrowableArrayBase::_len GenericGrowableArray::_len");
        vm.heap.items = need(l, "GrowableArray<int>::_data");
    }
    vm.heap.memory = need(l, "CodeHeap::_memory");
    vm.heap.segment_map = need(l, "CodeHeap::_segmap");
    vm.heap.segment_shift = need(l, "CodeHeap::_log2_segment_size");
    vm.heap.low = need(l, "VirtualSpace::_low");
    vm.heap.high = need(l, "VirtualSpace::_high");
    vm.heap.block_used = need(l, "HeapBlock::Header::_used");
    vm.heap.block_size = need_size(l, "HeapBlock");

    vm.blob.name = need(l, "CodeBlob::_name");
    vm.blob.size = need(l, "CodeBlob::_size");
    vm.blob.frame_size = need(l, "CodeBlob::_frame_size");
    vm.blob.frame_complete_offset = need(l, "CodeBlob::_frame_complete_offset");
    vm.blob.code.pointer = maybe(l, "CodeBlob::_code_begin");
    if (!vm.blob.code.pointer.size)
        vm.blob.code.offsets[0] = need(l, "CodeBlob::_code_offset");
    vm.stubs.call_return_address = need(l, "StubRoutines::_call_stub_return_address");
}

/* Up to JDK 22, all that describes a compiled method follows its code. */
static void learn_inline_sections(struct learner *l)
{
    vm.nmethod.verified_entry.pointer = need(l, "nmethod::_verified_entry_point");
    vm.nmethod.pcs.offsets[0] = need(l, "nmethod::_scopes_pcs_offset");
    vm.nmethod.pcs_end.offsets[0] = need(l, "nmethod::_dependencies_offset");
    vm.nmethod.metadata.offsets[0] = need(l, "nmethod::_metadata_offset");
    vm.nmethod.scopes.pointer = maybe(l, "CompiledMethod::_scopes_data_begin");
    if (!vm.nmethod.scopes.pointer.size)
        vm.nmethod.scopes.offsets[0] = need(l, "nmethod::_scopes_data_offset");
}

/* JDK 23 moved the scopes out of the code cache, and JDK 25 the methods that they name. */
static void learn_separate_sections(struct learner *l, struct vm_field data)
{
    vm.nmethod.verified_entry = vm.blob.code;
    vm.nmethod.verified_entry.offsets[1] = need(l, "nmethod::_verified_entry_offset");
    vm.nmethod.pcs = (struct vm_section){data, {need(l, "nmethod::_scopes_pcs_offset")}};
    vm.nmethod.scopes = (struct vm_section){data, {need(l, "nmethod::_scopes_data_offset")}};
    vm.nmethod.pcs_end = vm.nmethod.scopes;
    vm.nmethod.metadata.pointer = maybe(l, "CodeBlob::_mutable_data");
    if (vm.nmethod.metadata.pointer.size) {
        vm.nmethod.metadata.offsets[0] = need(l, "CodeBlob::_relocation_size");
    } else {
        vm.nmethod.metadata.offsets[0] = need(l, "CodeBlob::_data_offset");
        vm.nmethod.metadata.offsets[1] = need(l, "nmethod::_metadata_offset");
    }
}

static void learn_compiled_methods(struct learner *l)
{
    vm.nmethod.method = need(l, "nmethod::_method CompiledMethod::_method");
    vm.nmethod.compile_id = need(l, "nmethod::_compile_id");
    vm.nmethod.stub_offset = need(l, "nmethod::_stub_offset");
    vm.nmethod.original_pc_offset = need(l, "nmethod::_orig_pc_offset");
    vm.nmethod.pc_offset = need(l, "PcDesc::_pc_offset");
    vm.nmethod.scope_offset = need(l, "PcDesc::_scope_decode_offset");
    vm.nmethod.pc_desc_size = need_size(l, "PcDesc");
    struct vm_field data = maybe(l, "nmethod::_immutable_data");
    if (data.size)
        learn_separate_sections(l, data);
    else
        learn_inline_sections(l);
}

static void learn_interpreter(struct learner *l)
{
    vm.interpreter.queue = need(l, "AbstractInterpreter::_code");
    vm.interpreter.buffer = need(l, "StubQueue::_stub_buffer");
    vm.interpreter.used = need(l, "StubQueue::_queue_end");
    vm.interpreter.codelet_size = need(l, "InterpreterCodelet::_size");
    vm.interpreter.codelet_description = need(l, "InterpreterCodelet::_description");
    vm.interpreter.bcp_slot =
        vm.version == 8 ? SLOT_BYTECODE_POINTER_OF_JDK_8 : SLOT_BYTECODE_POINTER;
}

static void learn_methods(struct learner *l)
{
    vm.method.const_method = need(l, "Method::_constMethod");
    vm.method.constants = need(l, "ConstMethod::_constants");
    vm.method.flags = maybe(l, "ConstMethod::_flags._flags ConstMethod::_flags");
    vm.method.code_size = need(l, "ConstMethod::_code_size");
    vm.method.name_index = need(l, "ConstMethod::_name_index");
    vm.method.const_method_size = need_size(l, "ConstMethod");
    vm.method.has_lines_flag =
        vm_tables_constant(l->tables, "ConstMethod::_has_linenumber_table") |
        vm_tables_constant(l->tables, "ConstMethodFlags::_misc_has_linenumber_table");

    vm.pool.holder = need(l, "ConstantPool::_pool_holder");
    vm.pool.length = need(l, "ConstantPool::_length");
    vm.pool.source_index = maybe(l, "ConstantPool::_source_file_name_index");
    vm.pool.holder_source_index = maybe(l, "InstanceKlass::_source_file_name_index");
    vm.pool.holder_name = need(l, "Klass::_name");
    vm.pool.symbol_length = need(l, "Symbol::_length");
    vm.pool.symbol_body = need(l, "Symbol::_body");
    vm.pool.size = need_size(l, "ConstantPool");
}

static bool flag_is_on(const struct learner *l, const char *name, bool if_unknown)
{
    struct vm_flag flag = vm_tables_flag(l->tables, name);
    return flag.value ? *flag.value : if_unknown;
}

/* Without these, stubs go by their blob's name, and virtual stacks and long thread names are cut.
 */
static void keep_private_symbol(const char *name, const void *address, size_t size, void *data)
{
    static const struct {
        const char *name;
        struct vm_field *field;
    } wanted[] = {
        {"_ZN12StubCodeDesc5_listE", &vm.stubs.descriptions},
        {"_ZN12StubRoutines19_cont_returnBarrierE", &vm.continuation.return_barrier},
        {"_ZN17ContinuationEntry10_return_pcE", &vm.continuation.entry_pc},
        {"_ZN28jdk_internal_vm_Continuation12_tail_offsetE", &vm.continuation.tail_at},
        {"_ZN26jdk_internal_vm_StackChunk14_parent_offsetE", &vm.continuation.parent_at},
        {"_ZN26jdk_internal_vm_StackChunk10_sp_offsetE", &vm.continuation.sp_at},
        {"_ZN26jdk_internal_vm_StackChunk12_size_offsetE", &vm.continuation.size_at},
        {"_ZN26jdk_internal_vm_StackChunk14_bottom_offsetE", &vm.continuation.bottom_at},
        {"_ZN26jdk_internal_vm_StackChunk15_argsize_offsetE", &vm.continuation.argument_size_at},
        {"_ZN23InstanceStackChunkKlass16_offset_of_stackE", &vm.continuation.stack_at},
        {"_ZN16java_lang_Thread12_name_offsetE", &vm.thread_name.name_at},
        {"_ZN16java_lang_String13_value_offsetE", &vm.thread_name.value_at},
        {"_ZN16java_lang_String13_coder_offsetE", &vm.thread_name.coder_at},
        {"_ZN16java_lang_String12value_offsetE", &vm.thread_name.value_at}, /* in older JDKs */
        {"_ZN16java_lang_String12coder_offsetE", &vm.thread_name.coder_at},
    };
    for (size_t i = 0; (size == 4 || size == 8) && i < COUNT_OF(wanted); i++)
        if (strcmp(name, wanted[i].name) == 0)
            *wanted[i].field = (struct vm_field){.offset = (uintptr_t)address, .size = size};
}

static void learn_private_symbols(const void *inside_vm)
{
    private_symbols_visit(inside_vm, keep_private_symbol, NULL);
    if (vm.version < 21) /* the previews had other layouts */
        vm.continuation.return_barrier.size = 0;
}

static void learn_objects(const struct learner *l)
{
    vm.oops.base = maybe(
        l, "CompressedOops::_base CompressedOops::_narrow_oop._base Universe::_narrow_oop._base");
    vm.oops.shift = maybe(
        l,
        "CompressedOops::_shift CompressedOops::_narrow_oop._shift Universe::_narrow_oop._shift");
    vm.oops.compressed = flag_is_on(l, "UseCompressedOops", false);
    vm.oops.colored =
        flag_is_on(l, "UseZGC", false) && flag_is_on(l, "ZGenerational", vm.version > 21);

    uint32_t header_bytes = flag_is_on(l, "UseCompactObjectHeaders", false)     ? 8
                            : flag_is_on(l, "UseCompressedClassPointers", true) ? 12
                                                                                : 16;
    vm.thread_name.array_length_offset = header_bytes;
    vm.thread_name.array_items_offset = roundup(header_bytes + 4, vm.version >= 23 ? 4 : 8);
    vm.thread_name.thread_object = maybe(l, "JavaThread::_threadObj");
    vm.thread_name.has_handle = vm.version >= 16;
}

static void learn_thread_starters(const void *inside_vm)
{
    vm.thread_starters[0] = (uintptr_t)inside_vm;
    vm.thread_starters[1] = (uintptr_t)symbol_find_in(SYMBOLS_OF_OTHER_LIBRARIES, "pthread_join");
    vm.thread_starters[2] = (uintptr_t)symbol_find_in(SYMBOLS_OF_OTHER_LIBRARIES, "JLI_Launch");
    /* Before glibc 2.34, libc is not libpthread. */
    vm.thread_starters[3] = (uintptr_t)symbol_find_in(SYMBOLS_OF_OTHER_LIBRARIES, "getauxval");
}

const char *learn_layout(const struct vm_tables *tables, const void *inside_vm)
{
    struct learner learner = {tables, NULL};
    int major = vm_static(need(&learner, "Abstract_VM_Version::_vm_major_version"));
    /* HotSpot had numbers of its own up to JDK 8, whose 25 came without a security number. */
    bool is_old = !maybe(&learner, "Abstract_VM_Version::_vm_security_version").size;
    if (is_old && major != 25)
        return "JDK 8 or a later one";
    vm.version = is_old ? 8 : major;
    vm.integer_bias = vm.version >= 20;

    learn_threads(&learner);
    learn_code_cache(&learner);
    learn_compiled_methods(&learner);
    learn_interpreter(&learner);
    learn_methods(&learner);
    if (learner.missing)
        return learner.missing;
    learn_private_symbols(inside_vm);
    learn_objects(&learner);
    learn_thread_starters(inside_vm);
    return NULL;
}
