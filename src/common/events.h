/* What a recording can measure, as --event names it. The rows are in common/events.def. */
#ifndef WICK_COMMON_EVENTS_H
#define WICK_COMMON_EVENTS_H

#include "common/error.h"

#include <stdbool.h>
#include <stdint.h>

/* EVENT_CPU, which is 0, EVENT_WALL, EVENT_NONE, EVENT_ALLOC and so on. */
enum event {
#define EVENT(id, ...) EVENT_##id,
#include "common/events.def"
    EVENT_COUNT,
};

/* The metrics of all events: VALUE_CPU, VALUE_ALLOC_SPACE and so on. */
enum known_value {
#define EVENT(id, name, metrics, ...) metrics
#define METRIC(id, ...) VALUE_##id,
#include "common/events.def"
    KNOWN_VALUE_COUNT,
};

/* A perf event whose values are counts. */
struct counted_event {
    uint32_t type, config; /* as in struct perf_event_attr */
    uint32_t default_period;
    bool happens_in_kernel; /* so that it never shows in user mode */
};

struct event_description {
    const char *name, *alias;
    const char *option;    /* "event=NAME", for messages */
    const char *why_empty; /* ends the note that there are no samples */
    struct counted_event counted;
    uint32_t metrics; /* a bit for each enum known_value */
    bool is_hooked;   /* the library sees it in the program's own calls */
    bool is_watched;  /* the worker reads it from outside, and needs no library for that */
    bool needs_ticks; /* so CPU time is sampled for it, even if the profile does not show that */
    bool period_is_bytes;
};

extern const struct event_description event_table[EVENT_COUNT];

static inline const char *event_name(enum event event)
{
    return event_table[event].name;
}

static inline bool event_is_hooked(enum event event)
{
    return event_table[event].is_hooked;
}

/* Such an event combines with any other. The rest are sampled by timers or perf events, and a
 * recording has one of those at most. */
static inline bool event_is_added(enum event event)
{
    return event_table[event].is_hooked || event_table[event].is_watched;
}

static inline bool event_records(enum event event, enum known_value value)
{
    return event_table[event].metrics >> value & 1;
}

/* NULL for an event that is no perf event. */
const struct counted_event *event_counted(enum event event);

/* Takes a name, or perf's alias for it. The error lists the names. */
int event_parse(const char *name, enum event *event, struct error *error);

/* All zero is the default: CPU time alone. */
struct event_list {
    enum event ticked; /* the one that timers or perf events sample */
    int count;
    enum event chosen[EVENT_COUNT]; /* in the user's order */
};

/* An event that is not an added one takes the place of an earlier such. */
void events_add(struct event_list *list, enum event event);

static inline bool events_include(const struct event_list *list, enum event event)
{
    for (int i = 0; i < list->count; i++)
        if (list->chosen[i] == event)
            return true;
    return event == list->ticked;
}

/* Whether the ticks make a metric of the profile. */
static inline bool events_show_ticks(const struct event_list *list)
{
    for (int i = 0; i < list->count; i++)
        if (list->chosen[i] == list->ticked)
            return true;
    return !list->count && list->ticked != EVENT_NONE;
}

/* The first that is hooked, or EVENT_NONE. */
enum event events_first_hooked(const struct event_list *list);

/* Whether --period is a number of bytes for one of them. */
bool events_have_byte_period(const struct event_list *list);

#endif
