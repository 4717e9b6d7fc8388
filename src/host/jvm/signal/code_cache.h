/* What the JVM has generated at an address. For use under the fault guard. */
#ifndef WICK_HOST_JVM_CODE_CACHE_H
#define WICK_HOST_JVM_CODE_CACHE_H

#include "host/jvm/signal/layout.h"

enum { MAX_CODE_HEAPS = 4 };

struct code_range {
    uint64_t start, size;
};

static inline bool range_holds(struct code_range range, uint64_t address)
{
    return address - range.start < range.size;
}

/* Read anew for each sample, since the VM may still be starting and its heaps grow. */
struct code_cache {
    struct code_heap {
        struct code_range range;
        const uint8_t *segment_map;
        uint32_t segment_shift;
    } heaps[MAX_CODE_HEAPS];
    uint32_t heap_count;
    struct code_range interpreter;
    uint64_t call_stub_return, return_barrier;
};

enum blob_kind { BLOB_STUB, BLOB_METHOD, BLOB_NATIVE_WRAPPER };

struct blob {
    uint64_t address, code;
    enum blob_kind kind;
    uint32_t frame_bytes; /* with the return address; 0 if it has no fixed frame */
};

void code_cache_open(struct code_cache *cache);

/* NULL for an address outside the code cache. */
const struct code_heap *code_cache_heap(const struct code_cache *cache, uint64_t address);

bool code_cache_find(const struct code_cache *cache, uint64_t address, struct blob *blob);

/* Whether the address is among the stubs that follow a compiled method's own code. */
static inline bool is_in_method_stubs(const struct blob *blob, uint64_t address)
{
    return blob->kind == BLOB_METHOD &&
           address >= blob->address + vm_read(blob->address, vm.nmethod.stub_offset);
}

/* The name of the routine at the address, or else of its whole blob. */
const char *stub_name(const struct blob *blob, uint64_t address);

/* The part of the interpreter around the address, if that is one that enters methods. */
struct code_range interpreter_entry_at(const struct code_cache *cache, uint64_t address);

static inline bool text_starts_with(const char *text, const char *prefix)
{
    return bytes_equal(text, prefix, text_length(prefix, SIZE_MAX));
}

/* The highest number among the compiled methods. Needs no fault guard. */
uint64_t code_cache_last_compilation(const struct code_cache *cache, uint32_t tid);

#endif
