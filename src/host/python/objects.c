#include "host/python/objects.h"

#include "host/hooks/heap.h"
#include "host/hooks/mappings.h"
#include "host/hooks/shutdown.h"
#include "host/process/dynamic.h"
#include "host/process/exports.h"
#include "host/process/imports.h"
#include "host/process/symbols.h"
#include "host/signal/runtime.h"

#include <stdlib.h>
#include <string.h>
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

/* PyObjectArenaAllocator */
struct arena_allocator {
    void *context;
    void *(*allocate)(void *, size_t);
    void (*release)(void *, void *, size_t);
};

static void (*get_allocator)(int, struct allocator *), (*set_allocator)(int, struct allocator *);
static struct allocator wrapped[DOMAIN_OBJ + 1];
static struct arena_allocator wrapped_arenas;

/* A large block comes from malloc, which has then counted it. */
static void *count_once(void *block, size_t size, uint64_t mark)
{
    return heap_passes_once(size, mark) ? block : heap_sample_object(block, size);
}

#define DEFINE_WRAPPERS(domain)                                                                    \
    static void *allocate_##domain(void *context, size_t size)                                     \
    {                                                                                              \
        uint64_t mark = heap_mark();                                                               \
        return count_once(wrapped[domain].allocate(context, size), size, mark);                    \
    }                                                                                              \
    static void *allocate_cleared_##domain(void *context, size_t count, size_t size)               \
    {                                                                                              \
        uint64_t mark = heap_mark();                                                               \
        void *block = wrapped[domain].allocate_cleared(context, count, size);                      \
        return count_once(block, count * size, mark);                                              \
    }                                                                                              \
    static void *reallocate_##domain(void *context, void *block, size_t size)                      \
    {                                                                                              \
        struct heap_resize resize = heap_begin_resize(block);                                      \
        void *moved = wrapped[domain].reallocate(context, block, size);                            \
        count_once(moved, size, resize.mark);                                                      \
        heap_end_resize(resize, moved, size);                                                      \
        return moved;                                                                              \
    }                                                                                              \
    __attribute__((noinline)) static void forget_##domain(void *context, void *block)              \
    {                                                                                              \
        live_blocks_forget(block);                                                                 \
        wrapped[domain].release(context, block);                                                   \
    }                                                                                              \
    static void release_##domain(void *context, void *block)                                       \
    {                                                                                              \
        (live_blocks_may_hold(block) ? forget_##domain : wrapped[domain].release)(context, block); \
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

static void wrap_allocators(void)
{
    get_allocator(DOMAIN_MEM, &wrapped[DOMAIN_MEM]);
    get_allocator(DOMAIN_OBJ, &wrapped[DOMAIN_OBJ]);
    set_allocator(DOMAIN_MEM, &WRAPPER(DOMAIN_MEM));
    set_allocator(DOMAIN_OBJ, &WRAPPER(DOMAIN_OBJ));
}

/* As it starts, Python sets the allocators that -X dev or PYTHONMALLOC ask for, and would drop our
 * wrappers. Its first arena comes after that, and before any code of the program's. */
static void *allocate_arena(void *context, size_t size)
{
    if (!wrapped[DOMAIN_MEM].allocate)
        wrap_allocators();
    thread_maps_runtime_heap = true;
    void *arena = wrapped_arenas.allocate(context, size);
    thread_maps_runtime_heap = false;
    return arena;
}

/* sys._debugmallocstats leaves out Python's own allocator unless that is the outermost one. */
static void *(*real_print_statistics)(void *module, void *unused);

static void *print_statistics(void *module, void *unused)
{
    struct allocator outermost;
    get_allocator(DOMAIN_OBJ, &outermost);
    if (outermost.allocate == allocate_DOMAIN_OBJ)
        set_allocator(DOMAIN_OBJ, &wrapped[DOMAIN_OBJ]);
    void *result = real_print_statistics(module, unused);
    set_allocator(DOMAIN_OBJ, &outermost);
    return result;
}

/* Searches the data for its PyMethodDef, since no call of Python's is safe at this point. */
static int wrap_statistics(struct dl_phdr_info *module, size_t size, void *unused)
{
    enum { NAME, FUNCTION, FLAGS, WORDS, TAKES_NO_ARGUMENTS = 4 };
    if (!find_segment(module, PT_LOAD, (void *)get_allocator))
        return 0;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const Elf64_Phdr *data = &module->dlpi_phdr[i];
        if (data->p_type != PT_LOAD || !(data->p_flags & PF_W))
            continue;
        void **start = (void **)roundup(module->dlpi_addr + data->p_vaddr, sizeof(void *));
        for (void **row = start; row + WORDS < start + data->p_filesz / sizeof *row; row++) {
            if ((uintptr_t)row[FLAGS] == TAKES_NO_ARGUMENTS && row[NAME] &&
                find_segment(module, PT_LOAD, row[NAME]) &&
                strcmp(row[NAME], "_debugmallocstats") == 0) {
                real_print_statistics = row[FUNCTION];
                imports_write_slot(module, &row[FUNCTION], print_statistics);
                return 1;
            }
        }
    }
    return 1;
}

static int (*is_finalizing)(void), (*real_finalize)(void), (*real_finalize_checked)(void);
/* Python goes on saying that it is finalizing after it has done so. */
static _Atomic bool is_in_finalize;

static bool is_shutting_down(void)
{
    return is_in_finalize && is_finalizing();
}

static int finalize_with(int (*real)(void))
{
    bool is_outermost = !atomic_exchange(&is_in_finalize, true);
    int result = real();
    if (is_outermost) {
        is_in_finalize = false;
        shutdown_end();
    }
    return result;
}

static int finalize(void)
{
    return finalize_with(real_finalize);
}

static int finalize_checked(void)
{
    return finalize_with(real_finalize_checked);
}

static void watch_shutdown(void)
{
    is_finalizing = symbol_find("Py_IsFinalizing") ?: symbol_find("_Py_IsFinalizing");
    real_finalize = symbol_find("Py_Finalize");
    real_finalize_checked = symbol_find("Py_FinalizeEx");
    if (!is_finalizing || !real_finalize || !real_finalize_checked)
        return;
    runtime_is_shutting_down = is_shutting_down;
    /* An executable that is Python, or has it linked in, finalizes by a call that is not seen. */
    is_in_finalize = symbol_is_imported_by_executable("Py_BytesMain") ||
                     symbol_find_beside((void *)getauxval(AT_ENTRY), "Py_FinalizeEx");
    if (!is_in_finalize)
        exports_replace((struct replacement[]){{real_finalize, finalize},
                                               {real_finalize_checked, finalize_checked}},
                        2);
}

/* A Python without the GIL always does, and has no arenas then. */
static bool uses_own_mimalloc(void)
{
    const char *chosen = getenv("PYTHONMALLOC");
    return symbol_find("_Py_MergeZeroLocalRefcount") || (chosen && strstr(chosen, "mimalloc"));
}

void python_hook_objects(void)
{
    void (*get_arenas)(struct arena_allocator *) = symbol_find("PyObject_GetArenaAllocator");
    void (*set_arenas)(struct arena_allocator *) = symbol_find("PyObject_SetArenaAllocator");
    int (*is_initialized)(void) = symbol_find("Py_IsInitialized");
    get_allocator = symbol_find("PyMem_GetAllocator");
    set_allocator = symbol_find("PyMem_SetAllocator");
    if (!channel.samples_heap || wrapped_arenas.allocate || !get_allocator || !set_allocator ||
        !get_arenas || !set_arenas || !is_initialized)
        return;
    if (uses_own_mimalloc())
        mappings_leave_to(CAUSE_RUNTIME, (void *)get_allocator);
    if (is_initialized())
        wrap_allocators();
    get_arenas(&wrapped_arenas);
    set_arenas(
        &(struct arena_allocator){wrapped_arenas.context, allocate_arena, wrapped_arenas.release});
    dl_iterate_phdr(wrap_statistics, NULL);
    watch_shutdown();
}
