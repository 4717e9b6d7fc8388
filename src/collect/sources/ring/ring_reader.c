#include "collect/sources/ring/ring_reader.h"

#include "common/macros.h"

#define PATIENCE_NS (250 * NS_PER_MS)

/* A producer that is only descheduled loses nothing, unless others would for its sake. */
static bool is_worth_waiting(struct ring_reader *reader, int64_t now_ns)
{
    if (!reader->stalled_since_ns)
        reader->stalled_since_ns = now_ns;
    uint64_t used = reader->ring.control->head - reader->tail;
    return now_ns - reader->stalled_since_ns < PATIENCE_NS &&
           (used < reader->ring.cell_count / 2 || now_ns == reader->stalled_since_ns);
}

uint64_t ring_drain(struct ring_reader *reader, int64_t now_ns, bool producers_gone,
                    ring_visitor *visit, void *data)
{
    const struct ring *ring = &reader->ring;
    uint64_t start = reader->tail;
    while (!reader->corrupt && reader->tail - start < ring->cell_count) {
        uint64_t index = reader->tail & (ring->cell_count - 1);
        uint64_t claim = ring->claims[index], cells = claim_cells(claim);
        if (claim_position(claim) != (int64_t)reader->tail)
            break;
        if ((reader->corrupt = cells == 0 || index + cells > ring->cell_count))
            break;

        if (claim_state(claim) == CLAIM_WRITING) {
            if ((!producers_gone && is_worth_waiting(reader, now_ns)) ||
                !atomic_compare_exchange_strong(&ring->claims[index], &claim,
                                                claim_with_state(claim, CLAIM_ABANDONED)))
                break;
            reader->abandoned++;
        } else if (claim_state(claim) == CLAIM_READY) {
            visit(data, ring->cells + index * RING_CELL_BYTES, cells * RING_CELL_BYTES);
        }
        reader->stalled_since_ns = 0;
        reader->tail += cells;
    }
    if (reader->tail != start)
        ring->control->tail = reader->tail;
    return reader->tail - start;
}
