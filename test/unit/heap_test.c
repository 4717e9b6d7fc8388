#include "suite.h"

#include "aggregate/image/live_heap.h"
#include "host/hooks/byte_sampler.h"

#include <math.h>

const char suite_name[] = "heap";

/* Blocks of two sizes in turn, one of which divides the period. */
START_TEST(weights_add_up_to_the_bytes_of_each_size)
{
    static const uint64_t sizes[][2] = {{16, 48}, {1, 4095}, {1024, 3072}, {100, 10000}, {0, 4096}};
    enum { PERIOD = 4096, BLOCKS = 20000000 };
    struct byte_sampler sampler = {.random = _i};
    uint64_t weights[2] = {0};
    byte_sampler_restart(&sampler, PERIOD);
    for (int i = 0; i < BLOCKS; i++)
        if (!byte_sampler_pass(&sampler, sizes[_i][i % 2]))
            weights[i % 2] += byte_sampler_weigh(&sampler, sizes[_i][i % 2]);
    for (int i = 0; i < 2; i++)
        ck_assert_double_eq_tol((double)weights[i] / BLOCKS * 2, sizes[_i][i],
                                sizes[_i][i] * 0.01 + 0.07);
}
END_TEST

/* Each rule sets the period after every sample, as a storm does, and so at a time that depends on
 * which byte was picked. The last size is now above the period, and now below. */
START_TEST(weights_add_up_under_any_change_of_period)
{
    enum { LEAST = 1024, MOST = 8192, ROUNDS = 1000000, SIZES = 3 };
    enum { SAWTOOTH, SEESAW, AT_RANDOM, BY_SIZE_PICKED };
    static const uint64_t sizes[SIZES] = {300, 900, 3000};
    struct byte_sampler sampler = {.random = _i};
    uint64_t weights[SIZES] = {0}, seed = _i, period = LEAST;
    byte_sampler_restart(&sampler, period);
    for (int i = 0; i < ROUNDS * SIZES; i++) {
        uint64_t size = sizes[i % SIZES];
        uint64_t weight =
            byte_sampler_pass(&sampler, size) ? 0 : byte_sampler_weigh(&sampler, size);
        if (!weight)
            continue;
        weights[i % SIZES] += weight;
        period = _i == SAWTOOTH    ? (period > LEAST ? period - period / 8 : MOST)
                 : _i == SEESAW    ? LEAST + MOST - period
                 : _i == AT_RANDOM ? LEAST + next_random(&seed) % MOST
                                   : (size == sizes[0] ? MOST : LEAST);
        sampler.next_period = period;
    }
    for (int i = 0; i < SIZES; i++) /* five standard errors at most */
        ck_assert_double_eq_tol((double)weights[i] / ROUNDS, sizes[i],
                                5 * sqrt((double)sizes[i] * MOST / ROUNDS));
}
END_TEST

static void add_up(void *data, struct live_block *block, bool is_live, bool was_at_peak)
{
    int64_t *sums = data;
    sums[0] += is_live ? block->sample.value : 0;
    sums[1] += was_at_peak ? block->sample.value : 0;
}

START_TEST(the_blocks_add_up_to_the_heap_now_and_at_its_peak)
{
    enum { SLOTS = 64 };
    uint64_t seed = _i;
    struct live_heap heap = {0};
    int64_t sizes[SLOTS] = {0}, total = 0, peak = 0;
    for (int step = 0; step < 2000; step++) {
        uint32_t slot = next_random(&seed) % SLOTS;
        total -= sizes[slot];
        total += sizes[slot] =
            next_random(&seed) % 2 ? 1 + (int64_t)(next_random(&seed) % 1000) : 0;
        peak = total > peak ? total : peak;
        if (sizes[slot])
            live_heap_add(&heap, (struct live_block){.slot = slot, .sample.value = sizes[slot]},
                          false);
        else
            live_heap_free_block(&heap, slot);
        int64_t sums[2] = {0};
        live_heap_visit(&heap, add_up, sums);
        ck_assert(sums[0] == total && sums[1] == peak);
    }
    live_heap_clear(&heap);
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, weights_add_up_to_the_bytes_of_each_size, 0, 5);
    tcase_add_loop_test(tests, weights_add_up_under_any_change_of_period, 0, 4);
    tcase_add_loop_test(tests, the_blocks_add_up_to_the_heap_now_and_at_its_peak, 0, 8);
}
