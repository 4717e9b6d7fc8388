/* The options of a recording, however it was started. */
#ifndef WICK_COMMON_OPTIONS_H
#define WICK_COMMON_OPTIONS_H

#include "common/events.h"
#include "common/option_table.h"

#include <stdbool.h>
#include <stdint.h>

/* The engines, in the order in which the option table lists the choices of --engine. */
enum engine { ENGINE_AUTO, ENGINE_PERF, ENGINE_TIMER, ENGINE_ITIMER };
enum unwinder { UNWINDER_FAST, UNWINDER_LIBUNWIND };

struct output_options {
    struct text_list paths;
    bool threads;
    bool lines;
    bool source;
};

struct sampling_options {
    int64_t interval_ns;
    uint32_t first_level; /* of the falling rate; see common/budget.h */
    int64_t duration_ns;  /* 0: until the program ends */
    enum engine engine;
    enum unwinder unwinder;
    struct event_list events;
    int64_t period; /* events or bytes between samples; 0 for the event's default */
    int64_t stall_above_ns;
    bool kernel;
    bool paused;
    uint64_t given; /* see struct option_group */
};

struct continuous_options {
    int64_t every_ns; /* 0: one profile for the whole recording */
    int64_t keep;     /* 0: all files */
    const char *push; /* a URL, or NULL */
};

struct options {
    struct output_options output;
    struct sampling_options sampling;
    struct continuous_options continuous;
    int64_t timeout_ns;  /* of a command that wick runs; 0 for none */
    bool quiet;          /* the library prints no summary anyway */
    const char *session; /* set by wick for descendants; see wire/session_key.h */
};

extern const struct option_spec output_option_specs[], continuous_option_specs[],
    summary_option_specs[];

/* The groups of a struct options that users can set, for an array of groups. */
#define RECORDING_OPTION_GROUPS(options)                                                          \
    {output_option_specs, &(options)->output, NULL}, sampling_option_group(&(options)->sampling), \
        {continuous_option_specs, &(options)->continuous, NULL},                                  \
    {                                                                                             \
        summary_option_specs, options, NULL                                                       \
    }

struct option_group sampling_option_group(const struct sampling_options *sampling);

struct options options_default(void);

/* Whether the interval was chosen, even if as the default. */
bool options_give_interval(const struct sampling_options *sampling);

int64_t options_first_interval_ns(const struct sampling_options *sampling);

/* The mean between two samples of allocations. */
static inline int64_t options_period_bytes(const struct sampling_options *sampling)
{
    return sampling->period ?: 512 << 10;
}

/* The length from which a turn of an event loop is a stall, or 0 if stalls are not recorded. */
int64_t options_stall_above_ns(const struct sampling_options *sampling);

/* Whether only perf events can sample this, from outside, so that libwick.so has no part. */
bool options_need_outside(const struct sampling_options *sampling);

/* The option that needs libwick.so in the process, or NULL. */
const char *options_conflict_with_outside(const struct sampling_options *sampling);

/* The same for a running process that gets no library. Beside a sampled event, stall is no
 * conflict there, since a note names the loops that cannot be seen. */
const char *options_conflict_with_attach(const struct sampling_options *sampling);

/* Whether a file is written even though none was named. */
bool options_use_default_output(const struct options *options);

/* Checks what the types of the options cannot, and fills in what follows from them. */
int options_check(struct options *options, struct error *error);

/* Parses and checks WICK_OPTIONS or an agent string. The options point into text. */
int options_from_string(struct options *options, char *text, struct error *error);

#endif
