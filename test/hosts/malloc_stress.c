/* Four threads allocate, swap and free blocks in a single malloc arena.
 * A signal handler that allocates, even by way of lazy TLS or a first call into
 * an unwinder, deadlocks on the arena lock or corrupts the heap. */
#include "common.h"
#include <malloc.h>
#include <stdatomic.h>

enum { SLOTS = 512 };

static _Atomic(size_t *) slots[SLOTS];

DEFINE_HOT(hot_between_allocations)

static void replace_block(unsigned *seed)
{
    size_t words = 2 + rand_r(seed) % (rand_r(seed) % 64 ? 600 : 40000);
    size_t *block = malloc(words * sizeof *block);
    MUST(block);
    block[0] = words;
    block[words - 1] = ~words;
    block = atomic_exchange(&slots[rand_r(seed) % SLOTS], block);
    CHECK(!block || block[block[0] - 1] == ~block[0], "heap block corrupted");
    free(block);
}

static void *worker(void *arg)
{
    unsigned seed = (long)arg;
    for (int round = 0; round < 40; round++) {
        long tenth = uneven_us(500);
        FOR_CPU_TIME (7 * tenth)
            for (int i = 0; i < 200; i++)
                replace_block(&seed);
        hot_between_allocations(3 * tenth);
    }
    return NULL;
}

int main(void)
{
    mallopt(M_ARENA_MAX, 1);
    run_threads(4, worker);
    return ok();
}
