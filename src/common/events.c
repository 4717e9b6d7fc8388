#include "common/events.h"

#include "common/macros.h"

#include <linux/perf_event.h>
#include <string.h>

_Static_assert(KNOWN_VALUE_COUNT < 32, "an event's metrics are bits of 32");

const struct event_description event_table[EVENT_COUNT] = {
#define EVENT(id, word, metric_bits, ...) \
    {.name = (word), .option = "event=" word, .metrics = 0 metric_bits, __VA_ARGS__},
#define METRIC(id, ...) | 1U << VALUE_##id /* NOLINT(bugprone-macro-parentheses) */
#include "common/events.def"
};

const struct counted_event *event_counted(enum event event)
{
    return event_table[event].counted.default_period ? &event_table[event].counted : NULL;
}

int event_parse(const char *name, enum event *event, struct error *error)
{
    for (size_t i = 0; i < EVENT_COUNT; i++) {
        if (strcmp(name, event_table[i].name) == 0 ||
            (event_table[i].alias && strcmp(name, event_table[i].alias) == 0)) {
            *event = i;
            return 0;
        }
    }
    fail(error, "there is no event '%.64s': use", name);
    for (size_t i = 0; i < EVENT_COUNT; i++)
        if (i != EVENT_NONE)
            fail(error, "%s%s %s", error->message, i ? "," : "", event_table[i].name);
    return -1;
}

void events_add(struct event_list *list, enum event event)
{
    int place = 0;
    while (place < list->count && list->chosen[place] != event &&
           (event_is_added(event) || event_is_added(list->chosen[place])))
        place++;
    if (!event_is_added(event))
        list->ticked = event;
    else if (!list->count)
        list->ticked = EVENT_NONE;
    if (event_table[event].needs_ticks && list->ticked == EVENT_NONE)
        list->ticked = EVENT_CPU;
    list->chosen[place] = event;
    list->count = MAX(list->count, place + 1);
}

enum event events_first_hooked(const struct event_list *list)
{
    for (int i = 0; i < list->count; i++)
        if (event_is_hooked(list->chosen[i]))
            return list->chosen[i];
    return EVENT_NONE;
}

bool events_have_byte_period(const struct event_list *list)
{
    for (int i = 0; i < list->count; i++)
        if (event_table[list->chosen[i]].period_is_bytes)
            return true;
    return false;
}
