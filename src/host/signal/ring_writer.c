#include "host/signal/ring_writer.h"

#include "common/macros.h"

/* Another producer wins each lost round, so only a corrupted ring gets this far. */
enum { MAX_ATTEMPTS = 4096 };

/* How many of the wanted cells come before the array's end and before any abandoned record. */
static uint64_t usable_cells(const struct ring *ring, uint64_t index, uint64_t wanted)
{
    uint64_t limit = MIN(wanted, ring->cell_count - index), count = 1;
    while (count < limit && claim_state(ring->claims[index + count]) != CLAIM_ABANDONED)
        count++;
    return count;
}

struct reservation ring_reserve(const struct ring *ring, size_t size)
{
    struct ring_control *control = ring->control;
    uint64_t wanted = howmany(size, RING_CELL_BYTES);
    for (int attempt = 0; attempt < MAX_ATTEMPTS && wanted <= ring->cell_count / 2; attempt++) {
        uint64_t head = control->head, tail = control->tail;
        uint64_t index = head & (ring->cell_count - 1);
        uint64_t old = ring->claims[index];
        if (claim_position(old) >= (int64_t)head) {
            if (claim_position(old) == (int64_t)head)
                atomic_compare_exchange_strong(&control->head, &head, head + claim_cells(old));
            continue;
        }

        bool abandoned = claim_state(old) == CLAIM_ABANDONED;
        uint64_t cells = abandoned ? claim_cells(old) : usable_cells(ring, index, wanted);
        /* Signed, since the tail may have passed the head that was read before it. */
        if ((int64_t)(head + cells - tail) > (int64_t)ring->cell_count)
            break;
        enum claim_state state = abandoned         ? CLAIM_ABANDONED
                                 : cells == wanted ? CLAIM_WRITING
                                                   : CLAIM_PADDING;
        if (!atomic_compare_exchange_strong(&ring->claims[index], &old,
                                            claim_make(head, cells, state)))
            continue;
        atomic_compare_exchange_strong(&control->head, &head, head + cells);
        if (state == CLAIM_WRITING)
            return (struct reservation){ring->cells + index * RING_CELL_BYTES,
                                        &ring->claims[index]};
    }
    return (struct reservation){0};
}

void ring_prefetch(const struct ring *ring)
{
    uint64_t index = ring->control->head & (ring->cell_count - 1);
    __builtin_prefetch(&ring->claims[index], true);
    for (uint64_t cell = index; cell < MIN(index + 4, ring->cell_count); cell++)
        __builtin_prefetch(ring->cells + cell * RING_CELL_BYTES, true);
}

bool ring_commit(struct reservation reservation)
{
    uint64_t claim = *reservation.claim;
    for (;;) {
        bool in_time = claim_state(claim) == CLAIM_WRITING;
        uint64_t done = claim_with_state(claim, in_time ? CLAIM_READY : CLAIM_PADDING);
        if (atomic_compare_exchange_strong(reservation.claim, &claim, done))
            return in_time;
    }
}
