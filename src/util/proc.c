#include "util/proc.h"

#include "util/clock.h"
#include "util/root_folder.h"
#include "util/safe_open.h"
#include "wire/host_calls.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

int proc_open(pid_t pid, const char *name, int flags)
{
    char path[96];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return open(path, flags | O_CLOEXEC);
}

FILE *proc_open_stream(pid_t pid, const char *name)
{
    int fd = proc_open(pid, name, O_RDONLY);
    return fd < 0 ? NULL : fdopen(fd, "r");
}

ssize_t proc_read_entry(pid_t pid, pid_t tid, const char *name, void *bytes, size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, tid, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    ssize_t count = read(fd, bytes, size);
    close(fd);
    return count;
}

void proc_parse_size(const char *line, const char *name, int64_t *bytes)
{
    if (strncmp(line, name, strlen(name)) == 0)
        *bytes = strtoll(line + strlen(name), NULL, 10) * 1024;
}

static void list_numbers(const char *path, pid_list *numbers)
{
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (entry->d_name[0] >= '0' && entry->d_name[0] <= '9')
            vector_push(numbers, (pid_t)strtol(entry->d_name, NULL, 10));
    if (folder)
        closedir(folder);
}

void proc_list_processes(pid_list *pids)
{
    list_numbers("/proc", pids);
}

void proc_list_threads(pid_t pid, pid_list *tids)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    list_numbers(path, tids);
}

long proc_count_threads(pid_t pid)
{
    char path[32];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    return stat(path, &status) < 0 ? -1 : (long)status.st_nlink - 2; /* as for any folder */
}

void proc_list_fds(pid_t pid, pid_list *fds)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    list_numbers(path, fds);
}

char *proc_fd_name(pid_t pid, int fd)
{
    char path[64], name[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, fd);
    ssize_t length = readlink(path, name, sizeof name);
    return length > 0 ? xmemdup(name, length, length + 1) : NULL;
}

char *proc_variable(pid_t pid, const char *name)
{
    char *entry = NULL, *value = NULL;
    size_t length = strlen(name), size = 0;
    FILE *environment = proc_open_stream(pid, "environ");
    while (environment && !value && getdelim(&entry, &size, 0, environment) > 0)
        if (strncmp(entry, name, length) == 0 && entry[length] == '=')
            value = xstrdup(entry + length + 1);
    if (environment)
        fclose(environment);
    free(entry);
    return value;
}

void proc_list_children(pid_t pid, pid_list *pids)
{
    pid_list tids = {0};
    proc_list_threads(pid, &tids);
    vector_each (tid, &tids) {
        char path[64], word[16];
        snprintf(path, sizeof path, "/proc/%d/task/%d/children", pid, *tid);
        FILE *list = fopen(path, "re");
        while (list && fscanf(list, "%15s", word) == 1)
            vector_push(pids, (pid_t)strtol(word, NULL, 10));
        if (list)
            fclose(list);
    }
    vector_free(&tids);
}

void proc_each_mapping(pid_t pid, mapping_visitor *visit, void *data)
{
    char line[PATH_MAX + 128], modes[5] = "";
    FILE *maps = proc_open_stream(proc_live_thread(pid), "maps");
    while (maps && fgets(line, sizeof line, maps)) {
        struct mapping mapping;
        int path_at = 0;
        line[strcspn(line, "\n")] = '\0';
        sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n", &mapping.start,
               &mapping.end, modes, &mapping.offset, &mapping.inode, &path_at);
        mapping.path = line + path_at;
        mapping.is_executable = strchr(modes, 'x');
        mapping.is_writable = strchr(modes, 'w');
        mapping.is_shared = strchr(modes, 's');
        if (path_at)
            visit(data, &mapping);
    }
    if (maps)
        fclose(maps);
}

uint64_t proc_memory_limit(pid_t pid)
{
    uint64_t lowest = UINT64_MAX;
    FILE *limits = proc_open_stream(pid, "limits");
    for (char line[256], word[24]; limits && fgets(line, sizeof line, limits);)
        if (sscanf(line, "Max address space %23[0-9]", word) == 1 ||
            sscanf(line, "Max data size %23[0-9]", word) == 1)
            lowest = MIN(lowest, strtoull(word, NULL, 10));
    if (limits)
        fclose(limits);
    return lowest;
}

int proc_open_mapping(pid_t pid, const struct mapping *mapping)
{
    char path[96];
    snprintf(path, sizeof path, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, proc_live_thread(pid),
             mapping->start, mapping->end);
    return open_regular_file(-1, path, 0, &(struct stat){0});
}

void proc_read_name(pid_t pid, pid_t tid, char *name, size_t size)
{
    ssize_t length = proc_read_entry(pid, tid, "comm", name, size);
    if (length > 0)
        name[length - 1] = '\0';
}

int proc_open_root(pid_t pid, int fallback_fd)
{
    int fd = proc_open(proc_live_thread(pid), "root", O_PATH);
    return fd >= 0 ? root_adopt(fd) : fcntl(fallback_fd, F_DUPFD_CLOEXEC, 0);
}

bool proc_status_field(pid_t pid, const char *field, char *value, size_t size)
{
    FILE *status = proc_open_stream(pid, "status");
    char line[1024];
    size_t length = strlen(field);
    bool found = false;
    while (status && !found && fgets(line, sizeof line, status))
        found = strncmp(line, field, length) == 0 && line[length] == ':';
    if (found) {
        const char *start = line + length + 1 + strspn(line + length + 1, " \t");
        snprintf(value, size, "%.*s", (int)strcspn(start, "\n"), start);
    }
    if (status)
        fclose(status);
    return found;
}

long proc_status_number(pid_t pid, const char *field, int column, long missing)
{
    char value[512];
    if (!proc_status_field(pid, field, value, sizeof value))
        return missing;
    const char *next = value;
    for (const char *tab; column-- > 0 && (tab = strchr(next, '\t'));)
        next = tab + 1;
    return strtol(next, NULL, 10);
}

struct task_status proc_task_status(pid_t pid, pid_t tid)
{
    char text[1024] = "";
    proc_read_entry(pid, tid, "stat", text, sizeof text - 1);
    return proc_parse_task_status(text);
}

struct task_status proc_parse_task_status(char *text)
{
    /* The fields' numbers in proc(5), and the kernel's flags. */
    enum {
        STATE = 3,
        FLAGS = 9,
        CHILDREN_FAULTS = 11,
        USER = 14,
        SYSTEM,
        CHILDREN_USER,
        CHILDREN_SYSTEM,
        START_TIME = 22,
        START_STACK = 28
    };
    enum { PF_EXITING = 0x4, PF_FORKNOEXEC = 0x40, PF_KTHREAD = 0x200000, PF_RANDOMIZE = 0x400000 };
    char *next = strrchr(text, ')');
    if (!next || strlen(next) < strlen(") R"))
        return (struct task_status){0};
    char state = next[strlen(") ")];
    next += strlen(") R");
    int64_t fields[START_STACK + 1], tick_ns = NS_PER_S / sysconf(_SC_CLK_TCK);
    for (int i = STATE + 1; i <= START_STACK; i++)
        fields[i] = strtoll(next, &next, 10);
    return (struct task_status){
        .state = state,
        .is_live = !(fields[FLAGS] & PF_EXITING),
        .has_made_exec = !(fields[FLAGS] & PF_FORKNOEXEC),
        .is_kernels = fields[FLAGS] & PF_KTHREAD,
        .start_ns = fields[START_TIME] * tick_ns,
        .children_ns = (fields[CHILDREN_USER] + fields[CHILDREN_SYSTEM]) * tick_ns,
        .children_faults = fields[CHILDREN_FAULTS],
        .random_stack = fields[FLAGS] & PF_RANDOMIZE ? fields[START_STACK] : 0,
    };
}

/* A field of the whole process's stat, by its number in proc(5); or 0. */
static int64_t read_stat_field(pid_t pid, int number)
{
    enum { NAME = 2 };
    char text[1024] = "";
    int fd = proc_open(pid, "stat", O_RDONLY);
    if (fd < 0)
        return 0;
    const char *field = read(fd, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
    close(fd);
    for (int i = NAME; field && i < number; i++)
        field = strchr(field + 1, ' ');
    return field ? strtoll(field, NULL, 10) : 0;
}

int64_t proc_minor_faults(pid_t pid)
{
    enum { MINOR_FAULTS = 10 };
    return read_stat_field(pid, MINOR_FAULTS);
}

bool proc_is_stopped(pid_t pid)
{
    char state = proc_task_status(pid, pid).state;
    return state == 'T' || state == 't';
}

int proc_stop_signal(pid_t pid)
{
    enum { EXIT_CODE = 52 };
    return proc_task_status(pid, pid).state == 'T' ? (int)read_stat_field(pid, EXIT_CODE) : 0;
}

pid_t proc_live_thread(pid_t pid)
{
    pid_list tids = {0};
    if (!proc_task_status(pid, pid).is_live)
        proc_list_threads(pid, &tids);
    pid_t live = pid;
    for (size_t i = 0; i < tids.count && live == pid; i++)
        live = proc_task_status(pid, tids.items[i]).is_live ? tids.items[i] : pid;
    vector_free(&tids);
    return live;
}

static int64_t age_ns(pid_t pid)
{
    int64_t start_ns = proc_task_status(pid, pid).start_ns;
    return start_ns ? clock_ns(CLOCK_BOOTTIME) - start_ns : 0;
}

pid_t proc_own_pid(pid_t pid)
{
    return (pid_t)proc_status_number(pid, "NSpid", LAST_COLUMN, pid);
}

void proc_read_identity(pid_t pid, pid_t *own_pid, int64_t *start_unix_ns)
{
    *own_pid = proc_own_pid(pid);
    *start_unix_ns = clock_ns(CLOCK_REALTIME) - age_ns(pid) - NS_PER_S;
}

void proc_read_credentials(pid_t pid, struct credentials *credentials)
{
    char groups[MAX_GROUP_IDS * 12], *end;
    long uid = proc_status_number(pid, "Uid", LAST_COLUMN, -1);
    long gid = proc_status_number(pid, "Gid", LAST_COLUMN, -1);
    if (uid < 0 || gid < 0)
        return;
    *credentials = (struct credentials){pid, uid, gid, .group_count = 0};
    if (!proc_status_field(pid, "Groups", groups, sizeof groups))
        return;
    for (char *next = groups; credentials->group_count < MAX_GROUP_IDS; next = end) {
        gid_t group = strtoul(next, &end, 10);
        if (end == next)
            break;
        credentials->groups[credentials->group_count++] = group;
    }
}

pid_t proc_parent(pid_t pid)
{
    return (pid_t)proc_status_number(pid, "PPid", 0, -1);
}

bool proc_is_own_descendant(pid_t pid)
{
    while (pid > 1 && pid != getpid())
        pid = proc_parent(pid);
    return pid == getpid();
}

enum cpu_clock { CLOCK_OF_TICKS, CLOCK_OF_USER_TICKS, CLOCK_OF_SCHEDULER };

static int64_t read_cpu_clock(pid_t pid, enum cpu_clock kind)
{
    return pid > 0 ? clock_ns((clockid_t)(~(uint32_t)pid << 3 | kind))
                   : -1; /* as clock_getcpuclockid */
}

int64_t proc_cpu_ns(pid_t pid)
{
    return read_cpu_clock(pid, CLOCK_OF_SCHEDULER);
}

int64_t proc_kernel_ns(pid_t pid)
{
    int64_t both_ns = read_cpu_clock(pid, CLOCK_OF_TICKS);
    return both_ns - read_cpu_clock(pid, CLOCK_OF_USER_TICKS);
}

enum { AUXILIARY_HALVES = 256 };

/* Returns how many bytes a word has. In 64-bit words, no type has its upper half set. */
static size_t read_auxiliary_vector(pid_t pid, uint32_t halves[AUXILIARY_HALVES])
{
    size_t size = AUXILIARY_HALVES * sizeof *halves;
    memset(halves, 0, size);
    if (proc_read_entry(pid, pid, "auxv", halves, size) <= 0) /* its main thread may have ended */
        proc_read_entry(pid, proc_live_thread(pid), "auxv", halves, size);
    return halves[1] ? sizeof(uint32_t) : sizeof(uint64_t);
}

bool proc_holds_loop(pid_t pid, int fd)
{
    char path[64], target[32] = "";
    snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, fd);
    return readlink(path, target, sizeof target - 1) > 0 &&
           (strcmp(target, "anon_inode:[eventpoll]") == 0 ||
            strcmp(target, "anon_inode:[io_uring]") == 0);
}

bool proc_holds_any_loop(pid_t pid)
{
    enum { MAX_DESCRIPTORS = 1000 };
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    bool holds = false;
    const struct dirent *entry;
    for (int i = 0; !holds && i < MAX_DESCRIPTORS && (entry = readdir(folder)); i++)
        holds =
            entry->d_name[0] != '.' && proc_holds_loop(pid, (int)strtol(entry->d_name, NULL, 10));
    closedir(folder);
    return holds;
}

bool proc_is_32_bit(pid_t pid)
{
    return read_auxiliary_vector(pid, (uint32_t[AUXILIARY_HALVES]){0}) == sizeof(uint32_t);
}

uint64_t proc_auxiliary_value(pid_t pid, uint64_t type)
{
    uint32_t halves[AUXILIARY_HALVES];
    size_t step = read_auxiliary_vector(pid, halves) / sizeof *halves;
    uint64_t value = 0;
    for (size_t i = 0; i < AUXILIARY_HALVES; i += 2 * step)
        if (halves[i] == type)
            memcpy(&value, &halves[i + step], step * sizeof *halves);
    return value;
}

enum linkage proc_linkage(pid_t pid)
{
    /* AT_BASE is where the dynamic loader is. In mid-exec the vector is empty. */
    return !proc_auxiliary_value(pid, AT_ENTRY) ? LINKAGE_UNKNOWN
           : proc_auxiliary_value(pid, AT_BASE) ? LINKAGE_DYNAMIC
                                                : LINKAGE_STATIC;
}

size_t proc_read_memory(pid_t pid, uint64_t address, void *bytes, size_t size)
{
    static _Atomic enum { UNKNOWN, SURVIVABLE, FATAL } verdict;
    if (verdict == UNKNOWN)
        verdict =
            !seccomp_is_active() || call_is_survivable((struct host_call){SYS_process_vm_readv, 0})
                ? SURVIVABLE
                : FATAL;
    ssize_t count = verdict == FATAL
                        ? -1
                        : process_vm_readv(pid, &(struct iovec){bytes, size}, 1,
                                           &(struct iovec){(void *)address, size}, 1, 0);
    if (count < 0 && (verdict == FATAL || errno == EPERM || errno == ENOSYS)) {
        int fd = proc_open(pid, "mem", O_RDONLY);
        count = fd < 0 ? -1 : pread(fd, bytes, size, (off_t)address);
        if (fd >= 0)
            close(fd);
    }
    return MAX(count, 0);
}

int proc_open_schedule(pid_t pid, pid_t tid)
{
    char name[32];
    snprintf(name, sizeof name, "task/%d/schedstat", tid);
    return proc_open(pid, name, O_RDONLY);
}

bool proc_read_schedule(int fd, struct schedule *schedule)
{
    char text[96] = "", *next = text;
    if (pread(fd, text, sizeof text - 1, 0) <= 0)
        return false;
    schedule->cpu_ns = strtoll(next, &next, 10);
    schedule->queued_ns = strtoll(next, &next, 10);
    schedule->turns = strtoll(next, &next, 10);
    return true;
}

bool proc_schedule(pid_t pid, pid_t tid, struct schedule *schedule)
{
    int fd = proc_open_schedule(pid, tid);
    if (fd < 0)
        return false;
    bool is_read = proc_read_schedule(fd, schedule);
    close(fd);
    return is_read;
}
