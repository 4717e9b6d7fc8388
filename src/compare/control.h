/* Judges control runs, in which wick itself slowed the command. Fixed work needs as much CPU time
 * of its own as before. Work that runs for a set time gets less done, and so hides the slowdown. */
#ifndef WICK_COMPARE_CONTROL_H
#define WICK_COMPARE_CONTROL_H

#include "profile/profile.h"

enum { MOST_PLAIN_RUNS = 16, MOST_SLOWED_RUNS = 7 };

/* What kept profiles carry. All zero means that there was no control run. */
struct control_result {
    double slowed; /* the factor by which wick slowed the command */
    double seen;   /* the factor by which wick's measure grew */
    double timed;  /* the share of the CPU time that runs for a set time; above 0 if it failed */
    bool is_of_head;
    bool is_coarse; /* spins came milliseconds apart, but for those before the C library's clocks */
};

/* The result if wick could not slow the command. It alone has seen nothing. */
#define CONTROL_UNTESTED ((struct control_result){.slowed = 1, .timed = 1})

/* The CPU time of each function, line and call, with its callees', in each run. */
struct control {
    struct string_table names;
    struct table parts;
    size_t plain_count, slowed_count;
    double factors[MOST_SLOWED_RUNS];
    double plain_elapsed[MOST_PLAIN_RUNS], slowed_elapsed[MOST_SLOWED_RUNS];
    /* The share of the CPU time that has a stack: */
    double plain_sampled[MOST_PLAIN_RUNS], slowed_sampled[MOST_SLOWED_RUNS];
    double queued[MOST_PLAIN_RUNS]; /* a plain run's time queued for a CPU, over its CPU time */
};

struct control control_new(void);
void control_free(struct control *control);

/* Runs past the limits are ignored. A slowed run's profile must not hold the time that wick spun.
 */
void control_add_plain(struct control *control, const struct profile *profile);
void control_add_slowed(struct control *control, const struct profile *profile, double factor);

struct control_finding {
    bool is_settled; /* otherwise it needs another slowed run */
    bool has_doubts; /* some slowed run did not look like fixed work */
    struct control_result result;
    const char *function; /* that runs for a set time; NULL if it is unknown or there is none */
};

/* Needs a run of each kind. */
struct control_finding control_judge(const struct control *control);

/* The filter is the one under which the control run judged, as options; or "" for none. */
void control_result_store(struct control_result result, const char *filter,
                          struct profile *profile);

/* Takes the result out of the profile. If there is one, filter is set, and lasts as long as the
 * profile. */
struct control_result control_result_take(struct profile *profile, const char **filter);

#endif
