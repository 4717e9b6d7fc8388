#include "profile_text.h"

#include "common/macros.h"
#include "profile/coverage.h"
#include "profile/filter.h"
#include "profile/function_table.h"
#include "profile/identity.h"
#include "profile/merge.h"

const char suite_name[] = "round trip";

static uint64_t seed;

static uint32_t below(uint32_t limit)
{
    return next_random(&seed) % limit;
}

static string_id any_text(struct profile *profile)
{
    static const char *const texts[] = {
        "",    "main",     "a",     "a.b",         "a (b)",       "work 7", "[T; 4]",
        "x;y", "\xff\xfe", "\\xff", "a\nb",        "\x1b",        "日本",   "pid",
        "tid", "<b>&",     "cpu",   "since_start", "samples",     "#hash",  " x",
        "x ",  " ",        "{\"",   "a[",          "\xef\xbb\xbf"};
    return profile_add_string(profile, texts[below(COUNT_OF(texts))]);
}

static frame_id any_frame(struct profile *profile)
{
    struct module module = {any_text(profile), any_text(profile)};
    struct function function = {any_text(profile),
                                any_text(profile),
                                any_text(profile),
                                below(2) ? profile_add_module(profile, module) : 0,
                                below(FUNCTION_KIND_COUNT),
                                .start_line = below(99),
                                .elf_address = next_random(&seed)};
    function_id id =
        below(2) ? below(profile->functions.count) : profile_add_function(profile, function);
    return profile_add_frame(
        profile, (struct frame){id, below(3) * INT32_MAX, below(4), below(3) * INT32_MAX});
}

static origin_id any_origin(struct profile *profile)
{
    struct origin origin = {any_text(profile), any_text(profile), below(3), below(3) * INT32_MAX,
                            0};
    string_id keys[] = {any_text(profile), profile_add_string(profile, "thread_name")};
    for (uint32_t count = below(3); count > 0; count--)
        origin.labels =
            profile_add_label(profile, origin.labels, keys[count - 1], any_text(profile));
    return below(2) ? below(profile->origins.count) : profile_add_origin(profile, origin);
}

static struct profile *any_profile(uint64_t number)
{
    seed = number;
    struct profile *profile = profile_new();
    profile->command = any_text(profile);
    first_metric(profile)->name = any_text(profile);
    profile->engine = any_text(profile);
    first_metric(profile)->unit = below(UNIT_BYTES + 1);
    first_metric(profile)->interval = 1 + below(1000);
    profile->start_unix_ns = next_random(&seed) / 4;
    profile->duration_ns = NS_PER_S;
    profile->time_step_ns = 1 + below(1000);
    for (uint32_t count = below(3); count > 0; count--)
        profile_add_note(profile, "note %s", profile_string(profile, any_text(profile)));
    for (uint32_t count = below(200); count > 0; count--) {
        stack_id caller = below(2) ? profile->stacks.count - 1 : below(profile->stacks.count);
        profile_add_stack(profile, caller, any_frame(profile));
    }
    for (uint32_t count = 1 + below(200); count > 0; count--) {
        struct sample sample = {below(profile->stacks.count), any_origin(profile),
                                below(2) * below(NS_PER_S), count == 1 ? 9000 : below(5000),
                                below(3)};
        profile_add_sample(profile, first_metric(profile), sample);
    }
    return profile;
}

START_TEST(stored_forms_keep_everything)
{
    struct profile *profile = any_profile(_i / 2);
    struct profile *copy = through_format(_i % 2 ? "html" : "pb.gz", profile);
    assert_same_profile(copy, profile);
    profile_free(profile);
    profile_free(copy);
}
END_TEST

START_TEST(the_notes_of_many_merged_periods_are_kept)
{
    struct profile *profile = profile_new();
    for (int i = 0; i < 10000; i++)
        profile_add_note(profile, "%d samples were lost.", i % 5000);
    ck_assert_uint_eq(profile->notes.count, 5000);
    struct profile *copy = through_format(_i ? "html" : "pb.gz", profile);
    assert_same_profile(copy, profile);
    profile_free(profile);
    profile_free(copy);
}
END_TEST

START_TEST(collapsed_stacks_read_back_as_they_were_written)
{
    struct profile *profile = any_profile(_i), *copy = through_format("folded", profile);
    int64_t excess = metric_total(first_metric(copy)) * first_metric(profile)->interval -
                     metric_total(first_metric(profile));
    ck_assert_int_le(2 * labs(excess), first_metric(profile)->interval);
    size_t size;
    char *first = written_as("folded", profile, &size), *second = written_as("folded", copy, &size);
    ck_assert_msg(strcmp(first, second) == 0, "%.1000s\nbecame\n%.1000s", first, second);
    const char *previous = "";
    for (char *rest = first, *line; *(line = strsep(&rest, "\n")); previous = line)
        ck_assert_str_lt(previous, line);
    free(first);
    free(second);
    profile_free(profile);
    profile_free(copy);
}
END_TEST

START_TEST(a_file_cut_anywhere_is_refused)
{
    struct profile *profile = any_profile(_i);
    size_t size;
    char *bytes = written_as("pb.gz", profile, &size);
    struct error error;
    for (size_t cut = 2; cut < size; cut += 1 + below(size / 20)) {
        ck_assert_ptr_null(read_from(bytes, cut, &error));
        ck_assert_msg(strstr(error.message, "truncated"), "%zu: %s", cut, error.message);
    }
    free(bytes);
    profile_free(profile);
}
END_TEST

static bool stack_holds(const struct profile *profile, const struct identity *identities,
                        stack_id stack, function_id wanted)
{
    for (; stack; stack = profile_stack(profile, stack)->caller)
        if (identities[profile_leaf_frame(profile, stack)->function].first == wanted)
            return true;
    return false;
}

START_TEST(a_total_counts_each_sample_once)
{
    struct profile *profile = any_profile(_i);
    struct function_table table = function_table_of(profile, first_metric(profile), false);
    struct identity *identities = identities_of(profile, BESIDE_LIBRARY, NULL);
    int64_t selves = 0;
    vector_each (row, &table.rows) {
        int64_t total = 0;
        samples_each (sample, first_metric(profile)) {
            if (sample->stack ? stack_holds(profile, identities, sample->stack, row->function)
                              : !row->function)
                total += sample->value;
        }
        ck_assert_int_eq(row->total, total);
        selves += row->self;
    }
    ck_assert_int_eq(selves, metric_total(first_metric(profile)));
    free(identities);
    function_table_free(&table);
    profile_free(profile);
}
END_TEST

START_TEST(parts_split_by_time_merge_into_the_whole)
{
    struct profile *whole = any_profile(_i), *parts[2];
    struct error error;
    for (int i = 0; i < 2; i++) {
        struct filter filter = FILTER_NONE;
        *(i ? &filter.from_ns : &filter.to_ns) = 1;
        parts[i] = any_profile(_i);
        if (profile_filter(&parts[i], &filter, &error) < 0)
            table_clear(&first_metric(parts[i])->samples);
    }
    struct profile *merged = profile_merge(parts[0], parts[1], &error);
    ck_assert_int_eq(first_metric(merged)->samples.count, first_metric(whole)->samples.count);
    ck_assert_int_eq(profile_coverage(merged, first_metric(merged)).captures,
                     profile_coverage(whole, first_metric(whole)).captures);
    size_t size;
    char *found = written_as("folded", merged, &size), *wanted = written_as("folded", whole, &size);
    ck_assert(strcmp(found, wanted) == 0);
    free(found);
    free(wanted);
    struct profile *all[] = {whole, parts[0], parts[1], merged};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        profile_free(all[i]);
}
END_TEST

START_TEST(merging_keeps_time_whatever_the_intervals_and_lines_up_the_clocks)
{
    struct profile *parts[] = {profile_new(), profile_new()};
    for (int i = 0; i < 2; i++) {
        first_metric(parts[i])->interval = i ? NS_PER_MS : 10 * NS_PER_MS;
        parts[i]->start_unix_ns = (i ? 100 : 103) * NS_PER_S;
        parts[i]->duration_ns = NS_PER_S;
        profile_add_sample(parts[i], first_metric(parts[i]),
                           (struct sample){0, 0, 5, 3 * first_metric(parts[i])->interval, 3});
    }
    struct error error;
    struct profile *merged = profile_merge(parts[0], parts[1], &error);
    ck_assert_int_eq(first_metric(merged)->interval, NS_PER_MS);
    ck_assert_int_eq(metric_total(first_metric(merged)), 33 * NS_PER_MS);
    ck_assert_int_eq(merged->duration_ns, 4 * NS_PER_S);
    ck_assert_int_eq(metric_sample(first_metric(merged), 0)->time_ns, 3 * NS_PER_S + 5);
    profile_free(merged);

    first_metric(parts[0])->name = profile_add_string(parts[0], "cpu");
    first_metric(parts[1])->name = profile_add_string(parts[1], "wall");
    ck_assert_ptr_null(profile_merge(parts[0], parts[1], &error));
    ck_assert_str_eq(error.message, "their units differ: one measures cpu, the other wall");
    profile_free(parts[0]);
    profile_free(parts[1]);
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, stored_forms_keep_everything, 0, 60);
    tcase_add_loop_test(tests, the_notes_of_many_merged_periods_are_kept, 0, 2);
    tcase_add_loop_test(tests, collapsed_stacks_read_back_as_they_were_written, 0, 60);
    tcase_add_loop_test(tests, a_file_cut_anywhere_is_refused, 0, 5);
    tcase_add_loop_test(tests, a_total_counts_each_sample_once, 0, 20);
    tcase_add_loop_test(tests, parts_split_by_time_merge_into_the_whole, 0, 20);
    tcase_add_test(tests, merging_keeps_time_whatever_the_intervals_and_lines_up_the_clocks);
}
