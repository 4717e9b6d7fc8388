#include "host/hooks/allocator.h"

#include "common/macros.h"
#include "host/hooks/allocator_wrappers.h"
#include "host/hooks/arenas.h"
#include "host/hooks/mappings.h"
#include "host/process/dynamic.h"
#include "host/process/exports.h"
#include "host/process/private_symbols.h"
#include "host/process/symbols.h"
#include "host/signal/channel.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

enum { MAX_NAME_BYTES = 48, MAX_FUNCTIONS = 128 };

/* Each name ends in a space. An alias needs no entry, as tc_malloc and __libc_free have none.
 *
 * mi_heap_destroy frees a whole heap at once, so what mi_heap_malloc returns is not followed. */
static const char *const functions[ALLOCATOR_SHAPE_COUNT] = {
    [FREES_A] = "free cfree vfree free_sized free_aligned_sized __libc_free __libc_cfree "
                "dallocx sdallocx je_free je_dallocx je_sdallocx "
                "tc_free tc_free_sized tc_cfree tc_delete tc_deletearray "
                "mi_free mi_cfree mi_free_size mi_free_aligned mi_free_size_aligned "
                "_ZdlPv _ZdlPvm _ZdlPvRKSt9nothrow_t _ZdlPvSt11align_val_t _ZdlPvmSt11align_val_t "
                "_ZdlPvSt11align_val_tRKSt9nothrow_t "
                "_ZdaPv _ZdaPvm _ZdaPvRKSt9nothrow_t _ZdaPvSt11align_val_t _ZdaPvmSt11align_val_t "
                "_ZdaPvSt11align_val_tRKSt9nothrow_t ",
    [FREES_B] = "mi_heap_realloc mi_heap_reallocf mi_heap_reallocn mi_heap_rezalloc "
                "mi_heap_recalloc mi_heap_realloc_aligned mi_heap_realloc_aligned_at "
                "mi_heap_rezalloc_aligned mi_heap_rezalloc_aligned_at mi_heap_recalloc_aligned "
                "mi_heap_recalloc_aligned_at ",
    [RESIZES_A_TO_B] = "realloc reallocf __libc_realloc je_realloc tc_realloc "
                       "mi_realloc mi_reallocf mi_rezalloc mi_new_realloc mi_realloc_aligned "
                       "mi_realloc_aligned_at mi_rezalloc_aligned mi_rezalloc_aligned_at ",
    [RESIZES_A_TO_B_TIMES_C] = "reallocarray mi_reallocarray mi_reallocn mi_recalloc "
                               "mi_new_reallocn mi_aligned_recalloc mi_aligned_offset_recalloc "
                               "mi_recalloc_aligned mi_recalloc_aligned_at ",
    [RESIZES_A_TO_B_IN_ARENA] = "rallocx je_rallocx ",
    [RESIZES_A_IN_PLACE] = "xallocx je_xallocx ",
    [ALLOCATES_A] = "malloc valloc pvalloc __libc_malloc je_malloc "
                    "tc_malloc tc_malloc_skip_new_handler tc_new tc_newarray "
                    "mi_malloc mi_zalloc mi_malloc_small mi_zalloc_small mi_valloc mi_pvalloc "
                    "mi_malloc_aligned mi_malloc_aligned_at mi_zalloc_aligned mi_zalloc_aligned_at "
                    "mi_new mi_new_nothrow mi_new_aligned mi_new_aligned_nothrow "
                    "_Znwm _ZnwmRKSt9nothrow_t _ZnwmSt11align_val_t "
                    "_ZnwmSt11align_val_tRKSt9nothrow_t "
                    "_Znam _ZnamRKSt9nothrow_t _ZnamSt11align_val_t "
                    "_ZnamSt11align_val_tRKSt9nothrow_t ",
    [ALLOCATES_A_UNAIDED] = "",
    [ALLOCATES_A_IN_ARENA] = "mallocx je_mallocx ",
    [ALLOCATES_B] = "aligned_alloc memalign __libc_memalign je_aligned_alloc tc_memalign "
                    "mi_aligned_alloc mi_memalign ",
    [ALLOCATES_A_TIMES_B] = "calloc __libc_calloc je_calloc tc_calloc mi_calloc mi_mallocn "
                            "mi_new_n mi_calloc_aligned mi_calloc_aligned_at ",
    [ALLOCATES_C_INTO_A] = "posix_memalign je_posix_memalign tc_posix_memalign mi_posix_memalign ",
    [ALLOCATES_TEXT] = "strdup strndup mi_strdup mi_strndup ",
};

static bool exports_any(const void *module, const char *const *names)
{
    while (*names && !symbol_find_beside(module, *names))
        names++;
    return *names;
}
#define EXPORTS_ANY(module, ...) exports_any(module, (const char *const[]){__VA_ARGS__, NULL})

struct batch {
    struct replacement items[MAX_FUNCTIONS];
    size_t count;
};

static bool add_function(struct batch *batch, enum allocator_shape shape, void *function)
{
    for (size_t i = 0; i < batch->count; i++)
        if (batch->items[i].function == function)
            return true;
    void *wrapper = batch->count < MAX_FUNCTIONS ? allocator_wrapper_for(shape, function) : NULL;
    if (wrapper)
        batch->items[batch->count++] = (struct replacement){function, wrapper};
    return wrapper;
}

static bool wrap_shapes(const void *module, enum allocator_shape first, enum allocator_shape end)
{
    struct batch batch = {.count = 0};
    /* A library in front of these may pass a call on, and so may mimalloc, to its own exports. */
    bool has_own_malloc = EXPORTS_ANY(module, "__libc_start_main", "mallctl", "tc_malloc");
    for (enum allocator_shape shape = first; shape < end; shape++) {
        for (const char *at = functions[shape]; *at; at = strchr(at, ' ') + 1) {
            char name[MAX_NAME_BYTES] = "";
            memcpy(name, at, strcspn(at, " "));
            void *function = exports_find(module, name);
            bool is_unaided = has_own_malloc && strcmp(name, "malloc") == 0;
            if (function &&
                !add_function(&batch, is_unaided ? ALLOCATES_A_UNAIDED : shape, function))
                return false;
        }
    }
    return exports_replace(batch.items, batch.count);
}

static void note_unseen(const char *path, const char *reason)
{
    char note[256];
    snprintf(note, sizeof note, "What the allocator in %.80s hands out is missing: %s.",
             basename(path), reason);
    channel_note(note);
}

/* glibc's library for debugging passes calls on to the wrapped ones, unless it checks them. */
static bool is_checking_malloc(const char *path)
{
    return strstr(path, "libc_malloc_debug.so") &&
           (getenv("MALLOC_CHECK_") || strstr(getenv("GLIBC_TUNABLES") ?: "", "malloc.check"));
}

struct search {
    const void *only;
    bool is_for_frees, has_failed;
};

static int wrap_module(struct dl_phdr_info *info, size_t size, void *data)
{
    struct search *search = data;
    const Elf64_Phdr *first = find_segment(info, PT_LOAD, NULL);
    const void *module = first ? (void *)(info->dlpi_addr + first->p_vaddr) : NULL;
    if (search->is_for_frees && is_checking_malloc(info->dlpi_name))
        note_unseen(info->dlpi_name, "a wrapper would change its checks and traces");
    /* The executable calls its own functions directly, so what it frees would look like a leak. */
    if (!module || !find_segment(info, PT_LOAD, search->only) ||
        find_segment(info, PT_LOAD, (void *)getauxval(AT_ENTRY)) ||
        !EXPORTS_ANY(module, "malloc", "free", "calloc", "realloc", "mi_malloc", "je_malloc"))
        return 0;
    if (symbol_find_beside(module, "__sanitizer_get_heap_size")) {
        note_unseen(info->dlpi_name, "a wrapper would change the sanitizer's reports");
        return 0;
    }
    bool is_wrapped =
        search->is_for_frees
            ? wrap_shapes(module, channel.tracks_frees ? 0 : RESIZES_A_TO_B, FIRST_ALLOCATING_SHAPE)
            : wrap_shapes(module, FIRST_ALLOCATING_SHAPE, ALLOCATOR_SHAPE_COUNT);
    if (!is_wrapped)
        note_unseen(info->dlpi_name, "wick could not wrap its functions");
    if (is_wrapped && channel.tracks_frees && search->is_for_frees) {
        mappings_leave_to(CAUSE_ALLOCATOR, module);
        mappings_hook(module);
        arenas_hook(module);
    }
    search->has_failed |= !is_wrapped;
    return 0;
}

static void look_for_private_heap(const char *name, const void *address, size_t size, void *found)
{
    static const char *const marks[] = {"_rjem_je_", "_mi_heap_empty", "_ZN8tcmalloc", "je_opt_"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        *(bool *)found |= strncmp(name, marks[i], strlen(marks[i])) == 0;
}

static void note_private_heap(void)
{
    const void *program = (void *)getauxval(AT_ENTRY);
    bool has_private_heap = symbol_find_beside(program, "malloc");
    if (!has_private_heap && !symbol_find_beside(program, "PyMem_SetAllocator")) /* see its agent */
        private_symbols_visit(program, look_for_private_heap, &has_private_heap);
    if (symbol_find("_cgo_topofstack"))
        channel_note("Go's objects are missing. " ADVICE_ON_GO_HEAPS);
    if (has_private_heap)
        channel_note("This program has its own allocator linked in, whose blocks wick cannot see. "
                     "The live heap has its mappings instead, under the calls that made it grow, "
                     "with what has been freed in them.");
}

void allocator_hook(const void *module)
{
    if (!module)
        note_private_heap();
    /* Frees come first, so that no sampled block's is missed. */
    struct search search = {module, .is_for_frees = true};
    dl_iterate_phdr(wrap_module, &search);
    if (!search.has_failed)
        dl_iterate_phdr(wrap_module, &(struct search){.only = module});
}
