#include "closing_summary.h"

#include "common/macros.h"
#include "export/shared/stall_summary.h"
#include "export/shared/summary.h"
#include "export/shared/task_summary.h"
#include "export/shared/wall_summary.h"
#include "profile/coverage.h"
#include "profile/known_values.h"
#include "util/text.h"
#include "warnings.h"

#include <inttypes.h>
#include <unistd.h>

enum { TOP_FUNCTIONS = 8, TASK_ROWS = 9 };

static void print_rate(const struct profile *profile, const struct metric *metric,
                       const struct recording_counts *counts)
{
    struct coverage coverage = profile_coverage(profile, metric);
    fprintf(stderr, "wick: engine %s, %" PRId64 " sample%s",
            profile_string(profile, profile->engine), coverage.captures,
            coverage.captures == 1 ? "" : "s");
    /* In wall time, one sample stands for a whole sleep. */
    bool is_cpu_time = known_value_of(profile, metric) == &known_values[VALUE_CPU];
    int decimals = metric->interval > 100 * NS_PER_MS;
    if (is_cpu_time && coverage.sampled >= metric->interval)
        fprintf(stderr, ", %.*f a second", decimals,
                (double)coverage.captures * NS_PER_S / coverage.sampled);
    if (counts->lost_samples)
        fprintf(stderr, "; %" PRIu64 " lost to a full buffer", counts->lost_samples);
    fputc('\n', stderr);
    if (counts->compared)
        fprintf(stderr,
                "wick: the fast unwinder agrees with libunwind on %" PRIu64 " of %" PRIu64
                " stacks\n",
                counts->agreed, counts->compared);
}

/* Without counts, the line on the rate is left out. */
static void print_metric(const char *prefix, const struct profile *profile,
                         const struct metric *metric, const struct recording_counts *counts)
{
    char *totals = summary_totals(profile, metric), *untracked = summary_untracked(profile, metric);
    text_report(prefix, totals);
    if (counts)
        print_rate(profile, metric, counts);
    if (metric->samples.count && !wall_summary_print(stderr, profile, metric, true) &&
        !task_summary_print(stderr, profile, metric, TASK_ROWS))
        summary_print_top_functions(stderr, profile, metric, TOP_FUNCTIONS);
    if (*untracked)
        text_report("untracked: ", untracked);
    free(totals);
    free(untracked);
}

/* Without the current folder, which the user did not type either. */
static const char *shorten(const char *path)
{
    char *folder = getcwd(NULL, 0);
    size_t length = folder ? strlen(folder) : 0;
    bool is_inside = folder && strncmp(path, folder, length) == 0 && path[length] == '/';
    free(folder);
    return is_inside ? path + length + 1 : path;
}

bool print_closing_summary(const struct profile *profile, const struct recording_counts *counts,
                           const struct outputs *outputs, bool quiet)
{
    const struct metric *metric = first_metric(profile);
    if (!quiet) {
        const char *prefix = outputs->continuous.every_ns ? "last period: " : "";
        const struct metric *peak = summary_towering_peak(profile);
        if (peak)
            print_metric(prefix, profile, peak, NULL);
        print_metric(prefix, profile, metric, counts);
        stall_summary_print(stderr, profile);
        for (size_t i = 1; i < profile->metric_count; i++)
            task_summary_print(stderr, profile, &profile->metrics[i], TASK_ROWS);
        char *others = summary_other_metrics(profile);
        if (*others)
            text_report("also, for report --value: ", others);
        free(others);
        vector_each (note, &profile->notes)
            text_report("note: ", profile_string(profile, *note));
    }
    warn_of_missing_source(profile, &outputs->options);
    /* An outage that has passed is no reason to change a service's exit status. */
    bool all_written = outputs->pushed.sent || !outputs->pushed.dropped;
    if (outputs->failed_writes)
        fprintf(stderr, "wick: files of earlier periods that could not be written: %" PRIu64 "\n",
                outputs->failed_writes);
    if (outputs->continuous.push && (!quiet || outputs->pushed.dropped))
        fprintf(stderr, "wick: pushed %" PRIu64 " of %" PRIu64 " profiles\n", outputs->pushed.sent,
                outputs->pushed.sent + outputs->pushed.dropped);
    for (const struct output *file = outputs->files; file < outputs->files + outputs->count;
         file++) {
        all_written &= !file->failure;
        if (file->failure)
            text_report("", file->failure);
        else if (!quiet)
            text_report("wrote ", shorten(file->path));
    }
    return all_written;
}
