#include "symbolize/dotnet/diagnostics.h"

#include "common/macros.h"
#include "util/clock.h"
#include "util/proc.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { PATIENCE_S = 2, PROCESS_COMMANDS = 4, SERVER_COMMANDS = 0xff, SERVER_OK = 0 };
enum command { PROCESS_INFO_2 = 4, ENABLE_PERF_MAP = 5, DISABLE_PERF_MAP = 6 };

struct header {
    char magic[14];
    uint16_t size; /* with the payload */
    uint8_t command_set, command;
    uint16_t reserved;
};

bool diagnostics_find(struct diagnostic_port *port, pid_t pid, pid_t own_pid, int root_fd)
{
    char *folder = proc_variable(pid, "TMPDIR");
    long long start_ticks = proc_task_status(pid, pid).start_ns / (NS_PER_S / sysconf(_SC_CLK_TCK));
    const char *start = folder && *folder ? folder : "/tmp";
    /* The runtime cuts the path to the size of a socket's address, and so does this. */
    char path[sizeof((struct sockaddr_un *)0)->sun_path];
    (void)!snprintf(path, sizeof path, "%s%sdotnet-diagnostic-%d-%lld-socket", start,
                    start[strlen(start) - 1] == '/' ? "" : "/", own_pid, start_ticks);
    *port = (struct diagnostic_port){
        pid, open_under_root(root_fd, path, O_PATH | O_NOFOLLOW | O_CLOEXEC)};
    free(folder);
    return port->socket_file_fd >= 0;
}

/* Each request takes a connection of its own. Returns that, or -1. */
static int send_request(const struct diagnostic_port *port, enum command command,
                        const uint32_t *argument)
{
    struct {
        struct header header;
        uint32_t argument;
    } request = {{"DOTNET_IPC_V1", argument ? sizeof request : sizeof request.header,
                  PROCESS_COMMANDS, command, 0},
                 argument ? *argument : 0};
    int fd = connect_to_process(port->socket_file_fd, port->pid);
    if (fd < 0 || send(fd, &request, request.header.size, MSG_NOSIGNAL) == request.header.size)
        return fd;
    close(fd);
    return -1;
}

/* Returns the size of the answer, or -1. The runtime closes the connection after it. */
static ssize_t ask(const struct diagnostic_port *port, enum command command, void *answer,
                   size_t capacity)
{
    int fd = send_request(port, command, NULL);
    if (fd < 0)
        return -1;
    fcntl(fd, F_SETFL, 0);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){PATIENCE_S, 0},
               sizeof(struct timeval));
    ssize_t size = recv(fd, answer, capacity, MSG_WAITALL);
    close(fd);
    return size;
}

bool diagnostics_parse_info(const uint8_t *answer, size_t size, struct runtime_info *info)
{
    /* A pid and a cookie come before these texts. Each is a count, and that many UTF-16 units. */
    enum { COMMAND_LINE, SYSTEM, ARCHITECTURE, ENTRY_ASSEMBLY, VERSION, IDENTITY_BYTES = 8 + 16 };
    size_t at = sizeof(struct header) + IDENTITY_BYTES;
    if (size < at || answer[offsetof(struct header, command_set)] != SERVER_COMMANDS ||
        answer[offsetof(struct header, command)] != SERVER_OK)
        return false;
    *info = (struct runtime_info){0};
    char version[32] = "";
    for (int field = COMMAND_LINE; field <= VERSION; field++) {
        uint32_t units;
        if (size - at < sizeof units)
            return false;
        memcpy(&units, answer + at, sizeof units);
        at += sizeof units;
        if ((size - at) / 2 < units)
            return false;
        info->has_entry_assembly |= field == ENTRY_ASSEMBLY && units > 1;
        for (size_t i = 0; field == VERSION && i < MIN(units, sizeof version - 1); i++)
            version[i] = (char)answer[at + 2 * i];
        at += 2 * (size_t)units;
    }
    char *next = version;
    info->major = strtoul(next, &next, 10);
    info->minor = *next == '.' ? strtoul(next + 1, &next, 10) : 0;
    info->patch = *next == '.' ? strtoul(next + 1, &next, 10) : 0;
    return info->major > 0;
}

bool diagnostics_ask_info(const struct diagnostic_port *port, struct runtime_info *info)
{
    uint8_t answer[UINT16_MAX];
    ssize_t size = ask(port, PROCESS_INFO_2, answer, sizeof answer);
    return size > 0 && diagnostics_parse_info(answer, size, info);
}

int diagnostics_start_map(const struct diagnostic_port *port, enum map_format format)
{
    return send_request(port, ENABLE_PERF_MAP, &(uint32_t){format});
}

void diagnostics_stop_map(const struct diagnostic_port *port)
{
    uint8_t answer[sizeof(struct header) + sizeof(uint32_t)];
    ask(port, DISABLE_PERF_MAP, answer, sizeof answer);
}
