#include "host/hooks/allocator.h"

#include "host/hooks/heap.h"
#include "host/process/imports.h"
#include "host/process/private_symbols.h"
#include "host/process/symbols.h"
#include "host/signal/channel.h"

#include <string.h>
#include <sys/auxv.h>

/* Arguments that a wrapper only passes on are words, and a function may ignore the last ones. */
typedef void *any_function(uintptr_t, uintptr_t, uintptr_t);

#define ALLOCATES(name, size)                                       \
    static any_function *real_##name;                               \
    static void *wrap_##name(uintptr_t a, uintptr_t b, uintptr_t c) \
    {                                                               \
        HEAP_ALLOCATE(size, real_##name(a, b, c));                  \
    }

#define REALLOCATES(name, size)                                     \
    static any_function *real_##name;                               \
    static void *wrap_##name(uintptr_t a, uintptr_t b, uintptr_t c) \
    {                                                               \
        HEAP_REALLOCATE((void *)a, size, real_##name(a, b, c));     \
    }

/* In two parts, so that the usual way saves no register. */
#define FREES(name, unused)                                                                     \
    static any_function *real_##name;                                                           \
    __attribute__((noinline)) static void *forget_##name(uintptr_t a, uintptr_t b, uintptr_t c) \
    {                                                                                           \
        live_blocks_forget((void *)a);                                                          \
        return real_##name(a, b, c);                                                            \
    }                                                                                           \
    static void *wrap_##name(uintptr_t a, uintptr_t b, uintptr_t c)                             \
    {                                                                                           \
        return live_blocks_may_hold((void *)a) ? forget_##name(a, b, c) : real_##name(a, b, c); \
    }

static size_t product(size_t count, size_t size)
{
    return __builtin_mul_overflow(count, size, &size) ? SIZE_MAX : size;
}

/* clang-format off */
#define ALLOCATING(X, RE) \
    X(malloc, a) X(calloc, product(a, b)) RE(realloc, b) X(aligned_alloc, b) X(memalign, b) \
    X(valloc, a) X(pvalloc, a)
#define FREEING(X) X(free, ) X(free_sized, ) X(free_aligned_sized, )

/* The C and C++ libraries build these on the above, but another allocator has its own. */
#define OWN_ALLOCATING(X, RE) \
    RE(reallocarray, product(b, c)) X(strdup, strlen((char *)a) + 1) \
    X(strndup, strnlen((char *)a, b) + 1) X(mallocx, a) RE(rallocx, b) \
    X(_Znwm, a) X(_ZnwmRKSt9nothrow_t, a) X(_ZnwmSt11align_val_t, a) \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t, a) \
    X(_Znam, a) X(_ZnamRKSt9nothrow_t, a) X(_ZnamSt11align_val_t, a) \
    X(_ZnamSt11align_val_tRKSt9nothrow_t, a)
#define OWN_FREEING(X) \
    X(dallocx, ) X(sdallocx, ) \
    X(_ZdlPv, ) X(_ZdlPvm, ) X(_ZdlPvRKSt9nothrow_t, ) X(_ZdlPvSt11align_val_t, ) \
    X(_ZdlPvmSt11align_val_t, ) X(_ZdlPvSt11align_val_tRKSt9nothrow_t, ) \
    X(_ZdaPv, ) X(_ZdaPvm, ) X(_ZdaPvRKSt9nothrow_t, ) X(_ZdaPvSt11align_val_t, ) \
    X(_ZdaPvmSt11align_val_t, ) X(_ZdaPvSt11align_val_tRKSt9nothrow_t, )

ALLOCATING(ALLOCATES, REALLOCATES) OWN_ALLOCATING(ALLOCATES, REALLOCATES)
FREEING(FREES) OWN_FREEING(FREES)

static int (*real_posix_memalign)(void **, size_t, size_t);
/* clang-format on */

static int wrap_posix_memalign(void **block, size_t alignment, size_t size)
{
    if (heap_passes(size))
        return real_posix_memalign(block, alignment, size);
    int error = real_posix_memalign(block, alignment, size);
    heap_sample(error ? NULL : *block, size);
    return error;
}

#define ROW(name, ...) {#name, (void *)wrap_##name, (void **)&real_##name},
static const struct wrapper allocating[] = {ROW(posix_memalign) ALLOCATING(ROW, ROW)};
static const struct wrapper own_allocating[] = {OWN_ALLOCATING(ROW, ROW)};
static const struct wrapper freeing[] = {FREEING(ROW)}, own_freeing[] = {OWN_FREEING(ROW)};

/* Those that the allocator itself provides. */
static void find_wrapped(const void *allocator, const struct wrapper *wrappers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        void *function = symbol_find(wrappers[i].name);
        if (function == symbol_find_beside(allocator, wrappers[i].name))
            *wrappers[i].wrapped = function;
    }
}

static void look_for_private_heap(const char *name, const void *address, size_t size, void *found)
{
    static const char *const marks[] = {"_rjem_je_", "_mi_heap_empty", "_ZN8tcmalloc", "je_opt_",
                                        "runtime.mheap_"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        *(bool *)found |= strncmp(name, marks[i], strlen(marks[i])) == 0;
}

/* Returns whether it can be wrapped. */
static bool find_allocator(const void **own_module)
{
    const void *program = (void *)getauxval(AT_ENTRY), *allocator = symbol_find("malloc");
    /* Its own calls go through no table, so blocks that it frees would look like leaks. */
    bool is_linked_in = allocator && allocator == symbol_find_beside(program, "malloc");
    bool has_private_heap = is_linked_in || symbol_find("_cgo_topofstack");
    if (!has_private_heap &&
        !symbol_find_beside(program, "PyMem_SetAllocator")) /* its agent sees that */
        private_symbols_visit(program, look_for_private_heap, &has_private_heap);
    if (has_private_heap)
        channel_note("The memory of a program with its own allocator linked in, as Go's are, is "
                     "missing: wick sees only the malloc of a shared library.");
    if (!allocator || is_linked_in)
        return false;
    find_wrapped(allocator, allocating, COUNT_OF(allocating));
    find_wrapped(allocator, freeing, COUNT_OF(freeing));
    if (!symbol_find_beside(allocator, "__libc_start_main")) {
        *own_module = allocator; /* its calls of itself would count twice */
        find_wrapped(allocator, own_allocating, COUNT_OF(own_allocating));
        find_wrapped(allocator, own_freeing, COUNT_OF(own_freeing));
    }
    return true;
}

void allocator_hook(const void *module)
{
    static const void *own_module;
    static bool is_found;
    if (!module)
        is_found = find_allocator(&own_module);
    if (!is_found)
        return;
    /* Frees come first, so that no sampled block's is missed. */
    if (channel.tracks_frees) {
        imports_wrap(module, own_module, freeing, COUNT_OF(freeing));
        if (own_module)
            imports_wrap(module, own_module, own_freeing, COUNT_OF(own_freeing));
    }
    imports_wrap(module, own_module, allocating, COUNT_OF(allocating));
    if (own_module)
        imports_wrap(module, own_module, own_allocating, COUNT_OF(own_allocating));
}
