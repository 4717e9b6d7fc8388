#include "command.h"

#include "common/macros.h"
#include "common/options.h"
#include "common/output_path.h"
#include "compare/matched.h"
#include "export/export.h"
#include "export/shared/quantity.h"
#include "export/shared/summary.h"
#include "export/views/views.h"
#include "import/import.h"
#include "output_paths.h"
#include "profile/coverage.h"
#include "profile/filter.h"
#include "profile/own_view.h"
#include "profile/pattern.h"
#include "profile/regroup.h"
#include "warnings.h"

#include <signal.h>
#include <unistd.h>

enum { DEFAULT_ROWS = 30 };
enum order { BY_SELF, BY_TOTAL };

struct report {
    struct output_options output;
    struct filter filter;
    struct import_options import;
    const char *format;
    int64_t top; /* -1 if not given */
    enum order order;
    const char *callers, *callees, *annotate, *source_directory;
    bool tree, stacks, instructions, full_names, own;
    struct text_list own_code, library_code;
    enum grouping grouping;
    const char *title;
    struct output_paths paths;
};

#define AT(field) offsetof(struct report, field)
static const struct option_spec report_option_specs[] = {
    {"format", 0, OPTION_TEXT, AT(format), "ENDING",
     "write to stdout in this format, such as folded, md or json"},
    {"top", 'n', OPTION_NUMBER, AT(top), "N", "rows in a table; 0 for all (default 30 on stdout)"},
    {"sort", 0, OPTION_CHOICE, AT(order), "self|total", "the order of a table (default self)"},
    {"by", 0, OPTION_CHOICE, AT(grouping), GROUPING_NAMES, "what to add up by (default function)"},
    {"own", 0, OPTION_FLAG, AT(own), NULL,
     "give each sample to the nearest function of the program's own code"},
    {"own-code", 0, OPTION_LIST, AT(own_code), "NAME", "as --own, and count this as own code"},
    {"library-code", 0, OPTION_LIST, AT(library_code), "NAME", "as --own, and do not count this"},
    {"full-names", 0, OPTION_FLAG, AT(full_names), NULL,
     "tell overloads and a template's instances apart"},
    {"tree", 0, OPTION_FLAG, AT(tree), NULL, "print the call tree"},
    {"stacks", 0, OPTION_FLAG, AT(stacks), NULL, "print the heaviest stacks"},
    {"callers", 0, OPTION_TEXT, AT(callers), "NAME", "print who calls this function"},
    {"callees", 0, OPTION_TEXT, AT(callees), "NAME", "print what this function calls"},
    {"annotate", 0, OPTION_TEXT, AT(annotate), "NAME",
     "print this function's source, line by line"},
    {"asm", 0, OPTION_FLAG, AT(instructions), NULL, "with --annotate, print its instructions"},
    {"source-dir", 0, OPTION_TEXT, AT(source_directory), "DIR",
     "where --annotate and --source look first"},
    {0},
};

static struct export_options export_options_of(const struct report *report, size_t default_rows)
{
    return (struct export_options){
        .threads = report->output.threads,
        .lines = report->output.lines,
        .own = report->own && !report->grouping,
        .source = report->output.source,
        .title = report->title,
        .heading = report->grouping ? grouping_name(report->grouping) : NULL,
        .rows = report->top < 0 ? default_rows
                : report->top   ? (size_t)report->top
                                : SIZE_MAX,
        .source_directory = report->source_directory,
        .by_total = report->order == BY_TOTAL,
    };
}

static bool has_views(const struct report *report)
{
    return report->callers || report->callees || report->annotate || report->tree || report->stacks;
}

/* Before any input is read, which may be slow or possible only once. */
static int check_outputs(struct report *report, struct error *error)
{
    if (report->format && has_views(report))
        return fail(
            error,
            "--tree, --stacks, --callers, --callees and --annotate print text, so omit --format");
    if (report->instructions && !report->annotate)
        return fail(error, "--asm needs --annotate NAME");
    if (report->format && !export_writer_named(report->format, error))
        return -1;
    return output_paths_resolve(&report->paths, &report->output.paths, export_check, error);
}

/* Whether it is what collapsed stacks can say: whole counts, and frames that are only names. */
static bool is_plain_counts(const struct profile *profile)
{
    for (frame_id id = 0; id < profile->frames.count; id++) {
        const struct frame *frame = profile_frame(profile, id);
        const struct function *function = profile_function(profile, frame->function);
        if (frame->flags || function->module || function->file ||
            (function->kind != FUNCTION_NATIVE && function->kind != FUNCTION_MARKER))
            return false;
    }
    return first_metric(profile)->unit == UNIT_SAMPLES && first_metric(profile)->interval == 1 &&
           profile->origins.count == 1;
}

static profile_writer *writer_of(const char *path)
{
    return export_writer_named(output_path_ending(path) + 1, &(struct error){0});
}

/* Whether this output is sure to hold all that the inputs did. A profile has times only if each
 * input is a recording by wick. A page may hold source text, which is not read back. */
static bool keeps_everything(const struct report *report, const struct profile *profile,
                             const char *path)
{
    if (filter_is_set(&report->filter) || report->import.interval_ns || report->import.value_type ||
        report->grouping || report->full_names || report->own)
        return false;
    profile_writer *write = writer_of(path);
    if (write == collapsed_write)
        return is_plain_counts(profile);
    if (write == pprof_write)
        return profile->duration_ns;
    return write == html_write && profile->duration_ns && report->output.source;
}

static int check_inputs_are_kept(const struct report *report, const struct profile *profile,
                                 char *const *inputs, int count, struct error *error)
{
    for (int i = 0; i < report->paths.count; i++) {
        const char *path = report->paths.items[i];
        if (output_replaces_input(path, inputs, count) && !keeps_everything(report, profile, path))
            return output_refuse_replacing(path, error);
    }
    return 0;
}

/* RELATION_ITSELF stands for the annotated source. */
static int print_view(const struct report *report, const struct profile *profile,
                      const char *pattern, enum relation relation, struct error *error)
{
    if (!pattern)
        return 0;
    bool *chosen = XCNEWVEC(bool, profile->functions.count);
    int matches = pattern_choose_functions(profile, pattern, chosen, error);
    int status = matches ? MIN(matches, 0) : fail(error, "no function matches '%s'", pattern);
    if (status == 0 && relation != RELATION_ITSELF)
        print_related_functions(stdout, profile, first_metric(profile), chosen, relation,
                                export_options_of(report, DEFAULT_ROWS).rows);
    else if (status == 0 && report->instructions)
        status =
            print_annotated_instructions(stdout, profile, first_metric(profile), chosen, error);
    else if (status == 0 && !print_annotated_source(stdout, profile, first_metric(profile), chosen,
                                                    report->source_directory))
        status = fail(error,
                      "the profile has no line numbers for '%s': they need a .pb.gz or .html "
                      "profile, and -g for native code; a compiled template may have none",
                      pattern);
    free(chosen);
    return status;
}

static int print_report(const struct report *report, const struct profile *profile,
                        struct error *error)
{
    if (has_views(report)) {
        struct call_tree_options frames = {report->output.threads, report->output.lines, false};
        summary_print(stdout, profile);
        if (report->tree)
            print_call_tree(stdout, profile, first_metric(profile), frames,
                            export_options_of(report, 0).rows);
        if (report->stacks)
            print_heaviest_stacks(stdout, profile, first_metric(profile), frames,
                                  export_options_of(report, 0).rows);
        if (print_view(report, profile, report->callers, RELATION_CALLERS, error) < 0 ||
            print_view(report, profile, report->callees, RELATION_CALLEES, error) < 0)
            return -1;
        return print_view(report, profile, report->annotate, RELATION_ITSELF, error);
    }
    if (!report->format && report->output.paths.count)
        return 0;
    struct export_options options = export_options_of(report, report->format ? 0 : DEFAULT_ROWS);
    profile_writer *write = export_writer_named(report->format ? report->format : "txt", error);
    return write(stdout, profile, &options, error);
}

/* A page has a switch for own code, so it gets the profile with all its frames. */
static int write_files(const struct report *report, const struct profile *profile,
                       const struct profile *with_libraries, struct error *error)
{
    struct export_options options = export_options_of(report, 0);
    warn_of_missing_source(profile, &options);
    for (int i = 0; i < report->paths.count; i++) {
        const char *path = report->paths.items[i];
        bool has_switch = options.own && writer_of(path) == html_write;
        if (export_file(path, has_switch ? with_libraries : profile, &options, error) < 0)
            return -1;
    }
    return 0;
}

static int write_report(const struct report *report, struct profile *profile, struct error *error)
{
    if (matched_has_both_sides(profile))
        fputs("wick: this is a comparison, whose sides are added up here; choose one with "
              "--label side=base or --label side=head\n",
              stderr);
    struct profile *shown = report->own ? own_view_of(profile) : profile;
    profile_regroup(shown, report->grouping);
    bool failed =
        write_files(report, shown, profile, error) < 0 || print_report(report, shown, error) < 0;
    if (shown != profile)
        profile_free(shown);
    if (failed)
        return -1;
    return fflush(stdout) != 0 || ferror(stdout) ? fail(error, "cannot write to stdout: %m") : 0;
}

/* Time that no sample saw is in no function and has no label, so choosing by those drops it. */
static void note_dropped_gaps(struct profile *profile, struct coverage whole)
{
    struct coverage kept = profile_coverage(profile, first_metric(profile));
    int64_t missed = whole.total - whole.sampled;
    if (kept.sampled == kept.total && missed > whole.total / 100)
        profile_add_note(
            profile,
            "%s of the unfiltered profile was not sampled, and some of that may belong here.",
            quantity_share(missed, whole.total).text);
}

static int correct_ownership(struct profile *profile, const char *option,
                             const struct text_list *patterns, enum ownership_claim claim,
                             struct error *error)
{
    for (int i = 0; i < patterns->count; i++) {
        int count = own_code_correct(profile, patterns->items[i], claim, error);
        if (count < 0)
            return -1;
        if (!count)
            warn_of_unmatched(option, patterns->items[i]);
    }
    return 0;
}

static int reshape(const struct report *report, struct profile **profile, struct error *error)
{
    if (report->full_names)
        profile_use_full_names(*profile);
    if (correct_ownership(*profile, "library-code", &report->library_code, CLAIMED_LIBRARY, error) <
            0 ||
        correct_ownership(*profile, "own-code", &report->own_code, CLAIMED_OWN, error) < 0)
        return -1;
    warn_of_unmatched_filters(*profile, &report->filter);
    struct coverage whole = profile_coverage(*profile, first_metric(*profile));
    if (profile_filter(profile, &report->filter, error) < 0)
        return -1;
    if (report->filter.functions.count || report->filter.focused.count ||
        report->filter.labels.count)
        note_dropped_gaps(*profile, whole);
    return 0;
}

static int run_report(const struct command *command, int argc, char **argv)
{
    struct report report = {.filter = FILTER_NONE, .top = -1};
    const struct option_group groups[] = {{output_option_specs, &report.output, NULL},
                                          {report_option_specs, &report, NULL},
                                          {import_option_specs, &report.import, NULL},
                                          {filter_option_specs, &report.filter, NULL},
                                          {0}};
    int count = command_parse(command, groups, argc, argv);
    if (count < 0)
        return EXIT_ERROR;
    if (count == 0 && isatty(STDIN_FILENO))
        return command_fail(EXIT_ERROR, "report needs a profile\nTry 'wick report --help'.");
    if (count == 0)
        argv[count++] = "-";
    report.own |= report.own_code.count || report.library_code.count;
    report.title = strcmp(argv[0], "-") != 0 ? lbasename(argv[0]) : NULL;
    signal(SIGXFSZ, SIG_IGN); /* so the write fails, and its temporary file is removed */

    struct error error;
    struct profile *profile = NULL;
    bool failed = check_outputs(&report, &error) < 0 ||
                  !(profile = import_files(argv, count, &report.import, &error)) ||
                  check_inputs_are_kept(&report, profile, argv, count, &error) < 0 ||
                  reshape(&report, &profile, &error) < 0 ||
                  write_report(&report, profile, &error) < 0;
    profile_free(profile);
    fflush(stdout);
    return failed ? command_fail(EXIT_ERROR, "%s", error.message) : 0;
}

COMMAND(report_command, .name = "report", .rank = 3, .usage = "[OPTIONS] PROFILE...",
        .summary = "Merge, filter and convert profiles, or print their top functions",
        .details =
            "A PROFILE is pprof, one of wick's pages, collapsed stacks, 'perf script' text, JFR,\n"
            "a .cpuprofile, or a file of speedscope, stackprof, bpftrace or gperftools, plain or\n"
            "gzipped; - or none is stdin. A NAME that is not exactly a function, a library or a\n"
            "source file of the profile is a regular expression. Filters can be repeated.\n\n"
            "Examples:\n"
            "  wick report wick.html                           the top functions\n"
            "  wick report wick.html --own                     those that you wrote\n"
            "  wick report wick.html --callers malloc          who calls one\n"
            "  wick report wick.html --annotate parse          its source, line by line\n"
            "  wick report run*.pb.gz -o all.html -o all.svg   merges and converts\n"
            "  wick report app.pb.gz --thread worker --from 10s --to 20s\n",
        .run = run_report);
