/* Preloaded, it prints the process's resident memory, and its peak, when it exits. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

__attribute__((destructor)) static void report(void)
{
    /* Not for the profiler's own processes. */
    if (!strstr("sqlite3 clang++", program_invocation_short_name))
        return;
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        if (strstr(line, "VmHWM") || strstr(line, "Rss"))
            dprintf(STDOUT_FILENO, "%s", line);
}
