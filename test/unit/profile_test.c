#include "suite.h"

#include "common/macros.h"
#include "profile/coverage.h"

const char suite_name[] = "profile";

static stack_id push(struct profile *profile, stack_id caller, const char *name)
{
    enum function_kind kind = name[0] == '[' ? FUNCTION_MARKER : FUNCTION_NATIVE;
    return profile_add_stack(profile, caller, profile_add_named_frame(profile, name, kind));
}

START_TEST(equal_stacks_share_an_id)
{
    struct profile *profile = profile_new();
    stack_id work = push(profile, push(profile, 0, "main"), "work");
    ck_assert_uint_eq(push(profile, push(profile, 0, "main"), "work"), work);
    ck_assert_uint_ne(push(profile, 0, "work"), work);
    ck_assert_str_eq(profile_string(profile, profile_leaf(profile, work)->name), "work");
    profile_free(profile);
}
END_TEST

START_TEST(coverage_follows_the_markers)
{
    struct profile *profile = profile_new();
    stack_id stacks[] = {push(profile, 0, "main"),
                         push(profile, push(profile, 0, MARKER_TRUNCATED), "work"),
                         push(profile, 0, MARKER_UNSAMPLED), push(profile, 0, MARKER_LOST)};
    for (size_t i = 0; i < COUNT_OF(stacks); i++)
        profile_add_sample(profile, first_metric(profile),
                           (struct sample){.stack = stacks[i], .value = 1 << i});
    struct coverage coverage = profile_coverage(profile, first_metric(profile));
    ck_assert_int_eq(coverage.total, 15);
    ck_assert_int_eq(coverage.complete, 1);
    ck_assert_int_eq(coverage.sampled, 3);
    ck_assert_int_eq(coverage.unsampled, 4);
    ck_assert_int_eq(coverage.lost, 8);
    profile_free(profile);
}
END_TEST

START_TEST(a_long_recording_stays_bounded_and_keeps_its_totals)
{
    enum { SAMPLES = 300000, LIMIT = 2000 };
    struct profile *profile = profile_new();
    profile->coarsen_at = LIMIT;
    stack_id stacks[] = {push(profile, 0, "a"), push(profile, 0, "b"), push(profile, 0, "c")};
    for (int64_t i = 0; i < SAMPLES; i++) {
        profile_add_sample(profile, first_metric(profile),
                           (struct sample){stacks[i % 3], 0, i * NS_PER_MS, 7, 1});
        ck_assert(first_metric(profile)->samples.count <= LIMIT);
    }
    ck_assert_int_eq(profile_coverage(profile, first_metric(profile)).total, 7 * SAMPLES);
    ck_assert_int_eq(profile_coverage(profile, first_metric(profile)).captures, SAMPLES);
    profile_free(profile);
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_test(tests, equal_stacks_share_an_id);
    tcase_add_test(tests, coverage_follows_the_markers);
    tcase_add_test(tests, a_long_recording_stays_bounded_and_keeps_its_totals);
}
