#include "collect/sources/ring/hosts.h"
#include "collect/sources/earlier_waits.h"

#include "collect/loaded_copy.h"
#include "collect/sources/discovery.h"
#include "collect/sources/loops.h"
#include "collect/sources/ring/host_memory.h"
#include "collect/sources/ring/host_threads.h"
#include "collect/sources/ring/record_check.h"
#include "collect/sources/sleepers.h"
#include "util/clock.h"

#include <sys/mman.h>
#include <unistd.h>

#define NOTABLY_HELD_DOWN_NS (100 * NS_PER_MS)
#define GUEST_PATIENCE_NS (200 * NS_PER_MS)

/* More CPU time than the machine can have had is garbage, and could overflow a sum. */
static int64_t plausible(int64_t cpu_ns)
{
    static long cpus;
    if (!cpus)
        cpus = MAX(sysconf(_SC_NPROCESSORS_CONF), 1);
    return cpu_ns > 0 && cpu_ns / cpus < clock_ns(CLOCK_BOOTTIME) ? cpu_ns : 0;
}

static bool records_waits(const struct event_list *events)
{
    for (int i = 0; i < events->count; i++)
        if (event_records(events->chosen[i], VALUE_DELAY))
            return true;
    return false;
}

static void add_host(struct hosts *hosts, const struct arrival *arrival,
                     const struct process *owner)
{
    const struct hello *hello = &arrival->hello;
    struct aggregator *aggregator = hosts->sources->aggregator;
    struct image_source source = {
        .pid = arrival->peer.pid,
        .own_pid = (pid_t)hello->pid,
        .account = process_account(owner),
        .user = arrival->peer,
        .root_fd = arrival->root_fd,
        .start_unix_ns = hello->flags & HELLO_MIDWAY ? 0 : clock_ns(CLOCK_REALTIME) - NS_PER_S,
    };
    const struct host *parent =
        hello->flags & HELLO_FORKED && owner->parent ? owner->parent->handles->host : NULL;
    if (parent) {
        source.origin_own_pid = parent->origin_own_pid;
        source.origin_start_unix_ns = parent->origin_start_unix_ns;
    }
    memcpy(source.program, hello->program, sizeof source.program);
    struct host *host = owner->handles->host = xmalloc(sizeof *host);
    *host = (struct host){
        .hosts = hosts,
        .owner = owner,
        .hello = *hello,
        .origin_own_pid = parent ? parent->origin_own_pid : source.own_pid,
        .origin_start_unix_ns = parent ? parent->origin_start_unix_ns : source.start_unix_ns,
        .peer = arrival->peer,
        .reader = {.ring = arrival->ring},
        .image = aggregator_add_image(aggregator, &source, arrival->ring),
        .root_fd = arrival->root_fd,
        .executable_fd = arrival->executable_fd,
        .joined_ns = clock_ns(CLOCK_MONOTONIC),
        .number = hosts->admitted++,
    };
    if (hello->flags & HELLO_MIDWAY && records_waits(&hosts->sources->sampling->events))
        host->earlier_waits = earlier_waits_new(hosts->sources, arrival->peer.pid, source.program);
    if (options_stall_above_ns(hosts->sources->sampling))
        host->loops = loops_new(host);
    vector_push(&hosts->list, host);
}

void hosts_admit(struct hosts *hosts, const struct arrival *arrival)
{
    const struct hello *hello = &arrival->hello;
    const struct process *process =
        tree_find_for_hello(hosts->sources->tree, arrival->peer.pid, hello->flags);
    if (process) /* the ring of its program before has what led up to this hello */
        host_release(process, clock_ns(CLOCK_MONOTONIC));
    else if ((hello->flags & (HELLO_HAS_CHILDREN | HELLO_MIDWAY)) == HELLO_HAS_CHILDREN)
        aggregator_add_note(hosts->sources->aggregator,
                            "The first process had children before the recording, and the kernel "
                            "gives one sum for all children. So the total lacks exits, and brief "
                            "programs without libwick.so. wick record counts them.");
    process =
        REPORT(hosts->sources, ON_HELLO, NULL, .pid = arrival->peer.pid, .text = hello->program,
               .hello = {(pid_t)hello->pid, (pid_t)hello->parent_pid, hello->flags,
                         plausible(hello->process_cpu_ns), plausible(hello->children_cpu_ns)});
    add_host(hosts, arrival, process);
}

static struct module_file *use_file(struct host *host, const struct module_record *record)
{
    struct module_owner owner = {&host->peer, host->root_fd, host->executable_fd};
    struct file_pool *pool = host->hosts->sources->files;
    bool is_own_user = host->peer.uid == geteuid();
    /* Each process of a build maps the same few libraries. */
    struct module_file *file =
        is_own_user && host->root_fd < 0
            ? file_pool_use_again(pool, &host->files, record->path, record->fingerprint)
            : NULL;
    if (file)
        return file;
    int fd = module_file_open(&owner, record);
    if (fd < 0 && !(record->header.flags & MODULE_VDSO)) {
        /* A host offers a plugin's file before it writes this record, but by another way. */
        if (host->hosts->listener)
            listener_hear(host->hosts->listener, clock_ns(CLOCK_MONOTONIC));
        if (is_own_user && !file_pool_holds(pool, record->fingerprint))
            fd = loaded_copy_open(host->peer.pid, record->start);
    }
    return file_pool_use(pool, &host->files, fd, record->fingerprint);
}

static void add_module(struct host *host, const struct module_record *record)
{
    struct module_file *file = use_file(host, record);
    if (file)
        aggregator_add_module(host->hosts->sources->aggregator, host->image, record, file);
    host->module_count++;
    if (record->header.flags & MODULE_EXECUTABLE && host->executable_fd >= 0) {
        close(host->executable_fd);
        host->executable_fd = -1;
    }
}

static void read_clocks(const struct host *host, int64_t now_ns)
{
    const struct ring_control *control = host->reader.ring.control;
    int64_t pause_clock = control->pause_clock;
    if (host->owner)
        REPORT(host->hosts->sources, ON_RING_CLOCKS, host->owner, .time_ns = now_ns,
               .ring = {.left_at_ns = plausible(control->left_at_ns),
                        .children_ns = plausible(control->children_cpu_ns),
                        .lost_ns = plausible(control->lost_ns),
                        .own_cpu_ns = plausible(control->own_cpu_ns),
                        .pause_clock =
                            pause_clock >= 0 ? plausible(pause_clock) : ~plausible(~pause_clock)});
}

static const struct process *find_writer(const struct host *host, uint32_t own_pid)
{
    if (own_pid == host->hello.pid || !host->guests)
        return own_pid == host->hello.pid ? host->owner : NULL;
    vector_each (process, &host->hosts->sources->tree->rows)
        if ((*process)->handles->host == host && (*process)->own_pid == (pid_t)own_pid)
            return *process;
    return NULL;
}

/* The exec is by the host, one of its guests, or a child that borrows their memory. */
static void report_exec(struct host *host, const struct text_record *record)
{
    struct sources *sources = host->hosts->sources;
    uint16_t flags = record->header.flags;
    bool may_be_sandboxed = flags & EXEC_BY_GUEST || (pid_t)host->hello.pid != host->peer.pid;
    REPORT(sources, ON_LAUNCH, host->owner, .pid = (pid_t)record->header.id, .text = record->text,
           .launch = {flags & EXEC_FAILED, flags & EXEC_IN_PAUSE, may_be_sandboxed});

    const struct process *process = find_writer(host, record->header.id);
    if (!process)
        return;
    read_clocks(host, clock_ns(CLOCK_MONOTONIC));
    if (flags & EXEC_FAILED) {
        host->has_left_sigurg = false; /* the tree forgot that at the announcement */
        REPORT(sources, ON_EXEC_FAILED, process, .text = host->hello.program,
               .is_guest = process != host->owner);
    } else {
        REPORT(sources, ON_EXEC_ANNOUNCED, process, .text = record->text);
    }
}

static account_id admit_guest(struct host *host, uint32_t own_pid)
{
    struct sources *sources = host->hosts->sources;
    const struct process *guest = find_writer(host, own_pid);
    if (guest && guest != host->owner)
        return process_account(guest);
    guest = discover_guest(sources, host->owner, host->peer.uid, (pid_t)own_pid);
    if (!guest || guest->handles->host)
        return ACCOUNT_OF_TREE;
    REPORT(sources, ON_GUEST, guest, .text = host->hello.program,
           .in_pause = host->reader.ring.control->pause_clock != 0);
    guest->handles->host = host;
    host->guests++;
    return process_account(guest);
}

static void start_thread(struct host *host, struct thread_start_record *record)
{
    if (record->header.flags & THREAD_IN_GUEST) {
        record->header.account = admit_guest(host, record->pid);
    } else {
        record->header.account = host->owner ? process_account(host->owner) : ACCOUNT_OF_TREE;
        host_add_thread(host, record);
    }
}

static void note_life(const struct host *host, const struct record *record)
{
    struct sleepers *sleepers = host->hosts->sources->sleepers;
    if (!sleepers || !host->owner || record->size < sizeof(struct thread_life_record))
        return;
    uint32_t tid = host_thread_tid(host, record->id);
    if (tid)
        sleepers_note_life(sleepers, host->owner, tid, (const void *)record);
}

static void handle_record(struct host *host, struct record *record)
{
    switch (record->type) {
    case RECORD_MODULE:
        add_module(host, (const void *)record);
        return;
    case RECORD_EXEC:
        report_exec(host, (const void *)record);
        return;
    case RECORD_WRITE:
        free(host->request);
        host->request = xmemdup(record, record->size, record->size);
        return;
    case RECORD_TRACE:
        host->trace.tid = MAX(((const struct trace_record *)record)->tid, 1);
        host->trace.number = record->id;
        host->trace.since_ns = clock_ns(CLOCK_MONOTONIC);
        return;
    case RECORD_MAPPING:
    case RECORD_MEASURE:
        host_memory_apply(host, record);
        return;
    case RECORD_PERF_PAUSE:
        host_pause_perf(host, record);
        return;
    case RECORD_PERF_LEVEL:
        host_set_perf_level(host, record);
        return;
    case RECORD_SAMPLE:
        if (!(record->flags & (SAMPLE_ALLOCATION | SAMPLE_WAIT)))
            rate_count_sample(&host->hosts->sources->rate, record->size);
        if (!(record->flags & (SAMPLE_ALLOCATION | SAMPLE_WAIT | SAMPLE_EXACT)))
            host_log_tick(host, (const void *)record);
        if (record->flags & SAMPLE_WAIT && host->earlier_waits)
            earlier_waits_hand_over(host->earlier_waits, host_thread_tid(host, record->id),
                                    ((const struct sample_record *)record)->time_ns);
        break;
    case RECORD_THREAD_START:
        start_thread(host, (void *)record);
        break;
    case RECORD_TURN:
        if (!host->loops)
            return;
        loops_note_turn(host->loops, (void *)record);
        break;
    case RECORD_THREAD_END:
        if (host->loops)
            loops_note_thread_end(host->loops, record);
        note_life(host, record);
        host_remove_thread(host, record->id);
        break;
    default:
        break;
    }
    aggregator_add_record(host->hosts->sources->aggregator, host->image, record);
}

static void take_record(void *data, const void *bytes, size_t size)
{
    struct host *host = data;
    struct hosts *hosts = host->hosts;
    vector_reserve(&hosts->record, size / sizeof(uint64_t));
    struct record *record = memcpy(hosts->record.items, bytes, size);
    if (record_is_valid(record, size))
        handle_record(host, record);
    else
        host->invalid_records++;
}

/* While an agent is being loaded, the thread that does it is away from its wait. */
static void follow_earlier_waits(struct host *host, int64_t now_ns, bool is_last)
{
    if (!is_last && (!host->owner || host->owner->handles->injection))
        return;
    if (earlier_waits_follow(host->earlier_waits, now_ns,
                             is_last || host->reader.ring.control->pause_clock < 0))
        return;
    earlier_waits_free(host->earlier_waits);
    host->earlier_waits = NULL;
}

double host_drain(struct host *host, int64_t now_ns, bool is_last)
{
    struct ring_reader *reader = &host->reader;
    reader->ring.control->heartbeat = (uint32_t)(now_ns / NS_PER_MS);
    reader->ring.control->rate_level = host->hosts->sources->rate.level;
    if (!host->is_resident && now_ns - host->joined_ns > RING_RESIDENT_AFTER_NS) {
        host->is_resident = true;
        madvise(reader->ring.control, ring_bytes(reader->ring.cell_count), POPULATE_FOR_WRITING);
    }
    read_clocks(host, now_ns);
    if (aggregator_is_behind(host->hosts->sources->aggregator) && !is_last)
        return 0;
    double cells = (double)ring_drain(reader, now_ns, is_last, take_record, host);
    if (host->owner && !is_last)
        host_memory_look(host, now_ns, cells > 0);
    if (host->earlier_waits)
        follow_earlier_waits(host, now_ns, is_last);
    if (host->loops)
        loops_look(host->loops, now_ns, is_last);
    return cells / reader->ring.cell_count;
}

void host_release(const struct process *process, int64_t now_ns)
{
    struct host *host = process->handles->host;
    if (!host)
        return;
    host_drain(host, now_ns, process == host->owner);
    aggregator_end_threads(host->hosts->sources->aggregator, host->image, process_account(process));
    process->handles->host = NULL;
    if (process != host->owner) {
        host->guests--;
        return;
    }
    if (host->reader.ring.control->held_down_ns > NOTABLY_HELD_DOWN_NS)
        aggregator_add_note(host->hosts->sources->aggregator,
                            "The stacks of %s were costly to walk, so wick sampled it less often "
                            "to keep within its budget.",
                            host->hello.program);
    host->owner = NULL;
    host->kept_until_ns = host->reader.ring.control->has_forked ? now_ns + GUEST_PATIENCE_NS : 0;
    host_withdraw_perf(host);
}

static void free_host(struct host *host)
{
    struct sources *sources = host->hosts->sources;
    host->reader.ring.control->stopped = true;
    sources->lost_samples += MIN(host->reader.ring.control->lost_samples, UINT32_MAX);
    if (host->reader.corrupt || host->invalid_records)
        aggregator_add_note(sources->aggregator,
                            "%s overwrote wick's buffer, so samples are missing.",
                            host->hello.program);
    if (host->loops)
        loops_free(host->loops);
    aggregator_end_image(sources->aggregator, host->image);
    file_pool_release(sources->files, &host->files);
    if (host->executable_fd >= 0)
        close(host->executable_fd);
    mapping_table_free(&host->memory.mappings);
    vector_free(&host->threads);
    free(host->request);
    free(host);
}

void hosts_prune(struct hosts *hosts, int64_t now_ns)
{
    size_t kept = 0;
    vector_each (host, &hosts->list) {
        if ((*host)->owner || (*host)->guests || now_ns < (*host)->kept_until_ns)
            hosts->list.items[kept++] = *host;
        else
            free_host(*host);
    }
    hosts->list.count = kept;
}
