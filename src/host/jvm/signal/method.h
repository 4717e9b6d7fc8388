/* Reads the VM's description of a Java method. For use under the fault guard. */
#ifndef WICK_HOST_JVM_METHOD_H
#define WICK_HOST_JVM_METHOD_H

#include "host/jvm/signal/code_cache.h"
#include "host/jvm/signal/spelling.h"

struct method {
    uint64_t const_method, pool;
    struct code_range bytecode;
    struct text holder, name;
};

/* Fails, or faults, if there is no Method at the address. */
bool method_open(uint64_t address, struct method *method);

/* 0 if the class file does not say. */
uint32_t method_line(const struct method *method, uint32_t bytecode_index);

/* Empty if the class file does not say. */
struct text method_source_file(const struct method *method);

/* The methods that one place in compiled code belongs to, from the innermost on. */
struct scopes {
    uint64_t blob;
    uint32_t next; /* 0 at the end */
    bool is_exact; /* recorded for this very address, as that of every call of Java code is */
};

struct scopes scopes_at(const struct blob *blob, uint64_t pc);

/* Returns the Method's address. */
uint64_t scopes_next(struct scopes *scopes, uint32_t *bytecode_index);

#endif
