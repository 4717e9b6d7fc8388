#include "common/events.h"

#include "common/macros.h"

#include <linux/perf_event.h>
#include <string.h>

#define SOFTWARE(name, ...)                                   \
    {                                                         \
        PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name, __VA_ARGS__ \
    }
#define HARDWARE(name, period)                                  \
    {                                                           \
        PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name, period, false \
    }

/* Periods are prime, to stay out of step with loops, and give a busy thread some thousands of
 * samples a second. */
static const struct {
    const char *name, *alias;
    struct counted_event counted;
} events[] = {
    [EVENT_CPU] = {.name = "cpu"},
    [EVENT_WALL] = {.name = "wall"},
    [EVENT_NONE] = {.name = ""},
    [EVENT_ALLOC] = {.name = "alloc"},
    [EVENT_LIVE] = {.name = "live"},
    [EVENT_LOCK] = {.name = "lock"},
    [EVENT_PAGE_FAULTS] = {"page-faults", "faults", SOFTWARE(PAGE_FAULTS, 31, false)},
    [EVENT_MINOR_FAULTS] = {"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN, 31, false)},
    [EVENT_MAJOR_FAULTS] = {"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ, 1, false)},
    [EVENT_CONTEXT_SWITCHES] = {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES, 1, true)},
    [EVENT_CPU_MIGRATIONS] = {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS, 1, true)},
    [EVENT_ALIGNMENT_FAULTS] = {"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS, 1, false)},
    [EVENT_EMULATION_FAULTS] = {"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS, 1, false)},
    [EVENT_CYCLES] = {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES, 2999999)},
    [EVENT_REF_CYCLES] = {"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES, 2999999)},
    [EVENT_INSTRUCTIONS] = {"instructions", NULL, HARDWARE(INSTRUCTIONS, 2999999)},
    [EVENT_CACHE_REFERENCES] = {"cache-references", NULL, HARDWARE(CACHE_REFERENCES, 100003)},
    [EVENT_CACHE_MISSES] = {"cache-misses", NULL, HARDWARE(CACHE_MISSES, 10007)},
    [EVENT_BRANCHES] = {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS, 1000003)},
    [EVENT_BRANCH_MISSES] = {"branch-misses", NULL, HARDWARE(BRANCH_MISSES, 10007)},
    [EVENT_STALLED_CYCLES_FRONTEND] = {"stalled-cycles-frontend", NULL,
                                       HARDWARE(STALLED_CYCLES_FRONTEND, 1000003)},
    [EVENT_STALLED_CYCLES_BACKEND] = {"stalled-cycles-backend", NULL,
                                      HARDWARE(STALLED_CYCLES_BACKEND, 1000003)},
};

const char *event_name(enum event event)
{
    return events[event].name;
}

const struct counted_event *event_counted(enum event event)
{
    return events[event].counted.default_period ? &events[event].counted : NULL;
}

int event_parse(const char *name, enum event *event, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        if (strcmp(name, events[i].name) == 0 ||
            (events[i].alias && strcmp(name, events[i].alias) == 0)) {
            *event = i;
            return 0;
        }
    }
    fail(error, "there is no event '%.64s': use", name);
    for (size_t i = 0; i < COUNT_OF(events); i++)
        if (i != EVENT_NONE)
            fail(error, "%s%s %s", error->message, i ? "," : "", events[i].name);
    return -1;
}

void events_add(struct event_list *list, enum event event)
{
    int place = 0;
    while (place < list->count && list->chosen[place] != event &&
           (event_is_hooked(event) || event_is_hooked(list->chosen[place])))
        place++;
    if (!event_is_hooked(event))
        list->ticked = event;
    else if (!list->count)
        list->ticked = EVENT_NONE;
    list->chosen[place] = event;
    list->count = MAX(list->count, place + 1);
}

bool events_include(const struct event_list *list, enum event event)
{
    for (int i = 0; i < list->count; i++)
        if (list->chosen[i] == event)
            return true;
    return event == list->ticked;
}

enum event events_first_hooked(const struct event_list *list)
{
    for (int i = 0; i < list->count; i++)
        if (event_is_hooked(list->chosen[i]))
            return list->chosen[i];
    return EVENT_NONE;
}
