#include "dump/dump.h"
#include "command.h"
#include "export/export.h"
#include "output_paths.h"
#include "process_ids.h"
#include "util/text.h"

struct dump_options {
    struct text_list paths;
    bool threads, lines;
};

static const struct option_spec dump_option_specs[] = {
    {"output", 'o', OPTION_LIST, offsetof(struct dump_options, paths), "FILE",
     "write a profile with one sample for each thread, in the format that the ending names, "
     "instead of the text; repeatable"},
    {"threads", 0, OPTION_FLAG, offsetof(struct dump_options, threads), NULL,
     "with -o, add a frame with the thread's name"},
    {"lines", 0, OPTION_FLAG, offsetof(struct dump_options, lines), NULL,
     "with -o, add file:line to frames"},
    {0},
};

static void add_explanation_as_notes(struct dump *dump)
{
    char *text = NULL, *place;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return;
    dump_print_explanation(out, dump);
    fclose(out);
    const char *heading = "";
    for (char *line = strtok_r(text, "\n", &place); line; line = strtok_r(NULL, "\n", &place)) {
        if (line[strlen(line) - 1] == ':')
            heading = line;
        else
            profile_add_note(dump->profile, "%s%s", *line == ' ' ? heading : "",
                             line + (*line == ' '));
    }
    free(text);
}

static int write_dump(struct dump *dump, const struct output_paths *paths,
                      const struct dump_options *options, struct error *error)
{
    struct export_options format = {.threads = options->threads, .lines = options->lines};
    if (paths->count)
        add_explanation_as_notes(dump);
    else
        dump_print(stdout, dump);
    for (int i = 0; i < paths->count; i++)
        if (export_file(paths->items[i], dump->profile, &format, error) < 0)
            return -1;
    return 0;
}

/* What could be read has been shown by then. */
static int check_roots(const struct dump *dump, const pid_list *pids, struct error *error)
{
    vector_each (pid, pids) {
        const struct dumped_process *process = dump_process(dump, *pid);
        if (!process)
            return fail(error, "there is no process %d", *pid);
        if (process->is_unreadable)
            return fail(error, "cannot read the stacks of process %d: %s", *pid,
                        dump_missing_right(*pid));
    }
    return 0;
}

static int run_dump(const struct command *command, int argc, char **argv)
{
    static struct output_paths paths;
    struct dump_options options = {0};
    const struct option_group groups[] = {{dump_option_specs, &options, NULL}, {0}};
    int operands = command_parse(command, groups, argc, argv);
    if (operands < 0)
        return EXIT_ERROR;
    struct error error;
    pid_list pids = {0};
    int result = process_ids_parse(command, argv, &pids, &error);
    if (result == 0)
        result = output_paths_resolve(&paths, &options.paths, export_check, &error);
    if (result == 0) {
        struct dump *dump = dump_take(pids.items, pids.count);
        result = dump->processes.count ? write_dump(dump, &paths, &options, &error) : 0;
        result = result ?: check_roots(dump, &pids, &error);
        dump_free(dump);
    }
    vector_free(&pids);
    int status = command_finish_output();
    return result < 0 ? command_fail(EXIT_ERROR, "%s", error.message) : status;
}

COMMAND(dump_command, .name = "dump", .rank = 2, .usage = "[OPTIONS] PID...",
        .summary = "Print every thread's stack, and explain who waits for whom",
        .details = "Each PID comes with its descendants. Nothing is loaded into them, they get no\n"
                   "signal, and no sleeping thread is stopped. No variables are shown.\n\n"
                   "Exits with 0 whatever it finds, and with 2 if a PID could not be read.\n\n"
                   "Examples:\n"
                   "  wick dump 4242\n"
                   "  wick dump -o threads.html $(pidof java)\n",
        .run = run_dump);
