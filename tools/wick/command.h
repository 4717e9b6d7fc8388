/* What the subcommands share: registration, argument parsing, help and error messages. */
#ifndef WICK_TOOLS_COMMAND_H
#define WICK_TOOLS_COMMAND_H

#include "common/option_table.h"

#include <stdbool.h>

enum { EXIT_ERROR = 2 };

struct command {
    const char *name;
    int rank;            /* place in the list of commands */
    const char *usage;   /* what follows the name */
    const char *summary; /* NULL hides the command */
    const char *details; /* follows the options in --help: examples, exit codes */
    bool options_first;  /* the first operand ends the options, as a command line to run does */
    int (*run)(const struct command *command, int argc, char **argv); /* argv[0] is the name */
};

/* Registers a command from its own file. */
#define COMMAND(identifier, ...)                            \
    static const struct command identifier = {__VA_ARGS__}; \
    static const struct command *const identifier##_entry   \
        __attribute__((used, section("wick_commands"))) = &identifier

/* Fills the groups from argv, moves the operands to its front, ends them with NULL and returns
 * their number; or returns -1 after printing the error. For --help it prints help and exits.
 * "--vs" counts as an operand. */
int command_parse(const struct command *command, const struct option_group *groups, int argc,
                  char **argv);

/* Prints "wick: MESSAGE" on stderr and returns status. */
int command_fail(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Flushes stdout. Returns 0, or EXIT_ERROR after saying that it could not be written. */
int command_finish_output(void);

#endif
