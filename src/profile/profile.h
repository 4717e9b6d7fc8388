/* The one model between every reader and every writer.
 *
 * A sample gives a value of one metric to a stack, an origin and a time. Everything is interned,
 * and id 0 of each kind means "none": the empty string, the empty stack, no labels, an unknown
 * origin. Pointers from the accessors last until the next addition of that kind. Strings are
 * whatever bytes a program supplied: each writer makes them safe for its format. Not thread-safe.
 */
#ifndef WICK_PROFILE_PROFILE_H
#define WICK_PROFILE_PROFILE_H

#include "common/frame_kinds.h"
#include "util/string_table.h"
#include "util/table.h"

typedef uint32_t string_id, module_id, function_id, frame_id, stack_id, labels_id, origin_id;

#define EMPTY_NOTE "There are no samples" /* starts a note that a merge may make untrue */
#define FEW_SAMPLES_NOTE "Fewer than"     /* starts one on the error of a single recording */

#define MARKER_TRUNCATED "[truncated]" /* first in a stack that did not reach its root */
#define MARKER_SKIPPED "[skipped]"     /* stands for the middle of a very deep stack */
#define MARKER_UNSAMPLED "[unsampled]" /* a whole stack: CPU time that no sample saw */
#define MARKER_LOST "[lost]"           /* a whole stack: samples that were dropped */
#define MARKER_UNTRACKED "[untracked]" /* first in a stack of memory that no call explains */
/* A whole stack, in a view of the program's own code: a sample that has none of it. */
#define MARKER_NO_OWN_CODE "[no own code]"

#define NAME_UNKNOWN "[unknown]"

/* The label that says which case of a benchmark harness a sample belongs to. */
#define CASE_LABEL "benchmark"

/* The most that a profile's values may add up to. Two totals can still be added. */
#define MAX_TOTAL (INT64_MAX / 2)
#define MAX_TOTAL_MESSAGE "the counts add up to more than the limit of 2^62"

/* Profiles store these numbers, but for UNIT_BYTES: see profile/metrics.h. */
enum unit {
    UNIT_NANOSECONDS,
    UNIT_EVENTS,  /* page faults, cycles, allocations */
    UNIT_SAMPLES, /* read from a file that does not say; value / interval is the file's count */
    UNIT_BYTES,
};

struct module {
    string_id path;
    string_id build_id; /* lower-case hexadecimal */
};

/* Whose code the user says that a function is. */
enum ownership_claim { UNCLAIMED, CLAIMED_OWN, CLAIMED_LIBRARY };

/* Several of these may be one function to a user: see profile/identity.h. */
struct function {
    string_id name;      /* as shown */
    string_id full_name; /* with parameters and template arguments, or 0 if the same */
    string_id file;
    module_id module;
    uint32_t kind; /* enum function_kind */
    /* In a language whose files may hold namesakes, profile_add_function copies start_line here. */
    uint32_t identifying_line;
    /* Not part of the key: */
    uint32_t start_line;
    uint32_t claim; /* enum ownership_claim; it is not saved */
    uint64_t elf_address;
};

struct frame {
    function_id function;
    uint32_t line; /* in the function's file; for a caller, that of the call */
    uint32_t flags;
    /* Of the instruction, in its module; or 0. Of the frames at one, only the innermost has it. */
    uint32_t elf_address;
};

/* A node of the call tree. A caller's id is always below its callees'. */
struct stack {
    stack_id caller;
    frame_id frame;
};

/* A list of labels, with each key once. */
struct labels {
    labels_id rest;
    string_id key, value;
};

struct origin {
    string_id program; /* if not 0, shown as the first frame of the origin's stacks */
    string_id thread_name;
    uint32_t pid, tid;
    labels_id labels;
};

struct sample {
    stack_id stack;
    origin_id origin;
    int64_t time_ns; /* since start_unix_ns, rounded down to time_step_ns */
    /* Sums over the samples merged into this one: */
    int64_t value;
    int64_t count; /* stacks captured; 0 for time that no sample saw */
};

/* Saved profiles hold these numbers. Times are nanoseconds. */
enum figure_kind {
    FIGURE_ELAPSED,
    FIGURE_UNQUEUED,    /* elapsed, less the time queued for a CPU */
    FIGURE_PEAK_MEMORY, /* resident bytes of the largest process */
    FIGURE_OPERATIONS,
    FIGURE_CASE,         /* a harness's time for one operation */
    FIGURE_CASE_STEP,    /* what the last digit of that time was worth, as it was printed */
    FIGURE_SKIPPED_CASE, /* in place of FIGURE_CASE; this value and the next two are 1 */
    FIGURE_UNTIMED_CASE, /* likewise: the case ran, but the harness gave no usable time */
    FIGURE_CASE_SCOPE,   /* its name is the package or file of the case in the figure before it */
    /* The comparison's control run; see compare/control.h: */
    FIGURE_CONTROL_SLOWED,
    FIGURE_CONTROL_SEEN,
    FIGURE_CONTROL_TIMED,
    FIGURE_SURVIVORS, /* processes that were still running when the recording ended */
    /* The live heap over time. Each three of these give its highest from a time to the next: */
    FIGURE_LEVEL_TIME,
    FIGURE_LEVEL_TRACKED,
    FIGURE_LEVEL_RESIDENT,
    FIGURE_STALL_ABOVE, /* the limit for a turn; only if an event loop was seen */
    FIGURE_CASE_MEAN,   /* of a case whose FIGURE_CASE is a median */
    FIGURE_CASE_MEAN_STEP,
    FIGURE_CONTROL_COARSE, /* 1; see compare/control.h */
    FIGURE_KIND_COUNT,
};

/* What was measured of a run besides its samples. */
struct figure {
    uint32_t kind;
    string_id name; /* of the case, or 0 for the whole run */
    double value;   /* above 0 */
};

/* One thing that a profile measures, with its samples. */
struct metric {
    string_id name; /* "cpu", "alloc_space", a perf event's name, or 0 if unknown */
    enum unit unit;
    uint32_t is_level; /* a state at one time, such as memory in use, not a sum over time */
    int64_t interval;  /* the value of one count in collapsed stacks; above 0 */
    struct table samples;
};

enum { MAX_METRICS = 16 };

struct profile {
    /* There is at least one. They share the stacks and origins, and never move. */
    struct metric metrics[MAX_METRICS];
    size_t metric_count;

    string_id command;
    string_id engine;
    int64_t start_unix_ns;
    int64_t duration_ns; /* 0 if samples have no times */
    int64_t time_step_ns;
    VECTOR(string_id) notes; /* sentences on what the profile missed, and why */
    VECTOR(struct figure) figures;

    struct string_table strings;
    struct table modules, functions, frames, stacks, labels, origins, known_notes;
    uint32_t coarsen_at; /* sample count at which time_step_ns grows; 0 for never */
};

/* The metric that an output shows if it has room for only one. --value chooses it. */
#define first_metric(profile) (&(profile)->metrics[0])

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name being declared */
#define metrics_each(metric, profile)                                      \
    for (__typeof__(first_metric(profile)) metric = first_metric(profile); \
         metric < (profile)->metrics + (profile)->metric_count; metric++)

/* The loop's body must not add samples to this metric. */
#define samples_each(item, metric)                            \
    for (const struct sample *item = (metric)->samples.items; \
         item && item < metric_sample(metric, (metric)->samples.count); item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* An empty profile with one metric. A new metric is of nanoseconds, with an interval of 1 ms. */
struct profile *profile_new(void);
void profile_free(struct profile *profile);

/* The profile must have fewer than MAX_METRICS. */
struct metric *profile_add_metric(struct profile *profile);
void profile_drop_last_metric(struct profile *profile);

string_id profile_add_string(struct profile *profile, const char *text); /* NULL is "" */
string_id profile_add_text(struct profile *profile, const char *text, size_t length);
module_id profile_add_module(struct profile *profile, struct module module);
function_id profile_add_function(struct profile *profile, struct function function);
frame_id profile_add_frame(struct profile *profile, struct frame frame);
stack_id profile_add_stack(struct profile *profile, stack_id caller, frame_id frame);
labels_id profile_add_label(struct profile *profile, labels_id rest, string_id key,
                            string_id value);
origin_id profile_add_origin(struct profile *profile, struct origin origin);
void profile_add_sample(struct profile *profile, struct metric *metric, struct sample sample);

/* A frame that has nothing but a name. */
frame_id profile_add_named_frame(struct profile *profile, const char *name,
                                 enum function_kind kind);

/* Each adds the note unless the profile has it already. */
void profile_add_interned_note(struct profile *profile, string_id note);
void profile_add_note(struct profile *profile, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Both give 0 if there is none. */
double profile_figure(const struct profile *profile, enum figure_kind kind, string_id name);
string_id profile_label(const struct profile *profile, labels_id labels, const char *key);

/* Wide, so that it can be checked against MAX_TOTAL. */
__int128_t metric_total(const struct metric *metric);

static inline const char *profile_string(const struct profile *profile, string_id id)
{
    return profile->strings.strings.items[id];
}

#define PROFILE_ACCESSOR(kind, table)                                                           \
    static inline const struct kind *profile_##kind(const struct profile *profile, uint32_t id) \
    {                                                                                           \
        return table_at(&profile->table, id);                                                   \
    }
PROFILE_ACCESSOR(module, modules)
PROFILE_ACCESSOR(function, functions)
PROFILE_ACCESSOR(frame, frames)
PROFILE_ACCESSOR(stack, stacks)
PROFILE_ACCESSOR(labels, labels)
PROFILE_ACCESSOR(origin, origins)
#undef PROFILE_ACCESSOR

/* Unlike the ids above, index 0 is an ordinary sample. */
static inline const struct sample *metric_sample(const struct metric *metric, uint32_t index)
{
    return table_at(&metric->samples, index);
}

static inline const struct frame *profile_leaf_frame(const struct profile *profile, stack_id stack)
{
    return profile_frame(profile, profile_stack(profile, stack)->frame);
}

/* The function at the leaf of a stack. */
static inline const struct function *profile_leaf(const struct profile *profile, stack_id stack)
{
    return profile_function(profile, profile_leaf_frame(profile, stack)->function);
}

#endif
