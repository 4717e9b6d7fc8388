/* event=stall: watches the turns of one host's event loops as they grow long. The host's ticks show
 * where such a turn runs. This reads from outside where it sleeps, and how long it is queued. */
#ifndef WICK_COLLECT_SOURCES_LOOPS_H
#define WICK_COLLECT_SOURCES_LOOPS_H

#include "collect/sources/ring/host.h"
#include "wire/turns.h"

struct loops *loops_new(const struct host *host);
void loops_free(struct loops *loops);

/* Must follow a drain of the ring, so that no turn is seen to go on after its end was passed on. */
void loops_look(struct loops *loops, int64_t now_ns, bool is_last);
int64_t loops_due_ns(const struct loops *loops);

/* Whether it is not yet known which threads were in a poll when the library came. */
bool loops_seek_earlier_polls(const struct loops *loops);

/* Both take a host's record just before it is passed on, and the first completes it. */
void loops_note_turn(struct loops *loops, struct turn_record *record);
void loops_note_thread_end(struct loops *loops, const struct record *record);

#endif
