#include "aggregate/accounting/ledger.h"

#include "common/budget.h"
#include "common/macros.h"

#define WINDOW_NS (100 * NS_PER_MS)
/* Kernel time comes a tick at a time, so a window may have spent some and seen none. */
#define MAX_CARRIED_NS (32 * NS_PER_MS)
/* A shorter thread may meet no tick, so those that do must stand for it. */
#define LEAST_ALONE_NS (20 * NS_PER_MS)

enum {
    MAX_ENTRIES = 4096,
    /* Beside perf ticks an estimate stands for kernel time alone, and a remainder may have been
     * spent elsewhere. Without them, estimates are a fair sample of everything. */
    MAX_STRETCH_BESIDE_PERF = 2,
    MAX_STRETCH = 8,
};

void add_marked_time(struct profile *profile, const char *marker, origin_id origin, int64_t time_ns,
                     int64_t value)
{
    if (value <= 0)
        return;
    frame_id frame = profile_add_named_frame(profile, marker, FUNCTION_MARKER);
    stack_id stack = profile_add_stack(profile, 0, frame);
    profile_add_sample(profile, first_metric(profile),
                       (struct sample){stack, origin, time_ns, value, 0});
}

void ledger_add(struct ledger *ledger, struct sample sample, bool exact)
{
    /* The host learns that a stay in the kernel is a long one only at its second tick. */
    struct ledger_entry *last =
        ledger->entries.count ? &ledger->entries.items[ledger->entries.count - 1] : NULL;
    if (exact && last && last->sample.stack == sample.stack)
        last->exact = true;
    vector_push(&ledger->entries, (struct ledger_entry){sample, exact});
    ledger->origin = sample.origin;
    ledger->time_ns = sample.time_ns;
}

void ledger_spend(struct ledger *ledger, struct profile *profile, int64_t ns, int64_t weight_ns,
                  bool is_measured)
{
    ledger->budget_ns += ns;
    ledger->unchecked_ns += weight_ns;
    if (!is_measured)
        return;
    /* Estimates may be too low by as much again, and a thread runs on after its last sample. */
    int64_t excess_ns = ns - weight_ns;
    int64_t interval_ns =
        MAX(first_metric(profile)->interval, rate_interval_ns(0, RATE_LEVELS - 1));
    if (excess_ns > ledger->unchecked_ns + MAX_CARRIED_NS + 2 * interval_ns) {
        ledger->budget_ns -= excess_ns;
        add_marked_time(profile, MARKER_UNSAMPLED, ledger->origin, ledger->time_ns, excess_ns);
    }
    ledger->unchecked_ns = 0;
}

bool ledger_is_due(const struct ledger *ledger)
{
    return ledger->budget_ns >= WINDOW_NS || ledger->entries.count >= MAX_ENTRIES;
}

struct weights {
    double exact, estimated;
    double most_covered; /* by the estimates */
};

static struct weights weigh(const struct ledger *ledger)
{
    double exact = 0, estimated = 0;
    vector_each (entry, &ledger->entries)
        *(entry->exact ? &exact : &estimated) += entry->sample.value;
    int stretch = exact > estimated / 2 ? MAX_STRETCH_BESIDE_PERF : MAX_STRETCH;
    return (struct weights){exact, estimated, estimated * stretch};
}

bool ledger_fits_alone(const struct ledger *ledger)
{
    struct weights weights = weigh(ledger);
    double rest = ledger->budget_ns - weights.exact;
    return ledger->budget_ns >= LEAST_ALONE_NS && rest >= weights.estimated / 2 &&
           rest <= weights.most_covered;
}

static void give_out(struct ledger *ledger, struct profile *profile, int64_t max_carried_ns)
{
    struct weights weights = weigh(ledger);
    double exact = weights.exact, estimated = weights.estimated, budget = MAX(ledger->budget_ns, 0);
    double covered = MIN(MAX(budget - exact, estimated / 2), weights.most_covered);
    /* Perf's clock also runs while a hypervisor has taken the CPU away. */
    double scale = exact + covered > budget ? budget / (exact + covered) : 1;
    vector_each (entry, &ledger->entries) {
        double stretch = entry->exact || estimated == 0 ? 1 : covered / estimated;
        entry->sample.value = (int64_t)(entry->sample.value * stretch * scale);
        ledger->budget_ns -= entry->sample.value;
        profile_add_sample(profile, first_metric(profile), entry->sample);
    }
    ledger->entries.count = 0;

    /* A remainder far beyond chance was spent with the signal blocked, and later samples must get
     * none of it. */
    int64_t unexplained_ns = ledger->budget_ns > 2 * max_carried_ns
                                 ? ledger->budget_ns
                                 : MAX(ledger->budget_ns - max_carried_ns, 0);
    ledger->budget_ns -= unexplained_ns;
    if (unexplained_ns >= NS_PER_US) /* less is rounding */
        add_marked_time(profile, MARKER_UNSAMPLED, ledger->origin, ledger->time_ns, unexplained_ns);
}

void ledger_settle(struct ledger *ledger, struct profile *profile)
{
    give_out(ledger, profile, MAX_CARRIED_NS);
}

void ledger_close(struct ledger *ledger, struct profile *profile)
{
    give_out(ledger, profile, 0);
    vector_free(&ledger->entries);
    ledger->budget_ns = 0;
}

void ledger_merge(struct ledger *into, struct ledger *from)
{
    vector_each (entry, &from->entries)
        vector_push(&into->entries, *entry);
    into->budget_ns += from->budget_ns;
    into->origin = from->origin;
    into->time_ns = from->time_ns;
    vector_free(&from->entries);
    from->budget_ns = 0;
}
