#include "host/hooks/mappings.h"

#include "common/macros.h"
#include "host/hooks/shutdown.h"
#include "host/process/exports.h"
#include "host/process/symbols.h"
#include "host/signal/channel.h"
#include "host/signal/kernel.h"
#include "host/signal/sample.h"
#include "host/signal/unknown_filter.h"
#include "host/signal/unwind/modules.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_HEAP_MODULES = 16, LARGE_BYTES = 256 << 10, MAX_WHOLE_PER_PART = 32 };
#define MAX_COUNTED_BYTES (UINT64_C(16) << 30)

SIGNAL_SAFE_TLS bool thread_maps_runtime_heap;

static struct heap_module {
    _Atomic(const struct link_map *) module;
    enum memory_cause cause;
} heap_modules[MAX_HEAP_MODULES];

/* The program's recent large mappings. Their pages may be gone before the worker has looked, or
 * long before it looks again, so they are counted as they are given back. */
static struct large_mapping {
    _Atomic uintptr_t start, size;
} large_mappings[251] LARGE_VARIABLE;

static void remember_large(uintptr_t start, size_t size)
{
    struct large_mapping *entry = &large_mappings[start % COUNT_OF(large_mappings)];
    entry->size = size;
    entry->start = start;
}

static bool forget_large(uintptr_t start)
{
    return atomic_compare_exchange_strong(&large_mappings[start % COUNT_OF(large_mappings)].start,
                                          &start, 0);
}

/* Returns the large mapping that the range is a large part of, or NULL. */
static const struct large_mapping *find_large(uintptr_t start, size_t size)
{
    for (size_t i = 0; size >= LARGE_BYTES && i < COUNT_OF(large_mappings); i++) {
        uintptr_t known = large_mappings[i].start;
        if (known && start - known < large_mappings[i].size)
            return &large_mappings[i];
    }
    return NULL;
}

void mappings_leave_to(enum memory_cause cause, const void *module)
{
    struct found_object found;
    if (loader.find_object((void *)module, &found) != 0)
        return;
    for (struct heap_module *one = heap_modules; one < heap_modules + MAX_HEAP_MODULES; one++) {
        if (!one->module || one->module == found.link_map) {
            one->cause = cause;
            one->module = found.link_map;
            return;
        }
    }
}

/* Returns CAUSE_UNKNOWN for the program itself. */
static enum memory_cause cause_of(void *caller)
{
    if (thread_maps_runtime_heap)
        return CAUSE_RUNTIME;
    struct found_object found;
    if (loader.find_object(caller, &found) != 0)
        return CAUSE_UNKNOWN;
    for (int i = 0; i < MAX_HEAP_MODULES; i++)
        if (heap_modules[i].module == found.link_map)
            return heap_modules[i].cause;
    /* A JVM maps its heap before its agent can start. */
    const char *path = found.link_map->l_name;
    return path && strstr(path, "/libjvm.so") ? CAUSE_RUNTIME : CAUSE_UNKNOWN;
}

static bool enter(void)
{
    return channel.tracks_frees && !channel.guest && !shutdown_is_under_way() && channel_enter();
}

static uint64_t whole_pages(uint64_t size)
{
    return roundup(size, getpagesize());
}

static void send_mapping(struct mapping_record record)
{
    record.header.type = RECORD_MAPPING;
    channel_send(&record.header, sizeof record, NULL);
}

/* Returns the slot by which the worker knows the stack, or 0. */
static uint32_t send_stack(void)
{
    static _Atomic uint32_t count;
    struct sample_record model = {.header.flags = SAMPLE_ALLOCATION | SAMPLE_ONLY_FOR_LIVE,
                                  .time_ns = quick_monotonic_ns(),
                                  .event_count = 1,
                                  .slot = FIRST_MAPPING_SLOT + count++ % (FIRST_MAPPING_SLOT - 1)};
    return !channel.paused && !channel_is_crowded() && sample_event(&model) ? model.slot : 0;
}

/* Of files and shared memory, so far. A fork has those of its parent. */
static _Atomic uint64_t mapped_file_bytes;

/* Comes before the real call, so that the worker never takes such pages for an anonymous peak. */
static void count_dropped_files(size_t size, void *caller)
{
    if (!mapped_file_bytes || !enter())
        return;
    if (cause_of(caller) == CAUSE_UNKNOWN)
        channel.ring.control->dropped_file_bytes += MIN(size, mapped_file_bytes);
    channel_leave();
}

static void report_map(uintptr_t start, size_t size, int protection, int flags, void *caller)
{
    /* A file's pages become the process's own only where it writes to a private copy. */
    bool is_memory = flags & MAP_ANONYMOUS || (!(flags & MAP_SHARED) && protection & PROT_WRITE);
    if (!enter())
        return;
    if (!(flags & MAP_ANONYMOUS) || flags & MAP_SHARED)
        mapped_file_bytes += size;
    enum memory_cause cause = is_memory ? cause_of(caller) : CAUSE_UNKNOWN;
    uint32_t slot = is_memory && cause == CAUSE_UNKNOWN ? send_stack() : 0;
    if (slot && flags & MAP_ANONYMOUS && size >= LARGE_BYTES)
        remember_large(start, size);
    if (is_memory || flags & MAP_FIXED)
        send_mapping((struct mapping_record){
            {.flags = cause, .id = slot}, .start = start, .size = whole_pages(size)});
    channel_leave();
}

static uint64_t count_resident(uintptr_t start, uint64_t size)
{
    if (size > MAX_COUNTED_BYTES)
        return 0;
    uint8_t pages[1024];
    uint64_t page_size = getpagesize(), bytes = 0;
    unknown_filter_check_first(); /* few lists of allowed calls have mincore */
    for (uint64_t done = 0; done < size; done += sizeof pages * page_size) {
        uint64_t count = MIN((size - done) / page_size, sizeof pages);
        if (kernel_call(SYS_mincore, start + done, count * page_size, pages) < 0)
            break;
        while (count-- > 0)
            bytes += (pages[count] & 1) * page_size; /* NOLINT: the kernel has filled it in */
    }
    return bytes;
}

/* Returns how much is resident of a range that is about to lose its pages. The rest of its mapping
 * is of the same peak, and is counted too if that costs little beside the part's page faults. */
static uint64_t count_leaving(uintptr_t start, size_t size)
{
    const struct large_mapping *large = channel.open ? find_large(start, size) : NULL;
    if (!large || !enter())
        return 0;
    uint64_t resident = count_resident(start, whole_pages(size));
    struct mapping_record whole = {
        {.flags = MAPPING_ONLY_COUNTED}, .start = large->start, .size = whole_pages(large->size)};
    if (whole.size > whole_pages(size) && whole.size <= resident * MAX_WHOLE_PER_PART) {
        whole.resident_bytes = count_resident(whole.start, whole.size);
        send_mapping(whole);
    }
    channel_leave();
    return resident;
}

/* Comes after the real call, since a census during that would count the pages again. */
static void report_given_back(uintptr_t start, size_t size, uint64_t resident)
{
    if (!resident || !enter())
        return;
    send_mapping((struct mapping_record){{.flags = CAUSE_UNKNOWN},
                                         .start = start,
                                         .size = whole_pages(size),
                                         .old_start = start,
                                         .old_size = whole_pages(size),
                                         .resident_bytes = resident});
    channel_leave();
}

/* Comes before the real call, after which another thread may map the same addresses. */
static void report_unmap(uintptr_t start, size_t size)
{
    size = whole_pages(size);
    uint64_t resident = count_leaving(start, size);
    if (start % getpagesize() || !enter())
        return;
    forget_large(start);
    send_mapping((struct mapping_record){
        {.flags = CAUSE_UNKNOWN}, .start = start, .size = size, .resident_bytes = resident});
    channel_leave();
}

static void report_move(uintptr_t old_start, size_t old_size, uintptr_t start, size_t size)
{
    if (!enter())
        return;
    if (forget_large(old_start))
        remember_large(start, size);
    send_mapping((struct mapping_record){{.flags = CAUSE_UNKNOWN},
                                         .start = start,
                                         .size = whole_pages(size),
                                         .old_start = old_start,
                                         .old_size = whole_pages(old_size)});
    channel_leave();
}

static int (*real_advise)(void *, size_t, int);

static int advise(void *address, size_t size, int advice)
{
    uint64_t resident = advice == MADV_DONTNEED ? count_leaving((uintptr_t)address, size) : 0;
    if (advice != MADV_WILLNEED && advice != MADV_SEQUENTIAL && advice != MADV_HUGEPAGE)
        count_dropped_files(size, __builtin_return_address(0));
    int result = real_advise(address, size, advice);
    if (result == 0)
        report_given_back((uintptr_t)address, size, resident);
    return result;
}

static void *(*real_move_break)(intptr_t);

/* What the program takes with sbrk lies among the allocator's memory, but is not that. */
static void *move_break(intptr_t change)
{
    void *old = real_move_break(change);
    uintptr_t before = whole_pages((uintptr_t)old), after = whole_pages((uintptr_t)old + change);
    if ((intptr_t)old != -1 && after > before)
        report_map(before, after - before, PROT_WRITE, MAP_ANONYMOUS, __builtin_return_address(0));
    else if ((intptr_t)old != -1 && after < before)
        report_unmap(after, before - after);
    return old;
}

static void hook_c_library(const void *module)
{
    void *found_advise = exports_find(module, "madvise"),
         *found_break = exports_find(module, "sbrk");
    if (real_advise || !found_advise || !found_break ||
        !symbol_find_beside(module, "__libc_start_main"))
        return;
    real_advise = found_advise;
    real_move_break = found_break;
    exports_replace((struct replacement[]){{found_advise, advise}, {found_break, move_break}}, 2);
}

/* The C library has these functions, and tcmalloc has its own. */
static struct mapper {
    void *(*map)(void *, size_t, int, int, int, off_t);
    int (*unmap)(void *, size_t);
    void *(*remap)(void *, size_t, size_t, int, ...);
} mappers[2];

#define DEFINE_WRAPPERS(n)                                                                       \
    static void *map_##n(void *at, size_t size, int protection, int flags, int fd, off_t offset) \
    {                                                                                            \
        if (flags & MAP_FIXED)                                                                   \
            count_dropped_files(size, __builtin_return_address(0));                              \
        uint64_t replaced = flags & MAP_FIXED ? count_leaving((uintptr_t)at, size) : 0;          \
        void *start = mappers[n].map(at, size, protection, flags, fd, offset);                   \
        if (start == MAP_FAILED)                                                                 \
            return start;                                                                        \
        report_given_back((uintptr_t)at, size, replaced);                                        \
        report_map((uintptr_t)start, size, protection, flags, __builtin_return_address(0));      \
        return start;                                                                            \
    }                                                                                            \
    static int unmap_##n(void *start, size_t size)                                               \
    {                                                                                            \
        count_dropped_files(size, __builtin_return_address(0));                                  \
        report_unmap((uintptr_t)start, size);                                                    \
        return mappers[n].unmap(start, size);                                                    \
    }                                                                                            \
    static void *remap_##n(void *old, size_t old_size, size_t size, int flags, void *at)         \
    {                                                                                            \
        uintptr_t tail = (uintptr_t)old + whole_pages(size);                                     \
        size_t tail_size = old_size - MIN(whole_pages(size), old_size);                          \
        count_dropped_files(tail_size, __builtin_return_address(0));                             \
        uint64_t cut = count_leaving(tail, tail_size);                                           \
        uint64_t replaced = flags & MREMAP_FIXED ? count_leaving((uintptr_t)at, size) : 0;       \
        void *start = mappers[n].remap(old, old_size, size, flags, at);                          \
        if (start == MAP_FAILED)                                                                 \
            return start;                                                                        \
        report_given_back(tail, tail_size, cut);                                                 \
        report_given_back((uintptr_t)at, size, replaced);                                        \
        report_move((uintptr_t)old, old_size, (uintptr_t)start, size);                           \
        return start;                                                                            \
    }
DEFINE_WRAPPERS(0)
DEFINE_WRAPPERS(1)

void mappings_hook(const void *module)
{
    hook_c_library(module);
    struct mapper found = {exports_find(module, "mmap"), exports_find(module, "munmap"),
                           exports_find(module, "mremap")};
    int n = mappers[0].map != NULL;
    if (!found.map || !found.unmap || !found.remap || mappers[n].map)
        return;
    mappers[n] = found;
    exports_replace((struct replacement[]){{found.unmap, n ? unmap_1 : unmap_0},
                                           {found.remap, n ? remap_1 : remap_0},
                                           {found.map, n ? map_1 : map_0}},
                    3);
}
