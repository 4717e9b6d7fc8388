#include "command.h"

#include "util/memory.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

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

/* So that nothing of ours gets the number of a standard stream. A child finds them closed. */
static void fill_closed_streams(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/", O_PATH | O_CLOEXEC);
}

static int run_command(int argc, char **argv)
{
    for (const struct command *const *c = __start_wick_commands; c < __stop_wick_commands; c++)
        if (strcmp(argv[0], (*c)->name) == 0)
            return (*c)->run(*c, argc, argv);
    return command_fail(EXIT_ERROR, "unknown command '%s'\nTry 'wick --help'.", argv[0]);
}

int main(int argc, char **argv)
{
    xmalloc_set_program_name("wick");
    fill_closed_streams();
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_ERROR;
    }
    const char *name = argv[1];
    if (strcmp(name, "--version") == 0 || strcmp(name, "-V") == 0) {
        puts("wick " WICK_VERSION);
        return command_finish_output();
    }
    if (strcmp(name, "help") == 0 && argc > 2)
        return run_command(2, (char *[]){argv[2], "--help", NULL});
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_overview(stdout);
        return command_finish_output();
    }
    return run_command(argc - 1, argv + 1);
}
