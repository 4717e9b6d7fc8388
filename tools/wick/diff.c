#include "command.h"
#include "import/import.h"
#include "verdict.h"

#include <sys/stat.h>

/* A run that is given twice agrees with itself, and would make noise look like a change. */
static int check_distinct(char *const *paths, int count, struct error *error)
{
    struct identity {
        uint64_t device, inode;
    };
    struct table seen = TABLE_OF(struct identity);
    int status = 0;
    for (int i = 0; i < count && status == 0; i++) {
        struct stat file;
        uint32_t known = seen.count;
        if (stat(paths[i], &file) == 0 && S_ISREG(file.st_mode) &&
            table_intern(&seen, &(struct identity){file.st_dev, file.st_ino}) < known)
            status = fail(error, "%s is given twice, but each run can count only once", paths[i]);
    }
    table_clear(&seen);
    return status;
}

static int read_side(struct verdict_request *request, enum side side, char *const *paths, int count,
                     const struct import_options *import, struct error *error)
{
    if (check_distinct(paths, count, error) < 0)
        return -1;
    for (int i = 0; i < count; i++) {
        struct profile *profile = import_file(paths[i], import, error);
        if (!profile)
            return -1;
        char *title =
            xstrdup(profile->command ? profile_string(profile, profile->command) : paths[i]);
        int status = verdict_add_run(request, side, profile, title, error);
        free(title);
        if (status < 0)
            return fail(error, "cannot compare %s: %s", paths[i], error->message);
    }
    return 0;
}

static int check_inputs_are_kept(const struct output_paths *outputs, char *const *inputs, int count,
                                 struct error *error)
{
    for (int i = 0; i < outputs->count; i++)
        if (output_replaces_input(outputs->items[i], inputs, count))
            return output_refuse_replacing(outputs->items[i], error);
    return 0;
}

/* Returns the place of the only --vs, if it has profiles on both sides, or else 0. */
static int find_divider(char *const *operands, int count)
{
    int place = 0, dividers = 0;
    for (int i = 0; i < count; i++) {
        if (strcmp(operands[i], "--vs") == 0) {
            place = i;
            dividers++;
        }
    }
    return dividers == 1 && place < count - 1 ? place : 0;
}

static int run_diff(const struct command *command, int argc, char **argv)
{
    struct verdict_request request = VERDICT_REQUEST_DEFAULT;
    struct import_options import = {.may_lack_waits = true};
    const struct option_group groups[] = {{verdict_option_specs, &request, NULL},
                                          {output_option_specs, &request.output, NULL},
                                          {import_option_specs, &import, NULL},
                                          {filter_option_specs, &request.filter, NULL},
                                          {0}};
    int count = command_parse(command, groups, argc, argv);
    if (count < 0)
        return EXIT_ERROR;
    int divider = find_divider(argv, count);
    if (!divider)
        return command_fail(EXIT_ERROR, "diff needs profiles on both sides of one --vs\n"
                                        "Try 'wick diff --help'.");
    struct error error;
    bool failed =
        verdict_prepare(&request, &error) < 0 ||
        check_inputs_are_kept(&request.paths, argv, count, &error) < 0 ||
        read_side(&request, BASE, argv, divider, &import, &error) < 0 ||
        read_side(&request, HEAD, argv + divider + 1, count - divider - 1, &import, &error) < 0;
    return verdict_end(&request, failed ? -1 : verdict_deliver(&request, false, &error), &error);
}

COMMAND(diff_command, .name = "diff", .rank = 4, .usage = "[OPTIONS] BASE... --vs HEAD...",
        .summary = "Compare saved profiles, and say whether head is slower",
        .details = "Each profile is one run, in any format that 'wick report' reads. Record the\n"
                   "sides in turn, and list both in that order.\n\n" VERDICT_HELP "Examples:\n"
                   "  wick diff base/*.pb.gz --vs head/*.pb.gz -o diff.html -o diff.md\n"
                   "  wick diff before.folded --vs after.folded -o diff.svg\n",
        .run = run_diff);
