/* The control run of `wick compare`: before it passes anything, wick slows a side's command itself,
 * and checks that its measure would have seen that. */
#ifndef WICK_TOOLS_CONTROL_RUN_H
#define WICK_TOOLS_CONTROL_RUN_H

#include "compare/control.h"
#include "profile/filter.h"
#include "runner.h"

struct control_run {
    struct runner *runner;
    enum side side;
    struct filter filter;
    int cpu;                          /* the one that the command must use, or -1 */
    struct sampling_options sampling; /* of CPU time, whatever the comparison measures */
    bool uses_counted_runs;           /* as its plain runs, since they are sampled alike */

    struct control control;
    /* Of the plain runs: */
    double cpu_ns[MOST_PLAIN_RUNS];
    double wanted_ns[MOST_PLAIN_RUNS]; /* that, and the time queued for a CPU */
    size_t cut_runs;                   /* that were at work at the filter's last time */
    bool is_shared_by_threads, used_perf;
    bool has_cases;  /* so only the work beside them is tested */
    bool has_traced; /* in a slowed run */

    struct control_result result;
    struct error refusal; /* what to tell the user if result.timed is above 0 */
};

struct control_run control_run_new(struct runner *runner, enum side side,
                                   const struct filter *filter);
void control_run_free(struct control_run *run);

/* Shows it a run of its side that the comparison counts. */
void control_run_observe(struct control_run *run, const struct profile *profile);

/* Runs the command, once if all is well, and fills in result. That stays all zero for a command
 * with too little CPU time to slow. It is an error if the command fails without being slowed. */
int control_run_conduct(struct control_run *run, int cpu, struct error *error);

#endif
