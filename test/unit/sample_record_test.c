#include "suite.h"

#include "collect/sources/remote/sample_record.h"
#include "common/macros.h"

const char suite_name[] = "sample_record";

enum { SP = 0x100000, COPY_BYTES = 60 << 10 };

/* The frame pointer leads to a link at 64 bytes, and that to one at 8,000, which holds last. */
static size_t kept_bytes(uint64_t last, size_t copy_bytes, bool has_no_c)
{
    static uint64_t words[COPY_BYTES / 8];
    struct perf_sample sample = {.stack = (const uint8_t *)words, .stack_size = copy_bytes};
    sample.registers.value[REGISTER_SP] = SP;
    sample.registers.value[REGISTER_FP] = SP + 64;
    words[64 / 8] = SP + 8000;
    words[8000 / 8] = last;
    return goroutine_stack_size(&sample, has_no_c);
}

START_TEST(a_goroutines_copy_ends_soon_after_its_root)
{
    ck_assert_uint_gt(kept_bytes(0, COPY_BYTES, false), 9000);
    ck_assert_uint_lt(kept_bytes(0, COPY_BYTES, false), 12000);
}
END_TEST

START_TEST(a_copy_stays_whole_if_its_links_leave_it_or_turn_back)
{
    const uint64_t lasts[] = {SP + COPY_BYTES - 7, SP - 8, SP + 64, SP + 8000, 1, UINT64_MAX};
    for (size_t i = 0; i < COUNT_OF(lasts); i++)
        ck_assert_uint_eq(kept_bytes(lasts[i], COPY_BYTES, false), COPY_BYTES);
}
END_TEST

START_TEST(without_c_it_ends_where_its_links_lead_to_another_stack)
{
    ck_assert_uint_eq(kept_bytes(SP - 8, COPY_BYTES, true), kept_bytes(0, COPY_BYTES, true));
    ck_assert_uint_eq(kept_bytes(SP + 64, COPY_BYTES, true), COPY_BYTES);
}
END_TEST

START_TEST(a_copy_of_a_threads_own_stack_stays_whole)
{
    ck_assert_uint_eq(kept_bytes(0, 20000, false), 20000);
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_goroutines_copy_ends_soon_after_its_root);
    tcase_add_test(tests, a_copy_stays_whole_if_its_links_leave_it_or_turn_back);
    tcase_add_test(tests, without_c_it_ends_where_its_links_lead_to_another_stack);
    tcase_add_test(tests, a_copy_of_a_threads_own_stack_stays_whole);
}
