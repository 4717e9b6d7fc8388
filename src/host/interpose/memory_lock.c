/* mlockall, which fails if the whole address space is larger than `ulimit -l`. wick's own memory
 * must count neither then, nor against what the host maps afterwards. */
#include "host/process/next.h"
#include "host/sampling/thread_records.h"
#include "host/signal/channel.h"
#include "host/signal/kernel.h"
#include "wire/line_starts.h"

#include <errno.h>
#include <sys/resource.h>

/* The linker defines these at the library's two ends. */
extern char __ehdr_start[] __attribute__((visibility("hidden")));
extern char _end[] __attribute__((visibility("hidden")));

typedef void range_visitor(struct memory_range range, void *data);

static void visit_pages(struct memory_range range, range_visitor *visit, void *data)
{
    uintptr_t page = getpagesize();
    if (range.start < range.end)
        visit((struct memory_range){range.start & -page, (range.end + page - 1) & -page}, data);
}

static void visit_own_ranges(range_visitor *visit, void *data)
{
    uintptr_t ring = (uintptr_t)channel.ring.control;
    size_t ring_size = ring ? ring_bytes(channel.ring.cell_count) : 0;
    visit_pages((struct memory_range){(uintptr_t)__ehdr_start, (uintptr_t)_end}, visit, data);
    visit_pages((struct memory_range){ring, ring + ring_size}, visit, data);
    for (int i = 0; i < MAX_OWN_TABLES; i++)
        visit_pages(own_tables[i], visit, data);
    struct thread *thread;
    EACH_THREAD (thread)
        visit_pages(thread_record_range(thread), visit, data);
}

struct mapping_visit {
    range_visitor *visit;
    void *data;
};

static void parse_mapping(const char *line, void *data)
{
    const struct mapping_visit *mappings = data;
    char *dash;
    uintptr_t start = strtoul(line, &dash, 16);
    if ((intptr_t)start >= 0) /* the vsyscall page is the kernel's */
        mappings->visit((struct memory_range){start, strtoul(dash + 1, NULL, 16)}, mappings->data);
}

static bool visit_mappings(range_visitor *visit, void *data)
{
    return visit_line_starts("/proc/thread-self/maps", kernel_call6, parse_mapping,
                             &(struct mapping_visit){visit, data});
}

static void add_size(struct memory_range range, void *sum)
{
    *(uint64_t *)sum += range.end - range.start;
}

static void unlock(struct memory_range range, void *unused)
{
    kernel_call(SYS_munlock, range.start, range.end - range.start);
}

struct search {
    uintptr_t from;
    struct memory_range lowest; /* of the ranges that end after that */
};

static void keep_lowest(struct memory_range range, void *data)
{
    struct search *search = data;
    if (range.end > search->from && range.start < search->lowest.start)
        search->lowest = range;
}

/* The kernel may have merged a mapping of the host's with one of ours. Like mlockall, this ignores
 * pages that cannot be filled in. */
static void lock_part_of_host(struct memory_range mapping, void *is_on_fault)
{
    while (mapping.start < mapping.end) {
        struct search own = {mapping.start, {mapping.end, mapping.end}};
        visit_own_ranges(keep_lowest, &own);
        if (own.lowest.start > mapping.start)
            kernel_call(*(bool *)is_on_fault ? SYS_mlock2 : SYS_mlock, mapping.start,
                        own.lowest.start - mapping.start, MLOCK_ONFAULT);
        mapping.start = own.lowest.end;
    }
}

/* Does the work of mlockall mapping by mapping, if the host alone is within the limit. */
static bool lock_host_alone(int flags, uint64_t limit)
{
    uint64_t all = 0, own = 0;
    visit_own_ranges(add_size, &own);
    if (!visit_mappings(add_size, &all) || all > limit + own)
        return false;
    /* Either call replaces the rule for future mappings, as mlockall would have. */
    if (flags & MCL_FUTURE)
        NEXT(mlockall)(flags & ~MCL_CURRENT);
    else
        kernel_call(SYS_munlockall);
    return visit_mappings(lock_part_of_host, &(bool){flags & MCL_ONFAULT});
}

int mlockall(int flags)
{
    int saved_errno = errno, result = NEXT(mlockall)(flags);
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    kernel_call(SYS_prlimit64, 0, RLIMIT_MEMLOCK, 0, &limit);
    if (!(flags & MCL_CURRENT) || limit.rlim_cur == RLIM_INFINITY)
        return result;
    if (result == 0) {
        visit_own_ranges(unlock, NULL);
    } else if (errno == ENOMEM && lock_host_alone(flags, limit.rlim_cur)) {
        errno = saved_errno;
        return 0;
    }
    return result;
}
