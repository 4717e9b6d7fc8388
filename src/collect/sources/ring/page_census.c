#include "collect/sources/ring/page_census.h"

#include "common/macros.h"
#include "util/proc.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#define PAGE_IS_PRESENT (UINT64_C(1) << 63)
#define PAGE_IS_OF_FILE (UINT64_C(1) << 61)
#define PAGE_IS_EXCLUSIVE (UINT64_C(1) << 56)
#define MAX_COUNTED_BYTES (INT64_C(64) << 30)

enum { GLIBC_ARENA_BYTES = 64 << 20, MAX_GUARD_BYTES = 1 << 20 };

enum area_kind {
    AREA_ANONYMOUS,
    AREA_SHARED_ANONYMOUS,
    AREA_OF_FILE,
    AREA_HEAP,
    AREA_STACK,
    AREA_ZGC_HEAP
};

/* One entry of /proc/PID/smaps. */
struct area {
    uint64_t start, end, inode;
    enum area_kind kind;
    bool is_accessible, is_writable, is_executable;
    int64_t resident, proportional, anonymous, private_dirty;
};

struct walk {
    bool is_fork;
    const struct mapping_table *table;
    struct page_census *census;
    int pagemap_fd;
    uint64_t executable_inode;
    uint64_t code_inode; /* of the latest area with machine code, which comes before its data */
    struct area previous;
};

static int64_t count_resident(const struct walk *walk, uint64_t start, uint64_t end)
{
    uint64_t entries[4096], page_size = getpagesize();
    uint64_t wanted = PAGE_IS_PRESENT | (walk->is_fork ? PAGE_IS_EXCLUSIVE : 0);
    int64_t bytes = 0;
    for (uint64_t page = start / page_size; page < end / page_size; page += COUNT_OF(entries)) {
        size_t size = MIN(end / page_size - page, COUNT_OF(entries)) * sizeof *entries;
        ssize_t got = pread(walk->pagemap_fd, entries, size, (off_t)(page * sizeof *entries));
        for (ssize_t i = 0; i < got / (ssize_t)sizeof *entries; i++)
            bytes += (entries[i] & (wanted | PAGE_IS_OF_FILE)) == wanted ? (int64_t)page_size : 0;
    }
    return bytes;
}

static enum memory_cause cause_of(const struct walk *walk, const struct area *area)
{
    const struct area *below = walk->previous.end == area->start ? &walk->previous : NULL;
    if (area->kind == AREA_HEAP ||
        (area->kind == AREA_ANONYMOUS && area->start % GLIBC_ARENA_BYTES == 0 &&
         area->end - area->start <= GLIBC_ARENA_BYTES))
        return CAUSE_ALLOCATOR;
    /* A writable copy of a file without code, such as a JVM's class archive, has no variables. */
    bool is_of_module =
        area->kind == AREA_OF_FILE && (!area->is_writable || area->inode == walk->code_inode);
    if (is_of_module || (below && below->inode == walk->executable_inode))
        return CAUSE_STATIC_DATA;
    bool has_guard = below && below->kind == AREA_ANONYMOUS && !below->is_accessible &&
                     below->end - below->start <= MAX_GUARD_BYTES;
    return area->kind == AREA_STACK || has_guard ? CAUSE_STACKS : CAUSE_UNKNOWN;
}

static void count_unowned_shared(struct walk *walk, const struct area *area, int64_t unowned_bytes)
{
    struct page_census *census = walk->census;
    if (area->kind == AREA_ZGC_HEAP) { /* which may be mapped three times */
        census->shared_bytes += area->proportional;
        census->by_cause[CAUSE_RUNTIME] += area->proportional;
    } else if (area->kind == AREA_SHARED_ANONYMOUS && walk->is_fork) {
        /* The parent has mapped it, but does not see the pages that only this fork has used. */
        census->shared_bytes += MIN(area->private_dirty, unowned_bytes);
    }
}

/* The kernel joins mappings that touch, so one area may hold many ranges. */
static void count_area(struct walk *walk, const struct area *area)
{
    struct page_census *census = walk->census;
    bool is_shared = area->kind == AREA_SHARED_ANONYMOUS;
    int64_t size = (int64_t)(area->end - area->start);
    int64_t all = is_shared       ? area->resident
                  : walk->is_fork ? MIN(area->anonymous, area->private_dirty)
                                  : area->anonymous;
    int64_t left = all;
    census->inherited_bytes += is_shared ? 0 : area->anonymous - all;
    for (const struct mapped_range *range = mapping_table_next(walk->table, area->start);
         left && range && range->start < area->end;
         range = mapping_table_next(walk->table, range->end)) {
        uint64_t start = MAX(range->start, area->start), end = MIN(range->end, area->end);
        int64_t bytes = (int64_t)(end - start);
        if (bytes < size && all < size && bytes < MAX_COUNTED_BYTES && !is_shared)
            bytes = count_resident(walk, start, end);
        bytes = MIN(bytes, left);
        left -= bytes;
        census->shared_bytes += is_shared ? bytes : 0;
        *(range->owner->slot ? &range->owner->counted_bytes
                             : &census->by_cause[range->owner->cause]) += bytes;
    }
    if (!is_shared)
        census->by_cause[cause_of(walk, area)] += left;
    count_unowned_shared(walk, area, left);
    walk->executable_inode = walk->previous.end ? walk->executable_inode : area->inode ?: UINT64_MAX;
    walk->code_inode = area->is_executable ? area->inode : walk->code_inode;
    walk->previous = *area;
}

/* An area that grows between two reads of smaps is listed again. Only its new part counts. */
static void cut_repeated_part(struct area *area, uint64_t counted_up_to)
{
    if (area->start >= counted_up_to)
        return;
    uint64_t start = MIN(counted_up_to, area->end);
    double share = (double)(area->end - start) / (double)(area->end - area->start);
    int64_t *sizes[] = {&area->resident, &area->proportional, &area->anonymous,
                        &area->private_dirty};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        *sizes[i] = (int64_t)((double)*sizes[i] * share);
    area->start = start;
}

static void add_area(struct walk *walk, struct area area)
{
    cut_repeated_part(&area, walk->previous.end);
    if (area.start < area.end)
        count_area(walk, &area);
}

static bool parse_heading(const char *line, struct area *area)
{
    char modes[5] = "";
    int path_at = 0;
    sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %*s %*s %" SCNu64 " %n", &area->start, &area->end,
           modes, &area->inode, &path_at);
    const char *path = line + path_at;
    area->is_accessible = modes[0] != '-';
    area->is_writable = modes[1] == 'w';
    area->is_executable = modes[2] == 'x';
    area->kind = strcmp(path, "[heap]\n") == 0                       ? AREA_HEAP
                 : strcmp(path, "[stack]\n") == 0                    ? AREA_STACK
                 : strcmp(path, "/memfd:java_heap (deleted)\n") == 0 ? AREA_ZGC_HEAP
                 : modes[3] == 's' && (strcmp(path, "/dev/zero (deleted)\n") == 0 || *path == '[')
                     ? AREA_SHARED_ANONYMOUS
                 : area->inode ? AREA_OF_FILE
                               : AREA_ANONYMOUS;
    return path_at;
}

bool page_census_read(FILE *smaps, int pagemap_fd, bool is_fork, const struct mapping_table *table,
                      struct page_census *census)
{
    *census = (struct page_census){0};
    struct walk walk = {is_fork, table, census, .pagemap_fd = pagemap_fd};
    struct area area = {0};
    char line[PATH_MAX + 128];
    while (fgets(line, sizeof line, smaps)) {
        struct area next = {0};
        if ((*line < 'A' || *line > 'Z') && parse_heading(line, &next)) {
            add_area(&walk, area);
            area = next;
        }
        proc_parse_size(line, "Rss:", &area.resident);
        proc_parse_size(line, "Pss:", &area.proportional);
        proc_parse_size(line, "Anonymous:", &area.anonymous);
        proc_parse_size(line, "Private_Dirty:", &area.private_dirty);
    }
    add_area(&walk, area);
    return area.end;
}

bool page_census_take(pid_t pid, bool is_fork, const struct mapping_table *table,
                      struct page_census *census)
{
    FILE *smaps = proc_open_stream(pid, "smaps");
    if (!smaps)
        return false;
    int pagemap_fd = proc_open(pid, "pagemap", O_RDONLY);
    bool is_taken = page_census_read(smaps, pagemap_fd, is_fork, table, census);
    fclose(smaps);
    if (pagemap_fd >= 0)
        close(pagemap_fd);
    return is_taken;
}
