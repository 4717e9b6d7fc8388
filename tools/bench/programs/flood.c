/* flood RATE SECONDS: under wick, writes samples of 32 frames to its own ring, as hundreds of busy
 * cores would, and prints how many did not fit. No sample shares frames with the one before. */
#include "../../../test/programs/native/insider.h"
#include "util/clock.h"

#include <unistd.h>

enum { FRAMES = 32, PATHS = 4096, OWN_THREAD = 1, OWN_MODULE = 1, CODE_ADDRESS = 0x1100 };

static bool send_sample(const struct ring *ring, int64_t now_ns, unsigned path)
{
    size_t size = sizeof(struct sample_record) + FRAMES * sizeof(uint64_t);
    struct reservation reservation = ring_reserve(ring, size);
    struct sample_record *sample = reservation.bytes;
    if (!sample)
        return false;
    *sample = (struct sample_record){
        {size, RECORD_SAMPLE, SAMPLE_EXACT, OWN_THREAD, 0}, now_ns, NS_PER_MS, 0, 0, FRAMES};
    for (int i = 0; i < FRAMES; i++)
        sample->frames[i] = word_of_module(OWN_MODULE, CODE_ADDRESS + (path >> i % 12) % 512);
    return ring_commit(reservation);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    struct ring ring = find_own_ring();
    int64_t rate = strtol(argv[1], NULL, 10), total = rate * strtol(argv[2], NULL, 10), lost = 0;
    int64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    unsigned seed = 1;
    for (int64_t sent = 0; sent < total; usleep(200)) {
        int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        /* After being descheduled it does not catch up all at once, as no real host would. */
        int64_t due = MIN((now_ns - start_ns) * rate / NS_PER_S, sent + rate / 1000);
        for (; sent < MIN(due, total); sent++)
            lost += !send_sample(&ring, now_ns, rand_r(&seed) % PATHS);
    }
    printf("%ld of %ld lost, in %.2f s\n", lost, total,
           (double)(clock_ns(CLOCK_MONOTONIC) - start_ns) / NS_PER_S);
    return 0;
}
