#include "common/events.h"

#include "common/macros.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name

/* Periods are prime, to stay out of step with loops, and give a busy thread some thousands of
 * samples a second. */
static const struct counted_event events[] = {
    {"page-faults", SOFTWARE(PAGE_FAULTS), 31, false},
    {"faults", SOFTWARE(PAGE_FAULTS), 31, false},
    {"minor-faults", SOFTWARE(PAGE_FAULTS_MIN), 31, false},
    {"major-faults", SOFTWARE(PAGE_FAULTS_MAJ), 1, false},
    {"context-switches", SOFTWARE(CONTEXT_SWITCHES), 1, true},
    {"cs", SOFTWARE(CONTEXT_SWITCHES), 1, true},
    {"cpu-migrations", SOFTWARE(CPU_MIGRATIONS), 1, true},
    {"migrations", SOFTWARE(CPU_MIGRATIONS), 1, true},
    {"alignment-faults", SOFTWARE(ALIGNMENT_FAULTS), 1, false},
    {"emulation-faults", SOFTWARE(EMULATION_FAULTS), 1, false},
    {"cycles", HARDWARE(CPU_CYCLES), 2999999, false},
    {"cpu-cycles", HARDWARE(CPU_CYCLES), 2999999, false},
    {"ref-cycles", HARDWARE(REF_CPU_CYCLES), 2999999, false},
    {"instructions", HARDWARE(INSTRUCTIONS), 2999999, false},
    {"cache-references", HARDWARE(CACHE_REFERENCES), 100003, false},
    {"cache-misses", HARDWARE(CACHE_MISSES), 10007, false},
    {"branches", HARDWARE(BRANCH_INSTRUCTIONS), 1000003, false},
    {"branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), 1000003, false},
    {"branch-misses", HARDWARE(BRANCH_MISSES), 10007, false},
    {"stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND), 1000003, false},
    {"stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND), 1000003, false},
};

const struct counted_event *counted_event_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(events); i++)
        if (strcmp(events[i].name, name) == 0)
            return &events[i];
    return NULL;
}

int fail_for_unknown_event(struct error *error, const char *name)
{
    char list[512] = "";
    for (size_t i = 0, length = 0; i < COUNT_OF(events) && length < sizeof list; i++) {
        bool is_alias = i && events[i].config == events[i - 1].config;
        if (!is_alias)
            length += snprintf(list + length, sizeof list - length, ", %s", events[i].name);
    }
    return fail(error, "there is no event '%.64s': use cpu, wall%s", name, list);
}
