#include "host/jvm/vm_tables.h"

#include "host/process/symbols.h"

#include <string.h>

#define EACH_ENTRY(entry, table)                                                 \
    for (const char *(entry) = (table).entries; text_at(entry, (table).name_at); \
         (entry) += (table).stride)

static const char *text_at(const char *entry, uint64_t offset)
{
    return (const char *)vm_word((uintptr_t)entry + offset);
}

static uint64_t exported(const void *inside_vm, const char *name, bool *all_found)
{
    const uint64_t *value = symbol_find_beside(inside_vm, name);
    *all_found &= value != NULL;
    return value ? *value : 0;
}

bool vm_tables_open(struct vm_tables *tables, const void *inside_vm)
{
    bool found = true;
#define GET(suffix) exported(inside_vm, "gHotSpotVM" suffix, &found)
    *tables = (struct vm_tables){
        .fields = {(const char *)GET("Structs"), GET("StructEntryArrayStride"),
                   GET("StructEntryTypeNameOffset")},
        .types = {(const char *)GET("Types"), GET("TypeEntryArrayStride"),
                  GET("TypeEntryTypeNameOffset")},
        .constants = {(const char *)GET("IntConstants"), GET("IntConstantEntryArrayStride"),
                      GET("IntConstantEntryNameOffset")},
        .member_at = GET("StructEntryFieldNameOffset"),
        .type_at = GET("StructEntryTypeStringOffset"),
        .is_static_at = GET("StructEntryIsStaticOffset"),
        .offset_at = GET("StructEntryOffsetOffset"),
        .address_at = GET("StructEntryAddressOffset"),
        .size_at = GET("TypeEntrySizeOffset"),
        .value_at = GET("IntConstantEntryValueOffset"),
    };
#undef GET
    return found && tables->fields.entries && tables->types.entries && tables->constants.entries;
}

uint32_t vm_tables_size(const struct vm_tables *tables, const char *type)
{
    EACH_ENTRY (entry, tables->types)
        if (strcmp(text_at(entry, tables->types.name_at), type) == 0)
            return vm_word((uintptr_t)entry + tables->size_at);
    return 0;
}

int32_t vm_tables_constant(const struct vm_tables *tables, const char *name)
{
    EACH_ENTRY (entry, tables->constants)
        if (strcmp(text_at(entry, tables->constants.name_at), name) == 0)
            return *(const int32_t *)(entry + tables->value_at);
    return 0;
}

/* Widths change between versions. Of a member that is not a number, only the offset is used. */
static struct vm_field describe(const struct vm_tables *tables, const char *entry)
{
    const char *type = text_at(entry, tables->type_at);
    bool is_static = *(const int32_t *)(entry + tables->is_static_at);
    uint32_t size = type && !strchr(type, '*') ? vm_tables_size(tables, type) : 0;
    return (struct vm_field){
        .offset = vm_word((uintptr_t)entry + (is_static ? tables->address_at : tables->offset_at)),
        .size = size == 1 || size == 2 || size == 4 ? size : sizeof(uint64_t),
        .is_signed = type && strncmp(type, "int", 3) == 0,
        .is_pointer = type && strchr(type, '*'),
    };
}

static bool is_named(const struct vm_tables *tables, const char *entry, const char *name,
                     size_t length)
{
    const char *type = text_at(entry, tables->fields.name_at);
    if (type[0] != name[0])
        return false;
    const char *member = text_at(entry, tables->member_at);
    size_t split = strlen(type);
    return split + 2 + strlen(member) == length && memcmp(name, type, split) == 0 &&
           memcmp(name + split + 2, member, length - split - 2) == 0;
}

struct vm_field vm_tables_field(const struct vm_tables *tables, const char *names)
{
    for (size_t length; (length = strcspn(names, " ")) > 0; names += length + !!names[length])
        EACH_ENTRY (entry, tables->fields)
            if (is_named(tables, entry, names, length))
                return describe(tables, entry);
    return (struct vm_field){0};
}

struct vm_flag vm_tables_flag(const struct vm_tables *tables, const char *name)
{
    enum { ORIGIN_MASK = 0xf };
    uint64_t flag = vm_static(vm_tables_field(tables, "JVMFlag::flags Flag::flags"));
    uint64_t count = vm_static(vm_tables_field(tables, "JVMFlag::numFlags Flag::numFlags"));
    uint32_t size = vm_tables_size(tables, "JVMFlag") + vm_tables_size(tables, "Flag");
    struct vm_field flag_name = vm_tables_field(tables, "JVMFlag::_name Flag::_name");
    struct vm_field address = vm_tables_field(tables, "JVMFlag::_addr Flag::_addr");
    struct vm_field origin = vm_tables_field(tables, "JVMFlag::_flags Flag::_flags");

    for (; flag && count > 0; count--, flag += size) {
        const char *text = (const char *)vm_read(flag, flag_name);
        if (text && strcmp(text, name) == 0)
            return (struct vm_flag){(bool *)vm_read(flag, address),
                                    (vm_read(flag, origin) & ORIGIN_MASK) == 0};
    }
    return (struct vm_flag){0};
}

bool vm_tables_is_set(const struct vm_tables *tables, const char *flag)
{
    const bool *value = vm_tables_flag(tables, flag).value;
    return value && *value;
}
