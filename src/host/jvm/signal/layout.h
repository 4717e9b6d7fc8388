/* Where this JVM keeps what the walk reads. Filled in once, before the first walk, and the only
 * place that differs between JDK versions. Members are named after HotSpot's own. */
#ifndef WICK_HOST_JVM_LAYOUT_H
#define WICK_HOST_JVM_LAYOUT_H

#include "arch/hotspot_code.h"
#include "common/bytes.h"

/* A member of a VM structure, or with base 0 a static. Its size is 0 if the VM lacks it. */
struct vm_field {
    uint64_t offset;
    uint8_t size;
    bool is_pointer, is_signed;
};

/* A part of a compiled method: at the pointer, or else at the blob itself, plus the offsets. */
struct vm_section {
    struct vm_field pointer, offsets[2];
};

struct vm_layout {
    int version;
    uint8_t integer_bias; /* of each byte of a compressed integer */

    struct {
        int64_t slot; /* of the VM's Thread*, from the thread pointer */
        bool has_slot;
        struct vm_field stack_base, stack_size, anchor, vframe_array_head, vframe_count;
    } thread;
    struct {
        struct vm_field sp, pc, fp, in_call_wrapper;
    } anchor;
    struct {
        struct vm_field only, all, count, items;
        struct vm_field memory, segment_map, segment_shift, low, high, block_used;
        uint32_t block_size;
    } heap;
    struct {
        struct vm_field name, size, frame_size, frame_complete_offset;
        struct vm_section code;
    } blob;
    struct {
        struct vm_field method, compile_id, stub_offset, original_pc_offset;
        struct vm_section verified_entry, pcs, pcs_end, scopes, metadata;
        struct vm_field pc_offset, scope_offset;
        uint32_t pc_desc_size;
        /* Compilations up to this one have positions at their safepoints and calls alone. */
        uint64_t last_without_positions;
    } nmethod;
    struct {
        struct vm_field queue, buffer, used, codelet_size, codelet_description;
        int bcp_slot;
    } interpreter;
    struct {
        struct vm_field call_return_address, descriptions;
    } stubs;
    struct {
        struct vm_field const_method, constants, flags, code_size, name_index;
        uint32_t const_method_size, has_lines_flag;
    } method;
    struct {
        struct vm_field holder, length, source_index, holder_source_index, holder_name;
        struct vm_field symbol_length, symbol_body;
        uint32_t size;
    } pool;
    /* For virtual threads. The VM computes offsets in Java objects, and keeps them in statics. */
    struct {
        struct vm_field return_barrier, entry_pc;
        struct vm_field tail_at, parent_at, sp_at, size_at, bottom_at, argument_size_at, stack_at;
    } continuation;
    /* The way from a JavaThread to the characters of its name. Those offsets are in statics too. */
    struct {
        struct vm_field thread_object, name_at, value_at, coder_at;
        uint32_t array_length_offset, array_items_offset;
        bool has_handle; /* between the JavaThread and its object */
    } thread_name;
    struct {
        struct vm_field base, shift;
        bool compressed, colored;
    } oops;

    /* An address in each library that starts the JVM's own threads, or 0. */
    uint64_t thread_starters[4];
};

extern struct vm_layout vm;

/* These may fault: they are for use under the fault guard. */

static inline uint64_t vm_word(uint64_t address)
{
    return *(const volatile unaligned_word *)address; // NOLINT(*NullDereference): guarded
}

static inline uint64_t vm_read(uint64_t base, struct vm_field field)
{
    const volatile void *address = (const void *)(base + field.offset);
    switch (field.size) {
    case 8:
        return *(const volatile uint64_t *)address;
    case 4:
        return field.is_signed ? (uint64_t) * (const volatile int32_t *)address
                               : *(const volatile uint32_t *)address;
    case 2:
        return field.is_signed ? (uint64_t) * (const volatile int16_t *)address
                               : *(const volatile uint16_t *)address;
    case 1:
        return *(const volatile uint8_t *)address;
    default:
        return 0;
    }
}

static inline uint64_t vm_static(struct vm_field field)
{
    return vm_read(0, field);
}

static inline uint64_t vm_section(uint64_t blob, const struct vm_section *section)
{
    return (section->pointer.size ? vm_read(blob, section->pointer) : blob) +
           vm_read(blob, section->offsets[0]) + vm_read(blob, section->offsets[1]);
}

/* The object that a field of another refers to, from the word that starts with that field. */
static inline uint64_t vm_object(uint64_t word)
{
    if (!vm.oops.compressed)
        return vm.oops.colored ? uncolor_reference(word) : word;
    uint64_t narrow = (uint32_t)word;
    return narrow ? vm_static(vm.oops.base) + (narrow << vm_static(vm.oops.shift)) : 0;
}

/* HotSpot's UNSIGNED5: up to five bytes, of which all but the last are 192 or more. */
static inline uint32_t vm_next_integer(const uint8_t **stream)
{
    uint32_t sum = 0;
    for (int shift = 0;; shift += 6) {
        uint32_t byte = *(*stream)++;
        sum += (byte - vm.integer_bias) << shift;
        if (byte < 192 || shift == 24)
            return sum;
    }
}

#endif
