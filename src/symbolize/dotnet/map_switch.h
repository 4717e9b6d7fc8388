/* Has a .NET process describe its code for as long as a wick needs that.
 *
 * The perf map names every method that the runtime compiles. The jitdump file adds their code, and
 * the precompiled methods. Each wick holds a shared lock on the perf map, and the last to leave
 * turns both off. Files that the user asked for are only read. */
#ifndef WICK_SYMBOLIZE_DOTNET_MAP_SWITCH_H
#define WICK_SYMBOLIZE_DOTNET_MAP_SWITCH_H

#include "symbolize/dotnet/diagnostics.h"
#include "symbolize/dotnet/map_file.h"

struct map_switch {
    pid_t pid, own_pid;
    int root_fd; /* borrowed; or -1 */
    struct diagnostic_port port;
    int64_t next_try_ns, pause_ns;

    struct map_file perf_map, jitdump;
    unsigned closed_looks; /* at which a live process had closed its perf map */
    bool has_lost_jitdump;
    bool is_listed;       /* the runtime has described the code that it had before */
    const char *obstacle; /* why methods lack names, as a clause; or NULL */
    char *loader_hazard;  /* an obstacle that lasts, so that the files are read once; or NULL */
};

/* own_pid is 0 for a process that must be left alone. */
void map_switch_init(struct map_switch *map, pid_t pid, pid_t own_pid, int root_fd);

/* Call this before each read. It turns the map on once the process is a .NET that is ready. */
void map_switch_update(struct map_switch *map);

/* Call this before a profile's last update, which then renews a broken jitdump file at once. */
void map_switch_end_rest(struct map_switch *map);

static inline bool map_switch_has_file(const struct map_switch *map)
{
    return map->perf_map.fd >= 0 || map->jitdump.fd >= 0;
}

/* Whether the files describe every method that the runtime has compiled. */
bool map_switch_is_complete(const struct map_switch *map);

/* Whether they also describe every precompiled method that it has run. */
bool map_switch_lists_precompiled(const struct map_switch *map);

/* Why methods may lack names, as a clause; or NULL. */
const char *map_switch_shortfall(const struct map_switch *map);

void map_switch_release(struct map_switch *map);

/* Returns why this version must not be asked for its map, or NULL. */
const char *map_hazard_of_version(const struct runtime_info *info);

#endif
