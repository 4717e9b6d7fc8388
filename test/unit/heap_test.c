#include "suite.h"

#include "aggregate/memory/heap_values.h"
#include "collect/sources/ring/mapping_table.h"
#include "collect/sources/ring/page_census.h"
#include "common/macros.h"
#include "host/hooks/byte_sampler.h"
#include "host/hooks/heap_budget.h"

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

/* Each rule sets the period after every sample, as a burst does, and so at a time that depends on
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

/* A runtime offers a sample for each 64 KiB: for 20 s at 1 GB/s, and then for 200 s at 1 MB/s. */
START_TEST(a_budget_bounds_the_samples_and_keeps_the_total)
{
    enum { PERIOD = 512 << 10, STEP = 64 << 10, FAST_STEPS = 300000, SLOW_STEPS = 3000 };
    struct period_range range = heap_period_range(PERIOD);
    struct heap_budget budget = {0};
    struct byte_sampler sampler = {.random = _i};
    uint64_t samples = 0, total = 0, heaviest = 0;
    int64_t cpu_ns = 0;
    for (int i = 0; i < FAST_STEPS + SLOW_STEPS; i++) {
        cpu_ns += i < FAST_STEPS ? STEP : STEP * 1000;
        uint64_t weight = byte_sampler_thin(&sampler, STEP, budget.period);
        if (weight)
            heap_budget_spend(&budget, range, cpu_ns);
        samples += weight && i < FAST_STEPS;
        total += weight;
        heaviest = MAX(heaviest, weight);
    }
    double bytes = (double)STEP * (FAST_STEPS + SLOW_STEPS);
    ck_assert_double_eq_tol(total, bytes, 5 * sqrt(bytes * (double)range.coarsest));
    ck_assert_uint_le(budget.period, STEP);
    ck_assert_uint_eq(heaviest, PERIOD);
    ck_assert_uint_lt(samples, 42000); /* 37,500 at the period, and the credit */
}
END_TEST

static void add_up(void *data, struct live_block *block, bool is_live, bool was_at_peak)
{
    int64_t *sums = data;
    sums[0] += is_live ? block->sample.value : 0;
    sums[1] += was_at_peak ? block->sample.value : 0;
}

/* Three processes allocate and free in turn, and now and then one ends and another starts. */
START_TEST(the_blocks_add_up_to_the_heaps_now_and_at_their_common_peak)
{
    enum { HEAPS = 3, SLOTS = 16 };
    uint64_t seed = _i;
    struct heap_tree tree = {0};
    struct live_heap heaps[HEAPS] = {{.tree = &tree}, {.tree = &tree}, {.tree = &tree}};
    int64_t sizes[HEAPS][SLOTS] = {0}, peak = 0;
    for (int step = 0; step < 2000; step++) {
        uint32_t which = next_random(&seed) % HEAPS, slot = next_random(&seed) % SLOTS;
        struct live_heap *heap = &heaps[which];
        int64_t size = next_random(&seed) % 4 ? 1 + (int64_t)(next_random(&seed) % 1000) : 0;
        if (size && sizes[which][slot] && step % 2)
            live_heap_resize_block(heap, slot, size);
        else if (size)
            live_heap_add(heap, (struct live_block){.slot = slot, .sample.value = size}, false);
        else
            live_heap_free_block(heap, slot);
        sizes[which][slot] = size;

        int64_t sums[2] = {0}, total = 0;
        for (int i = 0; i < HEAPS * SLOTS; i++)
            total += sizes[i / SLOTS][i % SLOTS];
        peak = total > peak ? total : peak;
        for (int i = 0; i < HEAPS; i++)
            live_heap_visit(&heaps[i], add_up, sums);
        vector_each (block, &tree.peak.freed)
            sums[1] += block->sample.value;
        ck_assert(sums[0] == total && sums[1] == peak);

        if (next_random(&seed) % 100 == 0) {
            live_heap_clear(heap);
            *heap = (struct live_heap){.tree = &tree};
            memset(sizes[which], 0, sizeof sizes[which]);
        }
    }
    for (int i = 0; i < HEAPS; i++)
        live_heap_clear(&heaps[i]);
    heap_tree_free(&tree);
}
END_TEST

static void add_objects(struct live_heap *heap, uint32_t site, uint32_t first_slot, uint32_t count)
{
    for (uint32_t slot = first_slot; slot < first_slot + count; slot++)
        live_heap_add(heap, (struct live_block){.slot = slot, .site = site, .sample.value = 1},
                      true);
}

START_TEST(a_note_says_when_few_samples_stand_behind_a_value)
{
    static const struct {
        uint32_t samples, objects;
        const char *note;
    } cases[] = {{10, 500, "Fewer than 25 samples stand behind what remains"},
                 {300, 500, "Fewer than 400 samples stand behind what remains"},
                 {500, 500, NULL},
                 {10, 1, NULL}};
    struct heap_tree tree = {0};
    struct live_heap heap = {.tree = &tree};
    for (uint32_t slot = 0; slot < cases[_i].samples; slot++)
        live_heap_add(&heap, (struct live_block){slot, cases[_i].objects, .sample.value = 1 << 19},
                      false);
    live_heap_clear(&heap);
    struct profile *profile = profile_new();
    heap_values_describe(&tree, profile);
    ck_assert_int_eq(profile->notes.count, cases[_i].note ? 2 : 0); /* the second is the peak's */
    if (cases[_i].note)
        ck_assert_ptr_nonnull(
            strstr(profile_string(profile, profile->notes.items[0]), cases[_i].note));
    profile_free(profile);
    heap_tree_free(&tree);
}
END_TEST

START_TEST(objects_that_a_collection_has_not_judged_wait_for_the_next)
{
    struct heap_tree tree = {0};
    struct live_heap heap = {.tree = &tree};
    add_objects(&heap, 1, 0, 10);
    live_heap_free_block(&heap, 0);
    live_heap_count_survivors(&heap, 6);
    ck_assert_int_eq(tree.tracked.bytes, 3);
    live_heap_free_block(&heap, 9);
    live_heap_count_survivors(&heap, 0);
    ck_assert_int_eq(tree.tracked.bytes, 8);
    live_heap_clear(&heap);
    heap_tree_free(&tree);
}
END_TEST

START_TEST(objects_count_at_once_only_while_most_of_their_site_survive)
{
    enum { HOARDS, BATCHES, NEW };
    struct heap_tree tree = {0};
    struct live_heap heap = {.tree = &tree};
    add_objects(&heap, HOARDS, 0, 11);
    add_objects(&heap, BATCHES, 20, 15);
    ck_assert_int_eq(tree.tracked.bytes, 0);
    for (uint32_t slot = 10; slot < 25; slot++)
        live_heap_free_block(&heap, slot);
    live_heap_count_survivors(&heap, 0);
    ck_assert_int_eq(tree.tracked.bytes, 20);

    add_objects(&heap, HOARDS, 100, 30);
    add_objects(&heap, BATCHES, 200, 50);
    add_objects(&heap, NEW, 300, 70);
    ck_assert_int_eq(tree.peak.tracked.bytes, 50);

    for (uint32_t slot = 101; slot < 400; slot++)
        live_heap_free_block(&heap, slot);
    live_heap_count_survivors(&heap, 0);
    add_objects(&heap, HOARDS, 400, 30);
    ck_assert_int_eq(tree.tracked.bytes, 21);
    live_heap_clear(&heap);
    heap_tree_free(&tree);
}
END_TEST

/* A block of 20 is the first peak. Then comes a spike, and 1 stays resident. */
START_TEST(a_spike_is_the_peak_as_far_as_it_was_anonymous)
{
    static const struct {
        struct spike spike;
        int64_t block, peak_tracked, peak_resident;
    } cases[] = {{{0, 49}, 0, 20, 21},   /* files */
                 {{49, 49}, 0, 0, 50},   /* the first block is no part of it */
                 {{0, 49}, 45, 45, 50},  /* a block explains it */
                 {{22, 22}, 19, 20, 23}, /* the first peak over again */
                 {{9, 9}, 0, 20, 21}};
    struct heap_tree tree = {0};
    struct live_heap heap = {.tree = &tree};
    live_heap_add(&heap, (struct live_block){.sample.value = 20}, false);
    live_heap_set_resident(&heap, &(struct resident_memory){.bytes = 21}, (struct spike){0}, 0, 0);
    live_heap_free_block(&heap, 0);
    live_heap_set_resident(&heap, &(struct resident_memory){.bytes = 1}, (struct spike){0}, 0, 0);
    live_heap_add(&heap, (struct live_block){.sample.value = cases[_i].block}, false);
    live_heap_free_block(&heap, 0);
    live_heap_set_resident(&heap, &(struct resident_memory){.bytes = 1}, cases[_i].spike, 0, 0);
    ck_assert_int_eq(tree.peak.tracked.bytes, cases[_i].peak_tracked);
    ck_assert_int_eq(tree.peak.resident.bytes, cases[_i].peak_resident);
    live_heap_clear(&heap);
    heap_tree_free(&tree);
}
END_TEST

static void hold_briefly(struct live_heap *heap, int64_t mebibytes, int64_t touched_mebibytes)
{
    live_heap_add(heap, (struct live_block){.sample.value = mebibytes << 20}, false);
    struct resident_memory resident = {.bytes = 1 << 20, .high_water = heap->resident.high_water};
    live_heap_set_resident(heap, &resident, (struct spike){0}, 0, 0);
    live_heap_free_block(heap, 0);
    int64_t spike = touched_mebibytes << 20 > resident.high_water ? touched_mebibytes << 20 : 0;
    resident.high_water = MAX(resident.high_water, spike);
    live_heap_set_resident(heap, &resident, (struct spike){0, spike}, 0, 0);
}

/* Each case holds two blocks in turn, and writes to a part of each. */
START_TEST(a_block_that_was_never_written_to_does_not_keep_the_peak)
{
    static const struct {
        int64_t first, first_touched, second, second_touched, peak;
    } cases[] = {{100, 100, 1000, 0, 100},
                 {1000, 0, 100, 100, 100},
                 {100, 100, 1000, 1000, 1000},
                 {100, 100, 1000, 300, 1000},
                 {1000, 300, 100, 100, 1000}};
    struct heap_tree tree = {0};
    struct live_heap heap = {.tree = &tree};
    hold_briefly(&heap, cases[_i].first, cases[_i].first_touched);
    hold_briefly(&heap, cases[_i].second, cases[_i].second_touched);
    ck_assert_int_eq(tree.peak.tracked.bytes, cases[_i].peak << 20);
    ck_assert_uint_eq(tree.peak.freed.count, 1);
    ck_assert_int_eq(tree.peak.freed.items[0].sample.value, cases[_i].peak << 20);

    /* In a new period, a block below the old mark cannot be told to be untouched. */
    heap_tree_restart(&tree);
    hold_briefly(&heap, 10, 10);
    hold_briefly(&heap, 90, 90);
    ck_assert_int_eq(tree.peak.tracked.bytes, 90 << 20);
    live_heap_clear(&heap);
    heap_tree_free(&tree);
}
END_TEST

static void keep_size(void *sizes, uint32_t slot, int64_t resident_bytes)
{
    ((int64_t *)sizes)[slot - FIRST_MAPPING_SLOT] = resident_bytes;
}

START_TEST(each_address_belongs_to_the_last_call_that_mapped_it)
{
    enum { ADDRESSES = 64, STEPS = 500 };
    enum { MAP, UNMAP, MOVE, KINDS };
    uint64_t seed = _i;
    uint32_t slots[2 * ADDRESSES] = {0};
    int64_t sizes[STEPS] = {0};
    struct mapping_table table = {.report = keep_size, .data = sizes};
    for (uint32_t step = 0; step < STEPS; step++) {
        uint32_t kind = next_random(&seed) % KINDS;
        uint32_t slot = kind == MAP ? FIRST_MAPPING_SLOT + step : 0;
        struct mapping_record record = {{.flags = CAUSE_UNKNOWN, .id = slot},
                                        .start = 1 + next_random(&seed) % ADDRESSES,
                                        .size = 1 + next_random(&seed) % 16};
        if (kind == MOVE) {
            record.old_start = 1 + next_random(&seed) % ADDRESSES;
            record.old_size = 1 + next_random(&seed) % 16;
            record.old_size += record.old_start == record.start && record.old_size == record.size;
            slot = slots[record.old_start];
            memset(slots + record.old_start, 0, record.old_size * sizeof *slots);
        }
        for (uint64_t at = record.start; at < record.start + record.size; at++)
            slots[at] = slot;
        mapping_table_apply(&table, &record);

        for (uint64_t at = 0; at < COUNT_OF(slots); at++) {
            const struct mapped_range *range = mapping_table_next(&table, at);
            ck_assert(slots[at] == (range && range->start <= at ? range->owner->slot : 0));
            ck_assert(!slots[at] || sizes[slots[at] - FIRST_MAPPING_SLOT] != MAPPING_ENDED);
        }
    }
    mapping_table_free(&table);
}
END_TEST

START_TEST(an_area_that_smaps_lists_again_counts_once)
{
    char text[] = "100000-200000 rw-p 0 00:00 0 [heap]\nAnonymous: 1024 kB\n"
                  "100000-300000 rw-p 0 00:00 0 [heap]\nAnonymous: 2048 kB\n"
                  "400000-700000 rw-s 0 00:01 7 /memfd:java_heap (deleted)\nPss: 1024 kB\n"
                  "400000-a00000 rw-s 0 00:01 7 /memfd:java_heap (deleted)\nPss: 2048 kB\n";
    FILE *smaps = fmemopen(text, strlen(text), "r");
    struct page_census census;
    ck_assert(page_census_read(smaps, -1, false, &(struct mapping_table){0}, &census));
    ck_assert_int_eq(census.by_cause[CAUSE_ALLOCATOR], 2 << 20);
    ck_assert_int_eq(census.shared_bytes, 2 << 20);
    fclose(smaps);
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, weights_add_up_to_the_bytes_of_each_size, 0, 5);
    tcase_add_loop_test(tests, weights_add_up_under_any_change_of_period, 0, 4);
    tcase_add_loop_test(tests, a_budget_bounds_the_samples_and_keeps_the_total, 0, 3);
    tcase_add_loop_test(tests, the_blocks_add_up_to_the_heaps_now_and_at_their_common_peak, 0, 8);
    tcase_add_loop_test(tests, a_note_says_when_few_samples_stand_behind_a_value, 0, 4);
    tcase_add_test(tests, objects_that_a_collection_has_not_judged_wait_for_the_next);
    tcase_add_test(tests, objects_count_at_once_only_while_most_of_their_site_survive);
    tcase_add_loop_test(tests, a_spike_is_the_peak_as_far_as_it_was_anonymous, 0, 5);
    tcase_add_loop_test(tests, a_block_that_was_never_written_to_does_not_keep_the_peak, 0, 5);
    tcase_add_loop_test(tests, each_address_belongs_to_the_last_call_that_mapped_it, 0, 4);
    tcase_add_test(tests, an_area_that_smaps_lists_again_counts_once);
}
