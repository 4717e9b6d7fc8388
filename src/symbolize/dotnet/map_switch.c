#include "symbolize/dotnet/map_switch.h"

#include "common/macros.h"
#include "symbolize/dotnet/collectible.h"
#include "symbolize/dotnet/loaders.h"
#include "util/clock.h"
#include "util/proc.h"
#include "util/text.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define FIRST_PAUSE_NS (5 * NS_PER_MS)
#define MAX_PAUSE_NS (60 * NS_PER_S)
#define START_UP_NS (2 * NS_PER_S)
#define LISTING_NS (15 * NS_PER_S) /* less than the worker waits for an idle symbolizer */
#define NEVER INT64_MAX
#define SWITCH_ADVICE "so start it with DOTNET_PerfMapEnabled=1"

enum {
    /* The runtime rests this many times as long as it took to list its code. */
    REST_PER_LISTING = 8,
    START_UP_STEP_US = 2000,
    MAX_FILE_BYTES = 1 << 30,
    MIN_FREE_BYTES = 32 << 20, /* a first listing cannot be stopped, so it needs room */
    /* At its exit the runtime closes the file too, so one look at that says nothing. */
    LOOKS_UNTIL_CLOSED = 3,
};

void map_switch_init(struct map_switch *map, pid_t pid, pid_t own_pid, int root_fd)
{
    *map = (struct map_switch){pid,
                               own_pid,
                               root_fd,
                               {pid, -1},
                               .next_try_ns = own_pid ? 0 : NEVER,
                               .pause_ns = FIRST_PAUSE_NS};
    map_file_init(&map->perf_map, pid, "perf", own_pid, "map");
    map_file_init(&map->jitdump, pid, "jit", own_pid, "dump");
}

/* Joins a map that is already on, by the user's doing or another wick's. */
static bool join(struct map_switch *map)
{
    enum { LOCK_TRIES = 300, LOCK_STEP_US = 10000 };
    if (map_file_join(&map->perf_map)) {
        /* The lock waits for a wick that is turning the map off. */
        for (int i = 0; i < LOCK_TRIES && flock(map->perf_map.fd, LOCK_SH | LOCK_NB) < 0; i++)
            usleep(LOCK_STEP_US);
        if (!map_file_is_being_written(&map->perf_map))
            map_file_close(&map->perf_map);
    }
    /* The runtime serves one request at a time, so it answers once it has listed its code. */
    map->is_listed =
        map->perf_map.fd >= 0 && (map->port.socket_file_fd < 0 ||
                                  diagnostics_ask_info(&map->port, &(struct runtime_info){0}));
    map_file_join(&map->jitdump);
    return map_switch_has_file(map);
}

/* Returns NULL if the process has no such setting. The caller frees the value. */
static char *read_setting(pid_t pid, const char *name)
{
    char variable[64], old_variable[64];
    snprintf(variable, sizeof variable, "DOTNET_%s", name);
    snprintf(old_variable, sizeof old_variable, "COMPlus_%s", name);
    return proc_variable(pid, variable) ?: proc_variable(pid, old_variable);
}

static int open_folder(const struct map_switch *map)
{
    char *path = read_setting(map->pid, "PerfMapJitDumpPath") ?: xstrdup("/tmp");
    int fd =
        *path == '/' ? open_under_root(map->root_fd, path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    free(path);
    return fd;
}

static int64_t free_bytes(int fd)
{
    struct statvfs mount;
    /* A file system without a size, such as ramfs, has no blocks. */
    if (fstatvfs(fd, &mount) < 0 || !mount.f_blocks)
        return INT64_MAX;
    return (int64_t)(mount.f_bavail * mount.f_frsize);
}

/* The runtime truncates a file that is in its way, and must map a jitdump file as executable. */
static bool can_write_jitdump(const struct map_switch *map, int folder_fd)
{
    struct statvfs mount;
    return !map_file_exists(&map->jitdump, folder_fd) && fstatvfs(folder_fd, &mount) == 0 &&
           !(mount.f_flag & ST_NOEXEC);
}

/* Returns once the runtime has listed its code, or has ended. */
static void request_files(struct map_switch *map, int folder_fd, enum map_format format)
{
    int64_t start_ns = clock_ns(CLOCK_MONOTONIC), now_ns = start_ns;
    struct pollfd answer = {diagnostics_start_map(&map->port, format), POLLIN, 0};
    if (answer.fd < 0)
        return;
    bool awaits_perf_map = format != MAP_JITDUMP, awaits_jitdump = format != MAP_PERF_MAP;
    bool has_answer = false;
    while (!has_answer && now_ns - start_ns < LISTING_NS) {
        has_answer = poll(&answer, 1, 1) > 0;
        if (awaits_perf_map && map_file_take(&map->perf_map, folder_fd)) {
            flock(map->perf_map.fd, LOCK_SH | LOCK_NB);
            awaits_perf_map = false;
        }
        awaits_jitdump = awaits_jitdump && !map_file_take(&map->jitdump, folder_fd);
        now_ns = clock_ns(CLOCK_MONOTONIC);
    }
    close(answer.fd);
    map->is_listed |= has_answer;
    map->next_try_ns = now_ns + REST_PER_LISTING * (now_ns - start_ns);
}

/* Returns the obstacle, or NULL. */
static const char *turn_on_in(struct map_switch *map, int folder_fd)
{
    struct map_file images; /* .NET 8 lists its assemblies there */
    map_file_init(&images, map->pid, "perfinfo", map->own_pid, "map");
    if (map_file_exists(&map->perf_map, folder_fd) || map_file_exists(&images, folder_fd))
        return "its perf map would overwrite a file that wick did not make";
    /* A runtime that cannot open its map goes on describing its code, and never tries again. */
    if (faccessat(folder_fd, ".", W_OK, 0) < 0)
        return "it cannot write its perf map, so set DOTNET_PerfMapJitDumpPath to a folder that it "
               "may write to";
    if (free_bytes(folder_fd) < MIN_FREE_BYTES)
        return "its perf map could fill its disk, so set DOTNET_PerfMapJitDumpPath to a folder "
               "with more room";
    request_files(map, folder_fd, can_write_jitdump(map, folder_fd) ? MAP_BOTH : MAP_PERF_MAP);
    unlinkat(folder_fd, images.name, 0);
    map->next_try_ns = 0;
    /* Another wick may have asked at the same time, and taken the files first. */
    return map->perf_map.fd >= 0 || join(map) ? NULL : "it could not write its perf map";
}

static bool has_finalizer(pid_t pid)
{
    pid_list tids = {0};
    char name[32] = "";
    proc_list_threads(pid, &tids);
    for (size_t i = 0; i < tids.count && strcmp(name, ".NET Finalizer") != 0; i++)
        proc_read_name(pid, tids.items[i], name, sizeof name);
    vector_free(&tids);
    return strcmp(name, ".NET Finalizer") == 0;
}

const char *map_hazard_of_version(const struct runtime_info *info)
{
    if (info->major < 8)
        return "before version 8 it must be started with DOTNET_PerfMapEnabled=1";
    /* With the map on, these take two locks in an order that can stop a collection for good. */
    if (info->major == 10 && info->minor == 0 && info->patch < 10)
        return "its perf map can deadlock versions 10.0.0 to 10.0.9, so update .NET";
    return NULL;
}

/* The runtime opens its socket early, and crashes if it is asked for its map before it has started.
 * One that a native program hosts never gets an entry assembly. Returns the obstacle, or NULL. */
static const char *await_start(const struct map_switch *map, struct runtime_info *info)
{
    for (;; usleep(START_UP_STEP_US)) {
        struct task_status status = proc_task_status(map->pid, map->pid);
        bool is_young = clock_ns(CLOCK_BOOTTIME) - status.start_ns < START_UP_NS;
        if (status.state == 'T')
            return "it was stopped, and could not be asked for its perf map";
        if (!has_finalizer(map->pid))
            return "it was still starting";
        /* A process that does not answer now would also create the file after we have left. */
        if (!diagnostics_ask_info(&map->port, info))
            return "it did not answer on its diagnostic socket";
        if (info->has_entry_assembly || !is_young)
            return NULL;
    }
}

/* The runtime crashes if it unloads an assembly while it lists its code. Returns the obstacle, or
 * NULL. */
static const char *seek_unloading(struct map_switch *map, const struct runtime_info *info)
{
    if (!info->has_entry_assembly)
        return "its native host could load any plugin, whose unloading would crash it during a "
               "listing of its code, " SWITCH_ADVICE;
    struct loader_search search = dotnet_seek_loader(map->pid, map->root_fd);
    if (search.loader) {
        char *name = text_printable(basename(search.loader));
        char clause[256];
        snprintf(clause, sizeof clause,
                 "%.100s may load plugins, whose unloading would crash it during a listing of its "
                 "code, " SWITCH_ADVICE,
                 name);
        map->loader_hazard = xstrdup(clause);
        free(name);
        free(search.loader);
        return map->loader_hazard;
    }
    if (!search.has_seen_program)
        return "it was still starting";
    /* Reflection on names that the program computes leaves no trace in its files. */
    if (dotnet_unloads_code(map->pid))
        return "listing its collectible assemblies could crash it, " SWITCH_ADVICE;
    return NULL;
}

/* Returns the obstacle, or NULL. */
static const char *turn_on(struct map_switch *map)
{
    struct runtime_info info;
    struct rlimit file_size;
    const char *obstacle = map->loader_hazard ?: await_start(map, &info);
    if (obstacle)
        return obstacle;
    obstacle = map_hazard_of_version(&info) ?: seek_unloading(map, &info);
    if (obstacle)
        return obstacle;
    if (prlimit(map->pid, RLIMIT_FSIZE, NULL, &file_size) == 0 &&
        file_size.rlim_cur / 2 < MAX_FILE_BYTES)
        return "its perf map could pass its limit on the size of files, which would kill it";
    int folder_fd = open_folder(map);
    if (folder_fd < 0)
        return "the folder for its perf map cannot be opened";
    obstacle = turn_on_in(map, folder_fd);
    close(folder_fd);
    return obstacle;
}

static void turn_off(struct map_switch *map)
{
    if (!map_file_is_being_written(&map->perf_map))
        return;
    /* The request would also close a jitdump file that someone else has asked for. */
    if (map_file_join(&map->jitdump) && !map_file_is_wicks(&map->jitdump))
        return;
    diagnostics_stop_map(&map->port);
    map_file_discard(&map->jitdump); /* .NET 8 never closes it */
}

/* Up to 10.0.12, .NET 10 gives its jitdump file up whenever it reserves more room for stubs. The
 * setting that prevents that has no effect on a process that was started without it. */
static void renew_jitdump(struct map_switch *map)
{
    struct runtime_info info;
    if (map_file_is_being_written(&map->jitdump) || clock_ns(CLOCK_MONOTONIC) < map->next_try_ns ||
        map_file_join(&map->jitdump))
        return;
    map->has_lost_jitdump = true;
    map->next_try_ns = clock_ns(CLOCK_MONOTONIC) + NS_PER_S;
    int folder_fd = map_file_is_wicks(&map->perf_map) ? open_folder(map) : -1;
    if (folder_fd >= 0 && can_write_jitdump(map, folder_fd) &&
        diagnostics_ask_info(&map->port, &info) && !dotnet_unloads_code(map->pid))
        request_files(map, folder_fd, MAP_JITDUMP);
    if (folder_fd >= 0)
        close(folder_fd);
}

static void watch(struct map_switch *map)
{
    /* The program may need the disk too, so the files take at most half of its room. */
    if (map_file_is_wicks(&map->perf_map) &&
        map_file_size(&map->perf_map) + map_file_size(&map->jitdump) >
            MIN(MAX_FILE_BYTES, free_bytes(map->perf_map.fd)))
        turn_off(map);
    if (map_file_is_being_written(&map->perf_map))
        renew_jitdump(map);
    else if (proc_task_status(map->pid, map->pid).is_live &&
             ++map->closed_looks == LOOKS_UNTIL_CLOSED)
        map->obstacle = "its perf map was turned off, or grew too large";
}

/* Such a process needs no socket. Other runtimes may inherit the setting, and write a perf map. */
static bool was_started_with_map(pid_t pid)
{
    char *setting = read_setting(pid, "PerfMapEnabled");
    bool has_setting = setting;
    free(setting);
    return has_setting && has_finalizer(pid);
}

void map_switch_update(struct map_switch *map)
{
    if (map->perf_map.fd >= 0 && !map->obstacle)
        watch(map);
    if (map_switch_has_file(map) || clock_ns(CLOCK_MONOTONIC) < map->next_try_ns)
        return;
    if (map->port.socket_file_fd >= 0 ||
        diagnostics_find(&map->port, map->pid, map->own_pid, map->root_fd)) {
        const char *obstacle = join(map) ? NULL : turn_on(map);
        /* A process that has ended fails every step, so its last obstacle says nothing. */
        if (!obstacle || map->loader_hazard || proc_task_status(map->pid, map->pid).is_live)
            map->obstacle = obstacle;
    } else if (was_started_with_map(map->pid)) {
        join(map);
    }
    if (map_switch_has_file(map))
        return;
    map->next_try_ns = clock_ns(CLOCK_MONOTONIC) + map->pause_ns;
    map->pause_ns = MIN(2 * map->pause_ns, MAX_PAUSE_NS);
}

void map_switch_end_rest(struct map_switch *map)
{
    if (map_switch_has_file(map))
        map->next_try_ns = 0;
}

bool map_switch_is_complete(const struct map_switch *map)
{
    return map->perf_map.fd >= 0 && map->is_listed && !map->obstacle;
}

bool map_switch_lists_precompiled(const struct map_switch *map)
{
    return map_switch_is_complete(map) && map->jitdump.fd >= 0 && !map->has_lost_jitdump;
}

const char *map_switch_shortfall(const struct map_switch *map)
{
    bool is_wicks = map_file_is_wicks(&map->perf_map);
    if (map->obstacle || map->perf_map.fd < 0 || (map->jitdump.fd >= 0 && !map->has_lost_jitdump))
        return map->obstacle;
    if (is_wicks && map->jitdump.fd < 0)
        return "it could not write a jitdump file, so set DOTNET_PerfMapJitDumpPath to a folder "
               "that is not noexec";
    return is_wicks ? "its jitdump file broke off, so start it with DOTNET_PerfMapStubGranularity=4"
                    : "its jitdump file is off or broke off, so start it with "
                      "DOTNET_PerfMapEnabled=1 and DOTNET_PerfMapStubGranularity=4";
}

void map_switch_release(struct map_switch *map)
{
    /* Of two wicks that leave together, one gets the lock once both have given theirs up. */
    if (map_file_is_wicks(&map->perf_map) && flock(map->perf_map.fd, LOCK_UN) == 0 &&
        flock(map->perf_map.fd, LOCK_EX | LOCK_NB) == 0)
        turn_off(map);
    map_file_close(&map->perf_map);
    map_file_close(&map->jitdump);
    if (map->port.socket_file_fd >= 0)
        close(map->port.socket_file_fd);
    free(map->loader_hazard);
}
