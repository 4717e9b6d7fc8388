#include "collect/sources/ring/host_memory.h"

#include "common/macros.h"
#include "util/clock.h"
#include "util/proc.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BUSY_EVERY_NS (10 * NS_PER_MS)
#define QUIET_EVERY_NS (100 * NS_PER_MS)

/* A census takes at most one part in so many of the time, and less while the process's
 * mappings stay the same and its size is steady. */
enum { COST_RATIO = 200, STEADY_COST_RATIO = 2000 };

static void pass_on(struct host *host, const struct record *record)
{
    aggregator_add_record(host->hosts->sources->aggregator, host->image, record);
}

static void report_mapping(void *host, uint32_t slot, int64_t resident_bytes)
{
    struct block_size_record record = {{sizeof record, RECORD_BLOCK_SIZE, .id = slot},
                                       resident_bytes};
    pass_on(host, &record.header);
}

struct status {
    int64_t resident, anonymous, high_water;
    pid_t parent_pid;
};

/* All zero for a process that is ending. */
static struct status read_status(pid_t pid)
{
    struct status status = {0};
    char line[256];
    FILE *file = proc_open_stream(pid, "status");
    while (file && !status.anonymous && fgets(line, sizeof line, file)) {
        if (strncmp(line, "PPid:", strlen("PPid:")) == 0)
            status.parent_pid = (pid_t)strtol(line + strlen("PPid:"), NULL, 10);
        proc_parse_size(line, "VmHWM:", &status.high_water);
        proc_parse_size(line, "VmRSS:", &status.resident);
        proc_parse_size(line, "RssAnon:", &status.anonymous);
    }
    if (file)
        fclose(file);
    return status;
}

/* Returns false if the process has ended meanwhile, which leaves the census without its pages. */
static bool take_census(struct host *host, pid_t pid, struct status *status)
{
    struct host_memory *memory = &host->memory;
    struct page_census census;
    int64_t cpu_before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    errno = 0;
    bool is_taken =
        page_census_take(pid, host->hello.flags & HELLO_FORKED, &memory->mappings, &census);
    /* After an exec, it is the next program that may not be read. */
    bool is_denied = errno == EACCES && !host->reader.ring.control->left_at_ns;
    memory->census_cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
    memory->census_at_ns = clock_ns(CLOCK_MONOTONIC);
    *status = read_status(pid);
    if (!status->anonymous)
        return memory->is_watched = false;
    if (is_taken) {
        mapping_table_report_counts(&memory->mappings);
        memory->census = census;
    } else if ((is_denied || !memory->census_resident) && proc_task_status(pid, pid).is_live) {
        memset(memory->census.by_cause, 0, sizeof memory->census.by_cause);
        aggregator_add_note(host->hosts->sources->aggregator,
                            "A process's own mappings are [untracked], with no causes: only root "
                            "may read those of one that is not dumpable.");
    }
    memory->census_resident = status->resident;
    memory->census_highest = MAX(memory->census_highest, status->anonymous);
    memory->has_changed = false;
    return true;
}

static bool is_census_due(const struct host_memory *memory, struct status status, int64_t now_ns)
{
    enum { STEADY_BYTES = 2 << 20, STEADY_DIVISOR = 32, GROWTH_BYTES = 16 << 20 };
    /* A peak may be over before the next census is due. Each of these early ones is of a quarter
     * more than any before, so together they cost about five times the last. */
    if (status.anonymous > memory->census_highest + MAX(memory->census_highest / 4, GROWTH_BYTES))
        return true;
    int64_t resident = status.resident;
    bool is_steady = !memory->has_changed && llabs(resident - memory->census_resident) <
                                                 STEADY_BYTES + resident / STEADY_DIVISOR;
    return now_ns - memory->census_at_ns >=
           memory->census_cost_ns * (is_steady ? STEADY_COST_RATIO : COST_RATIO);
}

/* The kernel counts the faults that bring a huge page only for the whole machine. */
static int64_t read_huge_faults(void)
{
    static const char name[] = "thp_fault_alloc ";
    char line[128];
    int64_t count = 0;
    FILE *file = fopen("/proc/vmstat", "re");
    while (file && fgets(line, sizeof line, file))
        if (strncmp(line, name, strlen(name)) == 0)
            count = strtoll(line + strlen(name), NULL, 10);
    if (file)
        fclose(file);
    return count;
}

/* The kernel's high-water mark has files, shared memory and a fork's inherited pages in it too.
 * This returns the part of a spike that is too much for what the process has given up of those, and
 * that page faults can have made anonymous: a fault brings one such page, and many of a file that
 * was mapped unseen. */
static int64_t anonymous_part(struct host *host, int64_t own_bytes, int64_t spike_bytes)
{
    struct host_memory *memory = &host->memory;
    int64_t page_bytes = getpagesize(), huge_bytes = page_bytes / 8 * page_bytes;
    uint64_t files = host->reader.ring.control->dropped_file_bytes - memory->dropped_file_bytes;
    spike_bytes -= MAX(memory->forked_bytes - memory->census.inherited_bytes, 0);
    if (spike_bytes <= 0 || (uint64_t)spike_bytes <= files)
        return 0;
    spike_bytes -= (int64_t)files;
    int64_t faults = proc_minor_faults(host->peer.pid) - memory->faults;
    int64_t possible = memory->own_bytes + faults * page_bytes - own_bytes;
    if (spike_bytes > possible + huge_bytes) {
        int64_t before = memory->huge_faults;
        memory->huge_faults = read_huge_faults();
        possible += MIN(memory->huge_faults - before, faults) * huge_bytes;
    }
    return MAX(MIN(spike_bytes, possible), 0);
}

static void measure(struct host *host, int64_t now_ns, bool must_be_exact)
{
    struct host_memory *memory = &host->memory;
    pid_t pid = host->peer.pid;
    int64_t faults = proc_minor_faults(pid);
    uint64_t dropped_file_bytes = host->reader.ring.control->dropped_file_bytes;
    struct status status = read_status(pid);
    if (!status.anonymous)
        status = read_status(pid = proc_live_thread(pid));
    bool is_stale = memory->has_changed || status.resident != memory->census_resident;
    bool wants_census = is_stale && (must_be_exact || is_census_due(memory, status, now_ns));
    if (!status.anonymous || (wants_census && !take_census(host, pid, &status)))
        return;
    /* After an exec these are the next program's figures. */
    if (host->reader.ring.control->left_at_ns && !must_be_exact)
        return;

    struct resident_record record = {{.size = sizeof record, .type = RECORD_RESIDENT},
                                     .time_ns = now_ns,
                                     .high_water = status.high_water};
    int64_t own_bytes = MAX(status.anonymous - memory->census.inherited_bytes, 0);
    record.bytes = own_bytes + memory->census.shared_bytes;
    const struct process *parent = tree_find(host->hosts->sources->tree, status.parent_pid);
    if (!parent || parent->has_ended)
        record.handed_down_bytes = MAX(memory->forked_bytes - memory->census.inherited_bytes, 0);
    bool has_new_high = status.high_water > memory->high_water &&
                        (memory->high_water || !(host->hello.flags & HELLO_MIDWAY));
    record.most_spike_bytes = has_new_high ? MAX(status.high_water - status.resident, 0) : 0;
    record.least_spike_bytes = anonymous_part(host, own_bytes, record.most_spike_bytes);
    memory->own_bytes = own_bytes;
    memory->faults = faults;
    memcpy(record.by_cause, memory->census.by_cause, sizeof record.by_cause);
    /* Blocks from before the recording are in the allocator's memory too, and are not free. */
    if (host->hello.flags & (HELLO_MIDWAY | HELLO_PAUSED))
        record.by_cause[CAUSE_ALLOCATOR] = 0;
    /* The blocks that explain a new high may still be in the ring, and then the next reading gets
     * the high again. */
    const struct ring_control *control = host->reader.ring.control;
    if (!has_new_high || memory->has_high_pending || control->head == control->tail)
        memory->high_water = status.high_water;
    memory->has_high_pending = memory->high_water != status.high_water;
    if (!memory->has_high_pending)
        memory->dropped_file_bytes = dropped_file_bytes;
    pass_on(host, &record.header);
}

void host_memory_apply(struct host *host, const struct record *record)
{
    struct host_memory *memory = &host->memory;
    memory->mappings.report = report_mapping;
    memory->mappings.data = host;
    if (record->type == RECORD_MAPPING) {
        mapping_table_apply(&memory->mappings, (const void *)record);
        memory->has_changed = true;
        return;
    }
    memory->is_watched = record->flags & MEASURE_FROM_NOW_ON;
    if (memory->is_watched)
        memory->huge_faults = read_huge_faults();
    /* Most forks are about to exec, and a census of one takes as long as of its parent. */
    if (host->hello.flags & HELLO_FORKED) {
        memory->due_ns = host->joined_ns + QUIET_EVERY_NS;
        memory->forked_bytes = memory->forked_bytes ?: read_status(host->peer.pid).anonymous;
    }
    if (record->flags & MEASURE_NOW) {
        measure(host, clock_ns(CLOCK_MONOTONIC), true);
        host->reader.ring.control->measured = record->id;
        syscall(SYS_futex, &host->reader.ring.control->measured, FUTEX_WAKE, INT_MAX);
    }
    if (record->flags & MEASURE_EXIT)
        pass_on(host, record);
}

void host_memory_look(struct host *host, int64_t now_ns, bool had_records)
{
    enum { READINGS_PER_AGE = 100 }; /* between two, the kernel's high-water mark keeps a peak */
    struct host_memory *memory = &host->memory;
    int64_t due_ns = memory->due_ns + (had_records ? 0 : QUIET_EVERY_NS - BUSY_EVERY_NS);
    if (!memory->is_watched || now_ns < due_ns || host->reader.ring.control->left_at_ns)
        return;
    int64_t every_ns = (now_ns - host->joined_ns) / READINGS_PER_AGE;
    memory->due_ns = now_ns + MIN(MAX(every_ns, BUSY_EVERY_NS), QUIET_EVERY_NS);
    measure(host, now_ns, false);
}
