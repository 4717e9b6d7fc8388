/* A command as a profile's title: one line, quoted as a shell would need. The caller frees it. */
#ifndef WICK_UTIL_COMMAND_LINE_H
#define WICK_UTIL_COMMAND_LINE_H

#include <sys/types.h>

char *command_line_text(char *const *argv);

/* "" if the process is gone. */
char *command_line_of_process(pid_t pid);

#endif
