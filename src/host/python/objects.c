#include "host/python/objects.h"

#include "host/hooks/heap.h"
#include "host/process/imports.h"
#include "host/process/symbols.h"
#include "host/signal/runtime.h"

#include <sys/auxv.h>

enum { DOMAIN_MEM = 1, DOMAIN_OBJ = 2 };

/* PyMemAllocatorEx */
struct allocator {
    void *context;
    void *(*allocate)(void *, size_t);
    void *(*allocate_cleared)(void *, size_t, size_t);
    void *(*reallocate)(void *, void *, size_t);
    void (*release)(void *, void *);
};

static struct allocator wrapped[DOMAIN_OBJ + 1];
static int (*is_finalizing)(void);

/* A large block comes from malloc, which has then counted it. */
static void *count_once(void *block, size_t size, uint64_t mark)
{
    return heap_mark() != mark || heap_passes(size) ? block : heap_sample(block, size);
}

static void *reallocate(int domain, void *context, void *block, size_t size)
{
    uint32_t slot = live_blocks_may_hold(block) ? live_blocks_detach(block) : NO_SLOT;
    uint64_t mark = heap_mark();
    void *moved = wrapped[domain].reallocate(context, block, size);
    if (moved)
        live_blocks_release(slot);
    else
        live_blocks_restore(slot, block);
    return count_once(moved, size, mark);
}

#define DEFINE_WRAPPERS(domain)                                                                 \
    static void *allocate_##domain(void *context, size_t size)                                  \
    {                                                                                           \
        uint64_t mark = heap_mark();                                                            \
        return count_once(wrapped[domain].allocate(context, size), size, mark);                 \
    }                                                                                           \
    static void *allocate_cleared_##domain(void *context, size_t count, size_t size)            \
    {                                                                                           \
        uint64_t mark = heap_mark();                                                            \
        return count_once(wrapped[domain].allocate_cleared(context, count, size), count * size, \
                          mark);                                                                \
    }                                                                                           \
    static void *reallocate_##domain(void *context, void *block, size_t size)                   \
    {                                                                                           \
        return reallocate(domain, context, block, size);                                        \
    }                                                                                           \
    static void release_##domain(void *context, void *block)                                    \
    {                                                                                           \
        live_blocks_forget(block);                                                              \
        wrapped[domain].release(context, block);                                                \
    }

DEFINE_WRAPPERS(DOMAIN_MEM)
DEFINE_WRAPPERS(DOMAIN_OBJ)

/* The context stays, so a thread that meets a half-written allocator is unharmed. */
#define WRAPPER(domain)                                                        \
    (struct allocator)                                                         \
    {                                                                          \
        wrapped[domain].context, allocate_##domain, allocate_cleared_##domain, \
            reallocate_##domain, release_##domain                              \
    }

static bool has_begun_to_end(void)
{
    return is_finalizing();
}

void python_hook_objects(void)
{
    void (*get)(int, struct allocator *) = symbol_find("PyMem_GetAllocator");
    void (*set)(int, struct allocator *) = symbol_find("PyMem_SetAllocator");
    if (!channel.samples_heap || wrapped[DOMAIN_MEM].allocate || !get || !set)
        return;
    get(DOMAIN_MEM, &wrapped[DOMAIN_MEM]);
    get(DOMAIN_OBJ, &wrapped[DOMAIN_OBJ]);
    set(DOMAIN_MEM, &WRAPPER(DOMAIN_MEM));
    set(DOMAIN_OBJ, &WRAPPER(DOMAIN_OBJ));

    /* A program that embeds Python goes on after it. */
    is_finalizing = symbol_find("Py_IsFinalizing") ?: symbol_find("_Py_IsFinalizing");
    if (is_finalizing && (symbol_is_imported_by_executable("Py_BytesMain") ||
                          symbol_find_beside((void *)getauxval(AT_ENTRY), "Py_BytesMain")))
        live_blocks_are_final = has_begun_to_end;
}
