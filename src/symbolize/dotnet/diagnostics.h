/* Requests to a .NET process through its diagnostic socket. The protocol is described in
 * documentation/design-docs/ipc-protocol.md of the dotnet/diagnostics repository. */
#ifndef WICK_SYMBOLIZE_DOTNET_DIAGNOSTICS_H
#define WICK_SYMBOLIZE_DOTNET_DIAGNOSTICS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct diagnostic_port {
    pid_t pid;
    int socket_file_fd; /* opened with O_PATH */
};

/* Returns false if the process has no such socket. root_fd is its "/", or -1. */
bool diagnostics_find(struct diagnostic_port *port, pid_t pid, pid_t own_pid, int root_fd);

struct runtime_info {
    unsigned major, minor, patch;
    bool has_entry_assembly;
};

/* Both return false if there is no valid answer. */
bool diagnostics_ask_info(const struct diagnostic_port *port, struct runtime_info *info);
bool diagnostics_parse_info(const uint8_t *answer, size_t size, struct runtime_info *info);

enum map_format { MAP_BOTH = 1, MAP_JITDUMP = 2, MAP_PERF_MAP = 3 };

/* Returns a connection, or -1. The runtime answers on it once it has listed all its code. */
int diagnostics_start_map(const struct diagnostic_port *port, enum map_format format);

/* This closes the runtime's files of both formats, whoever asked for them. */
void diagnostics_stop_map(const struct diagnostic_port *port);

#endif
