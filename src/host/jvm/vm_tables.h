/* The tables in which HotSpot describes its own structures for debuggers. */
#ifndef WICK_HOST_JVM_VM_TABLES_H
#define WICK_HOST_JVM_VM_TABLES_H

#include "host/jvm/signal/layout.h"

struct vm_table {
    const char *entries;
    uint64_t stride, name_at;
};

struct vm_tables {
    struct vm_table fields, types, constants;
    uint64_t member_at, type_at, is_static_at, offset_at, address_at, size_at, value_at;
};

/* Fails if the library that holds the address has no such tables. */
bool vm_tables_open(struct vm_tables *tables, const void *inside_vm);

/* name is "Type::member", or several such with spaces between, of which the first found counts. */
struct vm_field vm_tables_field(const struct vm_tables *tables, const char *names);

/* Both return 0 for an unknown name. */
uint32_t vm_tables_size(const struct vm_tables *tables, const char *type);
int32_t vm_tables_constant(const struct vm_tables *tables, const char *name);

struct vm_flag {
    bool *value; /* NULL if there is no such flag */
    bool is_default;
};

/* A boolean -XX option. */
struct vm_flag vm_tables_flag(const struct vm_tables *tables, const char *name);
bool vm_tables_is_set(const struct vm_tables *tables, const char *flag);

#endif
