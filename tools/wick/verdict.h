/* What diff and compare share: their options, how a run is taken in, and how they end. */
#ifndef WICK_TOOLS_VERDICT_H
#define WICK_TOOLS_VERDICT_H

#include "common/options.h"
#include "compare/comparison.h"
#include "output_paths.h"
#include "profile/filter.h"

#define VERDICT_HELP                                                                           \
    "An output's ending picks its format: .html, .svg, .md, .json, .bencher.json or .txt.\n\n" \
    "Exits 0 for no regression, 1 for a regression, 2 for an error, and 3 if the runs\n"       \
    "are too noisy or too few to tell, or a part of the work could not be judged.\n\n"

struct verdict_request {
    struct output_options output;
    struct filter filter;
    bool omits_idle_tasks; /* by the filter's last label, which the user did not give */
    double fail_above;
    const char *format;
    int64_t top; /* -1 if not given */
    bool totals;

    struct output_paths paths;
    struct runs runs;
    const struct error *refusal; /* for a failed control run, if more is known than runs has */
};

#define VERDICT_REQUEST_DEFAULT \
    ((struct verdict_request){.filter = FILTER_NONE, .fail_above = 0.05, .top = -1})

extern const struct option_spec verdict_option_specs[];

/* Checks the outputs, before anything slow is done. */
int verdict_prepare(struct verdict_request *request, struct error *error);

/* The filters that choose samples, as options. The caller frees the text. */
char *verdict_filter_text(const struct verdict_request *request);

/* Cuts the profile to the filter's times, adds it to the runs and frees it. */
int verdict_add_run(struct verdict_request *request, enum side side, struct profile *profile,
                    const char *title, struct error *error);

struct outlook {
    enum verdict verdict;
    bool is_settled; /* more runs would hardly change it */
};

/* Judges the runs so far. It is an error if the filters leave nothing of one. */
int verdict_look(const struct verdict_request *request, bool is_repeated, struct outlook *outlook,
                 struct error *error);

/* Judges the runs and writes the outputs. Returns the exit code, or -1. */
int verdict_deliver(const struct verdict_request *request, bool is_repeated, struct error *error);

/* Frees the request and returns the exit code, after printing the error if status is -1. */
int verdict_end(struct verdict_request *request, int status, const struct error *error);

#endif
