/* Fits the weights of a thread's samples to the CPU time that the kernel charged it.
 *
 * Samples wait here until about a tenth of a second has been spent. Perf ticks keep their weight;
 * timer ticks, which are estimates, stretch or shrink to cover the rest. Time that they cannot
 * plausibly cover becomes [unsampled]. So the values never add up to more than the time. */
#ifndef WICK_AGGREGATE_ACCOUNTING_LEDGER_H
#define WICK_AGGREGATE_ACCOUNTING_LEDGER_H

#include "profile/profile.h"

struct ledger_entry {
    struct sample sample;
    bool exact;
};

/* A zeroed ledger is empty. */
struct ledger {
    VECTOR(struct ledger_entry) entries;
    int64_t budget_ns;    /* spent, and not yet given to a sample */
    int64_t unchecked_ns; /* the samples' weights since the thread's clock was last read */
    origin_id origin;     /* for [unsampled] */
    int64_t time_ns;
};

void ledger_add(struct ledger *ledger, struct sample sample, bool exact);

/* Adds to the budget, after a sample of this weight or at the thread's end. If ns was measured, by
 * a reading of the clock, and is far beyond the weights since the last one, then sampling had a
 * gap. That becomes [unsampled] at once, so that no sample is stretched over it. */
void ledger_spend(struct ledger *ledger, struct profile *profile, int64_t ns, int64_t weight_ns,
                  bool is_measured);

bool ledger_is_due(const struct ledger *ledger);

/* Whether an ended thread's own samples explain its time. If not, it is merged with its like. */
bool ledger_fits_alone(const struct ledger *ledger);

/* Moves the samples into the profile. */
void ledger_settle(struct ledger *ledger, struct profile *profile);

/* As ledger_settle, but carries no time forward, so the ledger is left empty. */
void ledger_close(struct ledger *ledger, struct profile *profile);

/* Moves the samples and the budget of `from` to `into`, and leaves `from` empty. */
void ledger_merge(struct ledger *into, struct ledger *from);

/* Adds time that has no stack. marker is MARKER_UNSAMPLED or MARKER_LOST. */
void add_marked_time(struct profile *profile, const char *marker, origin_id origin, int64_t time_ns,
                     int64_t value);

#endif
