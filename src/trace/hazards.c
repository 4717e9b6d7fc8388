#include "trace/hazards.h"

#include "common/macros.h"
#include "profile/languages.h"
#include "ptrace/filters.h"
#include "ptrace/tracee.h"
#include "util/file_scan.h"
#include "util/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static void note_sanitizer(void *is_found, const struct mapping *mapping)
{
    static const char *const names[] = {"/libasan.so", "/liblsan.so", "/libhwasan.so",
                                        "/libclang_rt.asan", "/libclang_rt.hwasan"};
    /* Their allocators reserve one of these places, also when they are linked in. */
    bool *found = is_found;
    *found |= mapping->start == 0x500000000000 || mapping->start == 0x600000000000;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        *found |= strstr(mapping->path, names[i]) != NULL;
}

bool trace_maps_sanitizer(pid_t pid)
{
    bool is_found = false;
    proc_each_mapping(pid, note_sanitizer, &is_found);
    return is_found;
}

/* A program that has only just started has mapped nothing. The names that it gives the loader lie
 * near the start of its file. */
static bool links_sanitizer(pid_t pid)
{
    enum { HEAD_BYTES = 256 << 10 };
    static const char *const names[] = {"libasan.so.", "liblsan.so.", "__asan_init", "__lsan_init"};
    char *head = xmalloc(HEAD_BYTES);
    int fd = proc_open(pid, "exe", O_RDONLY);
    ssize_t size = fd < 0 ? 0 : read(fd, head, HEAD_BYTES);
    bool is_found = false;
    for (size_t i = 0; size > 0 && i < COUNT_OF(names); i++)
        is_found |= memmem(head, size, names[i], strlen(names[i])) != NULL;
    if (fd >= 0)
        close(fd);
    free(head);
    return is_found;
}

struct search {
    int fd;
    uint64_t inode;
    bool is_found, is_exempt;
};

/* A compiler may have cut the field's name into words of 8 bytes. */
static bool search_chunk(void *data, const uint8_t *bytes, size_t size)
{
    enum { WORD_BYTES = 8 };
    struct search *search = data;
    search->is_found |= memmem(bytes, size, "TracerPid", WORD_BYTES) != NULL;
    languages_each (language) {
        const char *symbol = language->harmless_tracer_check;
        search->is_exempt |= symbol && memmem(bytes, size, symbol, strlen(symbol) + 1);
    }
    return !search->is_exempt;
}

static void search_mapping(void *data, const struct mapping *mapping)
{
    struct search *search = data;
    if (mapping->inode == search->inode && !search->is_exempt)
        file_scan(search->fd, mapping->offset, mapping->offset + mapping->end - mapping->start,
                  search_chunk, search);
}

/* A build runs the same few programs again and again, so the last answers are kept. */
static bool looks_for_tracer(pid_t pid)
{
    enum { KEPT = 61 };
    static struct answer {
        struct stat file;
        bool is_found;
    } answers[KEPT];
    struct search search = {.fd = proc_open(pid, "exe", O_RDONLY)};
    struct stat file;
    if (search.fd < 0)
        return false;
    if (fstat(search.fd, &file) == 0) {
        struct answer *kept = &answers[file.st_ino % KEPT];
        if (kept->file.st_ino != file.st_ino || kept->file.st_dev != file.st_dev ||
            memcmp(&kept->file.st_ctim, &file.st_ctim, sizeof file.st_ctim) != 0) {
            search.inode = file.st_ino;
            proc_each_mapping(pid, search_mapping, &search);
            *kept = (struct answer){file, search.is_found && !search.is_exempt};
        }
        search.is_found = kept->is_found;
    }
    close(search.fd);
    return search.is_found;
}

static bool has_had_children(pid_t pid)
{
    pid_list children = {0};
    proc_list_children(pid, &children);
    size_t count = children.count;
    vector_free(&children);
    return count || proc_task_status(pid, pid).children_ns;
}

/* An exec of a setuid file looks the same, and needs the tracer to restore its rights. A tracer
 * that lets go first stops a running thread, but not one that waits for the disk. */
bool trace_is_shut_out(pid_t pid)
{
    char path[64], first;
    pid_t live = proc_live_thread(pid);
    snprintf(path, sizeof path, "/proc/%d/exe", live);
    return readlink(path, &first, 1) < 0 && errno == EACCES &&
           proc_task_status(pid, live).state != 'D';
}

/* Go, which catches SIGURG, blocks every signal for long, but waits for none by a mask. */
enum tick_mask trace_tick_mask(pid_t pid)
{
    struct signal_sets signals = thread_signals(pid);
    if (signals.caught & (SIGNAL_BIT(SPARE_SIGNAL) | SIGNAL_BIT(SIGURG)))
        return TICK_MASK_IS_HARMLESS;
    return signals.blocked & SIGNAL_BIT(SPARE_SIGNAL) ? TICK_MASK_BLOCKS : TICK_MASK_IS_OPEN;
}

/* A C library blocks every signal for a moment as it starts a thread or a process. On a busy
 * machine that moment lasts, so a look does not count if the thread has only waited for a CPU. */
static bool blocks_ticks(pid_t pid)
{
    enum { LOOKS = 3, MOST_TRIES = 300, PAUSE_US = 1000 };
    struct schedule last = {0}, now = {0};
    for (int looks = 0, tries = 0; looks < LOOKS && tries < MOST_TRIES; tries++, usleep(PAUSE_US)) {
        char state[32] = "";
        if (trace_tick_mask(pid) != TICK_MASK_BLOCKS ||
            !proc_status_field(pid, "State", state, sizeof state) || state[0] == 'D')
            return false;
        proc_schedule(pid, pid, &now);
        looks += state[0] != 'R' || now.cpu_ns != last.cpu_ns;
        last = now;
    }
    return true;
}

unsigned trace_hazards(pid_t pid)
{
    /* Go's runtime catches all of these. */
    uint64_t usual = SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH);
    uint64_t ignored = thread_signals(pid).ignored;
    return (filters_allow_detours(pid) ? 0 : TRACE_HAZARD_SECCOMP) |
           (trace_maps_sanitizer(pid) || links_sanitizer(pid) ? TRACE_HAZARD_SANITIZER : 0) |
           (ignored & SIGNAL_BIT(SIGCHLD) && has_had_children(pid) ? TRACE_HAZARD_WAKEUPS : 0) |
           (blocks_ticks(pid) ? TRACE_HAZARD_TAKES_TICKS : 0) |
           (looks_for_tracer(pid) ? TRACE_HAZARD_SEES_TRACER : 0) |
           (!cpu_keeps_arguments && ignored & usual ? TRACE_HAZARD_LOST_CALLS : 0);
}
