#include "command.h"

#include "util/memory.h"

#include <stdio.h>
#include <string.h>

/* The linker gathers what COMMAND registers. */
extern const struct command *const __start_wick_commands[] __attribute__((weak));
extern const struct command *const __stop_wick_commands[] __attribute__((weak));

enum { MAX_RANK = 16 };

static void print_overview(FILE *out)
{
    fputs("wick is a sampling CPU profiler for Linux.\n\n"
          "Usage: wick COMMAND [OPTIONS] ...\n\nCommands:\n",
          out);
    for (int rank = 0; rank < MAX_RANK; rank++)
        for (const struct command *const *c = __start_wick_commands; c < __stop_wick_commands; c++)
            if ((*c)->rank == rank && (*c)->summary)
                fprintf(out, "  %-9s%s\n", (*c)->name, (*c)->summary);
    fputs("\nExamples:\n"
          "  wick record -- make -j8                writes the flame graph wick.html\n"
          "  wick record -o app.pb.gz -- ./app      saves a profile in pprof's format\n"
          "  LD_PRELOAD=libwick.so WICK_OPTIONS=output=app.html ./app\n\n"
          "'wick COMMAND --help' lists a command's options. 'wick --version' prints the version.\n",
          out);
}

int main(int argc, char **argv)
{
    xmalloc_set_program_name("wick");
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_ERROR;
    }
    const char *name = argv[1];
    if (strcmp(name, "--version") == 0 || strcmp(name, "-V") == 0) {
        puts("wick " WICK_VERSION);
        return 0;
    }
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_overview(stdout);
        return 0;
    }
    for (const struct command *const *c = __start_wick_commands; c < __stop_wick_commands; c++)
        if (strcmp(name, (*c)->name) == 0)
            return (*c)->run(*c, argc - 1, argv + 1);
    return command_fail(EXIT_ERROR, "unknown command '%s'\nTry 'wick --help'.", name);
}
