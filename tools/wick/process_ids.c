#include "process_ids.h"

#include <limits.h>
#include <unistd.h>

int process_ids_parse(const struct command *command, char *const *operands, pid_list *pids,
                      struct error *error)
{
    for (; *operands; operands++) {
        char *end;
        long pid = strtol(*operands, &end, 10);
        if (pid <= 0 || pid > INT_MAX || pid == getpid() || *end)
            break;
        if (proc_task_status((pid_t)pid, (pid_t)pid).is_kernels)
            return fail(error, "process %ld is a kernel thread, which wick cannot read", pid);
        vector_push(pids, (pid_t)proc_status_number((pid_t)pid, "Tgid", 0, pid));
    }
    return pids->count && !*operands ? 0
                                     : fail(error, "%s takes process ids\nTry 'wick %s --help'.",
                                            command->name, command->name);
}
