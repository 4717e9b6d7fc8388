#include "collect/sources/ring/hosts.h"

#include "collect/loaded_copy.h"
#include "collect/sources/discovery.h"
#include "collect/sources/ring/host_threads.h"
#include "collect/sources/ring/record_check.h"
#include "util/clock.h"

#include <sys/mman.h>
#include <unistd.h>

#define GUEST_PATIENCE_NS (200 * NS_PER_MS)

/* More CPU time than the machine can have had is garbage, and could overflow a sum. */
static int64_t plausible(int64_t cpu_ns)
{
    static long cpus;
    if (!cpus)
        cpus = MAX(sysconf(_SC_NPROCESSORS_CONF), 1);
    return cpu_ns > 0 && cpu_ns / cpus < clock_ns(CLOCK_BOOTTIME) ? cpu_ns : 0;
}

static void add_host(struct hosts *hosts, const struct arrival *arrival, struct process *owner)
{
    const struct hello *hello = &arrival->hello;
    struct aggregator *aggregator = hosts->table->aggregator;
    struct image_source source = {
        .pid = arrival->peer.pid,
        .own_pid = (pid_t)hello->pid,
        .account = owner->reported.account,
        .user = arrival->peer,
        .root_fd = arrival->root_fd,
        .start_unix_ns = hello->flags & HELLO_MIDWAY ? 0 : clock_ns(CLOCK_REALTIME) - NS_PER_S,
    };
    const struct host *parent =
        hello->flags & HELLO_FORKED && owner->parent ? owner->parent->host : NULL;
    if (parent) {
        source.origin_own_pid = parent->origin_own_pid;
        source.origin_start_unix_ns = parent->origin_start_unix_ns;
    }
    memcpy(source.program, hello->program, sizeof source.program);
    struct host *host = owner->host = xmalloc(sizeof *host);
    *host = (struct host){
        .hosts = hosts,
        .owner = owner,
        .earlier_excluded_ns = owner->excluded_ns,
        .earlier_lost_ns = owner->lost_ns,
        .hello = *hello,
        .origin_own_pid = parent ? parent->origin_own_pid : source.own_pid,
        .origin_start_unix_ns = parent ? parent->origin_start_unix_ns : source.start_unix_ns,
        .peer = arrival->peer,
        .reader = {.ring = arrival->ring},
        .image = aggregator_add_image(aggregator, &source, arrival->ring),
        .root_fd = arrival->root_fd,
        .executable_fd = arrival->executable_fd,
        .joined_ns = clock_ns(CLOCK_MONOTONIC),
    };
    vector_push(&hosts->list, host);
    if (hello->flags & HELLO_ITIMER && hosts->table->sampling->engine != ENGINE_ITIMER)
        aggregator_add_note(aggregator,
                            "%s could not create thread timers (ulimit -i, or a seccomp filter) "
                            "and fell back to setitimer, which is less accurate.",
                            hello->program);
}

static struct process *add_process(struct process_table *table, const struct arrival *arrival)
{
    const struct hello *hello = &arrival->hello;
    pid_t pid = arrival->peer.pid;
    struct process *parent =
        (pid_t)hello->pid == pid ? process_table_find(table, (pid_t)hello->parent_pid) : NULL;
    struct process *process =
        process_table_add(table, pid, parent ?: process_table_find_ancestor(table, pid));
    if (pid == table->root_pid ||
        hello->flags & HELLO_MIDWAY) { /* it is older than the recording */
        process->is_orphan = true;
        process->earlier_children_ns = plausible(hello->children_cpu_ns);
        table->sees_all &= !(hello->flags & HELLO_HAS_CHILDREN);
    }
    if (pid == table->root_pid)
        memcpy(table->root_program, hello->program, sizeof table->root_program);
    return process;
}

void hosts_admit(void *data, const struct arrival *arrival)
{
    struct hosts *hosts = data;
    struct process_table *table = hosts->table;
    const struct hello *hello = &arrival->hello;
    outside_drain(hosts->outside); /* which may know of its fork and exec */
    struct process *process = process_table_find(table, arrival->peer.pid);
    /* If it was only slow to join, its adoption has answered the launch. */
    if (!(hello->flags & HELLO_FORKED) && !(process && process->state == PROCESS_REMOTE))
        launches_count(&table->launches, hello->pid, NULL, false);
    if (!process || (process->host && (hello->flags & HELLO_FORKED || !process->pid)))
        process = add_process(table, arrival);
    host_release(process, clock_ns(CLOCK_MONOTONIC));
    outside_release(hosts->outside, process);
    process->resume_at_ns = 0;
    process_begin_program(table, process, PROCESS_HOST, hello->program);
    process->own_pid = (pid_t)hello->pid;
    process->is_left_out = false;
    process->left_at_ns = 0;
    process->cpu_ns = MAX(process->cpu_ns, plausible(hello->process_cpu_ns));
    if (hello->flags & (HELLO_MIDWAY | HELLO_PAUSED))
        process->excluded_ns = MAX(plausible(hello->process_cpu_ns) - process->billed_ns, 0);
    add_host(hosts, arrival, process);
}

static void add_module(struct host *host, const struct module_record *record)
{
    struct module_owner owner = {&host->peer, host->root_fd, host->executable_fd};
    struct file_pool *pool = host->hosts->table->files;
    int fd = module_file_open(&owner, record);
    if (fd < 0 && !(record->header.flags & MODULE_VDSO) && host->peer.uid == geteuid() &&
        !file_pool_holds(pool, record->fingerprint))
        fd = loaded_copy_open(host->peer.pid, record->start);
    struct module_file *file = file_pool_use(pool, &host->files, fd, record->fingerprint);
    if (file)
        aggregator_add_module(host->hosts->table->aggregator, host->image, record, file);
    host->module_count++;
    if (record->header.flags & MODULE_EXECUTABLE && host->executable_fd >= 0) {
        close(host->executable_fd);
        host->executable_fd = -1;
    }
}

static void read_clocks(const struct host *host)
{
    const struct ring_control *control = host->reader.ring.control;
    struct process *owner = host->owner;
    if (!owner)
        return;
    owner->left_at_ns = plausible(control->left_at_ns);
    owner->cpu_ns = MAX(owner->cpu_ns, owner->left_at_ns);
    owner->children_ns = MAX(owner->children_ns, plausible(control->children_cpu_ns));
    owner->lost_ns = host->earlier_lost_ns + plausible(control->lost_ns);

    int64_t pause_clock = control->pause_clock;
    int64_t paused_ns = pause_clock >= 0 ? plausible(pause_clock)
                                         : MAX(process_clock(owner) - plausible(~pause_clock), 0);
    owner->has_paused |= pause_clock != 0;
    owner->excluded_ns =
        plausible(host->earlier_excluded_ns + paused_ns + plausible(control->own_cpu_ns));
}

static struct process *find_writer(const struct host *host, uint32_t own_pid)
{
    if (own_pid == host->hello.pid || !host->guests)
        return own_pid == host->hello.pid ? host->owner : NULL;
    vector_each (process, &host->hosts->table->rows)
        if ((*process)->host == host && (*process)->own_pid == (pid_t)own_pid)
            return *process;
    return NULL;
}

/* By the host, one of its guests, or a child that borrows their memory. */
static void note_exec(struct host *host, const struct text_record *record)
{
    struct process_table *table = host->hosts->table;
    uint16_t flags = record->header.flags;
    if (flags & EXEC_IN_PAUSE)
        table->sees_all = false;
    else
        launches_count(&table->launches, record->header.id,
                       flags & EXEC_FAILED ? NULL : record->text,
                       flags & EXEC_BY_GUEST || (pid_t)host->hello.pid != host->peer.pid);

    struct process *process = find_writer(host, record->header.id);
    if (!process)
        return;
    read_clocks(host);
    if (flags & EXEC_FAILED)
        process_begin_program(table, process, process == host->owner ? PROCESS_HOST : PROCESS_GUEST,
                              host->hello.program);
    else
        process_begin_program(table, process, PROCESS_UNSAMPLED, record->text);
}

static account_id admit_guest(struct host *host, uint32_t own_pid)
{
    struct process_table *table = host->hosts->table;
    struct process *guest = find_writer(host, own_pid);
    if (guest && guest != host->owner)
        return guest->reported.account;
    guest = discover_guest(table, host->owner, host->peer.uid, (pid_t)own_pid);
    if (!guest || guest->host)
        return ACCOUNT_OF_TREE;
    /* Its pauses are told to nobody. */
    guest->is_left_out = host->reader.ring.control->pause_clock != 0;
    process_begin_program(table, guest, PROCESS_GUEST, host->hello.program);
    guest->host = host;
    host->guests++;
    return guest->reported.account;
}

static void start_thread(struct host *host, struct thread_start_record *record)
{
    if (record->header.flags & THREAD_IN_GUEST) {
        record->header.account = admit_guest(host, record->pid);
    } else {
        record->header.account = host->owner ? host->owner->reported.account : ACCOUNT_OF_TREE;
        host_add_thread(host, record);
    }
}

static void handle_record(struct host *host, struct record *record)
{
    switch (record->type) {
    case RECORD_MODULE:
        add_module(host, (const void *)record);
        return;
    case RECORD_EXEC:
        note_exec(host, (const void *)record);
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
    case RECORD_PERF_PAUSE:
        host_pause_perf(host, record);
        return;
    case RECORD_PERF_LEVEL:
        host_set_perf_level(host, record);
        return;
    case RECORD_SAMPLE:
        if (!(record->flags & (SAMPLE_ALLOCATION | SAMPLE_WAIT)))
            rate_count_sample(&host->hosts->table->rate, record->size);
        break;
    case RECORD_THREAD_START:
        start_thread(host, (void *)record);
        break;
    case RECORD_THREAD_END:
        host_remove_thread(host, record->id);
        break;
    default:
        break;
    }
    aggregator_add_record(host->hosts->table->aggregator, host->image, record);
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

double host_drain(struct host *host, int64_t now_ns, bool is_last)
{
    struct ring_reader *reader = &host->reader;
    reader->ring.control->heartbeat = (uint32_t)(now_ns / NS_PER_MS);
    reader->ring.control->rate_level = host->hosts->table->rate.level;
    if (!host->is_resident && now_ns - host->joined_ns > RING_RESIDENT_AFTER_NS) {
        host->is_resident = true;
        madvise(reader->ring.control, ring_bytes(reader->ring.cell_count), POPULATE_FOR_WRITING);
    }
    read_clocks(host);
    if (aggregator_is_behind(host->hosts->table->aggregator) && !is_last)
        return 0;
    return (double)ring_drain(reader, now_ns, is_last, take_record, host) / reader->ring.cell_count;
}

void host_release(struct process *process, int64_t now_ns)
{
    struct host *host = process->host;
    if (!host)
        return;
    host_drain(host, now_ns, process == host->owner);
    aggregator_end_threads(host->hosts->table->aggregator, host->image, process->reported.account);
    process->host = NULL;
    if (process != host->owner) {
        host->guests--;
        return;
    }
    host->owner = NULL;
    host->kept_until_ns = host->reader.ring.control->has_forked ? now_ns + GUEST_PATIENCE_NS : 0;
    host_withdraw_perf(host);
}

static void free_host(struct host *host)
{
    struct process_table *table = host->hosts->table;
    host->reader.ring.control->stopped = true;
    table->lost_samples += MIN(host->reader.ring.control->lost_samples, UINT32_MAX);
    if (host->reader.corrupt || host->invalid_records)
        aggregator_add_note(table->aggregator,
                            "%s overwrote wick's buffer, so samples are missing.",
                            host->hello.program);
    aggregator_end_image(table->aggregator, host->image);
    file_pool_release(table->files, &host->files);
    if (host->executable_fd >= 0)
        close(host->executable_fd);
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
