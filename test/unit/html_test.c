#include "profile_text.h"

#include "common/macros.h"
#include "import/limits.h"
#include "import/readers.h"
#include "profile/html_layout.h"

const char suite_name[] = "html";

struct page {
    char *text;
    size_t size;
};

static string_id random_string(struct profile *profile, uint64_t *seed)
{
    char text[12] = {0};
    for (size_t i = next_random(seed) % sizeof text; i > 0; i--)
        text[i - 1] = next_random(seed) % 255 + 1;
    return profile_add_string(profile, text);
}

static struct profile *random_profile(uint64_t seed)
{
    struct profile *profile = profile_new();
    profile->command = profile_add_string(profile, "</script><!-- \xff");
    first_metric(profile)->name = random_string(profile, &seed);
    profile->engine = random_string(profile, &seed);
    first_metric(profile)->unit = next_random(&seed) % (UNIT_SAMPLES + 1);
    first_metric(profile)->interval = next_random(&seed) % NS_PER_S + 1;
    profile->start_unix_ns = next_random(&seed) >> 1;
    profile->duration_ns = next_random(&seed) >> 1;
    profile->time_step_ns = next_random(&seed) % NS_PER_MS + 1;
    profile_add_note(profile, "Note %d.", (int)(seed % 100));

#define ANY(table) (next_random(&seed) % profile->table.count)
#define TEXT random_string(profile, &seed)
    for (uint64_t i = next_random(&seed) % 300 + 1; i > 0; i--) {
        profile_add_module(profile, (struct module){TEXT, TEXT});
        profile_add_function(profile, (struct function){TEXT, TEXT, TEXT, ANY(modules),
                                                        next_random(&seed) % FUNCTION_KIND_COUNT,
                                                        .start_line = next_random(&seed),
                                                        .elf_address = next_random(&seed)});
        profile_add_frame(
            profile, (struct frame){ANY(functions), next_random(&seed), i % 4, next_random(&seed)});
        profile_add_stack(profile, ANY(stacks), ANY(frames));
        profile_add_label(profile, ANY(labels), TEXT, TEXT);
        profile_add_origin(profile, (struct origin){TEXT, TEXT, next_random(&seed),
                                                    next_random(&seed), ANY(labels)});
        profile_add_sample(profile, first_metric(profile),
                           (struct sample){ANY(stacks), ANY(origins), next_random(&seed) >> 1,
                                           next_random(&seed) >> 10, next_random(&seed) % 9});
        vector_push(&profile->figures,
                    (struct figure){FIGURE_LEVEL_TIME + i % 3, TEXT, (double)i / 7});
    }
#undef ANY
#undef TEXT
    return profile;
}

static struct page write_page(const struct profile *profile)
{
    struct page page;
    page.text = written_as("html", profile, &page.size);
    return page;
}

static void assert_same_table(const struct table *a, const struct table *b)
{
    ck_assert_uint_eq(a->count, b->count);
    ck_assert(!a->count || memcmp(a->items, b->items, (size_t)a->count * a->item_size) == 0);
}

static void assert_holds(struct page page, const struct profile *expected)
{
    struct error error;
    struct profile *read = read_from(page.text, page.size, &error);
    ck_assert_msg(read, "%s", error.message);

    ck_assert(first_metric(read)->name == first_metric(expected)->name &&
              first_metric(read)->unit == first_metric(expected)->unit &&
              first_metric(read)->interval == first_metric(expected)->interval);
    ck_assert_mem_eq(&read->command, &expected->command,
                     offsetof(struct profile, notes) - offsetof(struct profile, command));
    ck_assert_uint_eq(read->strings.strings.count, expected->strings.strings.count);
    for (string_id id = 0; id < read->strings.strings.count; id++)
        ck_assert(strcmp(profile_string(read, id), profile_string(expected, id)) == 0);
    ck_assert_uint_eq(read->notes.count, expected->notes.count);
    for (size_t i = 0; i < read->notes.count; i++)
        ck_assert_uint_eq(read->notes.items[i], expected->notes.items[i]);
    assert_same_table(&read->modules, &expected->modules);
    assert_same_table(&read->functions, &expected->functions);
    assert_same_table(&read->frames, &expected->frames);
    assert_same_table(&read->stacks, &expected->stacks);
    assert_same_table(&read->labels, &expected->labels);
    assert_same_table(&read->origins, &expected->origins);
    assert_same_table(&first_metric(read)->samples, &first_metric(expected)->samples);
    ck_assert_uint_eq(read->figures.count, expected->figures.count);
    for (size_t i = 0; i < read->figures.count; i++)
        ck_assert_mem_eq(&read->figures.items[i], &expected->figures.items[i],
                         sizeof(struct figure));
    profile_free(read);
}

static void assert_refused(const char *text, size_t size, const char *reason)
{
    struct error error;
    ck_assert_ptr_null(read_from(text, size, &error));
    ck_assert_msg(strstr(error.message, reason), "%s", error.message);
}

START_TEST(any_profile_reads_back_whole)
{
    for (uint64_t seed = 0; seed < 30; seed++) {
        struct profile *profile = seed ? random_profile(seed) : profile_new();
        struct page page = write_page(profile);
        assert_holds(page, profile);
        free(page.text);
        profile_free(profile);
    }
}
END_TEST

START_TEST(a_page_saved_with_a_bom_and_crlf_reads_the_same)
{
    struct profile *profile = random_profile(1);
    struct page page = write_page(profile), saved;
    FILE *out = open_memstream(&saved.text, &saved.size);
    fputs("\xef\xbb\xbf", out);
    for (size_t i = 0; i < page.size; i++) {
        if (page.text[i] == '\n')
            fputc('\r', out);
        fputc(page.text[i], out);
    }
    fclose(out);
    assert_holds(saved, profile);
    free(saved.text);
    free(page.text);
    profile_free(profile);
}
END_TEST

START_TEST(other_files_are_not_recognized)
{
    const char *others[] = {"", "main;work 1\n", "<!DOCTYPE html><title>x</title>",
                            "main;" HTML_SIGNATURE "> 1\n"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        ck_assert(!html_recognize(others[i], strlen(others[i])));
}
END_TEST

START_TEST(a_cut_or_changed_page_is_refused)
{
    struct profile *profile = random_profile(2);
    struct page page = write_page(profile);
    char *tag = strstr(page.text, HTML_PROFILE_START), *data = strchr(tag, '\n');
    assert_refused(page.text, tag - page.text, "truncated");
    assert_refused(page.text, data + 100 - page.text, "truncated");
    data[100] = data[100] == 'A' ? 'B' : 'A';
    assert_refused(page.text, page.size, "damaged");
    free(page.text);
    profile_free(profile);

    const char newer[] =
        "<!" HTML_SIGNATURE HTML_PROFILE_START " data-version=\"999\" data-size=\"1\"></script>";
    const char huge[] = "<!" HTML_SIGNATURE HTML_PROFILE_START
                        " data-version=\"1\" data-size=\"9876543210\"></script>";
    assert_refused(newer, strlen(newer), "newer wick");
    assert_refused(huge, strlen(huge), "limit of 256 MiB");
}
END_TEST

static void assert_profile_refused(struct profile *profile, const char *reason)
{
    struct page page = write_page(profile);
    assert_refused(page.text, page.size, reason);
    free(page.text);
    profile_free(profile);
}

START_TEST(impossible_profiles_are_refused)
{
    struct profile *profile = profile_new();
    profile_add_stack(profile, 1, 0); /* its own caller */
    assert_profile_refused(profile, "does not hold");

    profile = profile_new();
    profile_add_sample(profile, first_metric(profile), (struct sample){.value = INT64_MAX});
    profile_add_sample(profile, first_metric(profile), (struct sample){.time_ns = 1, .value = 1});
    assert_profile_refused(profile, "out of range");

    profile = profile_new();
    profile->start_unix_ns = INT64_MIN; /* merging subtracts one start from another */
    assert_profile_refused(profile, "out of range");

    profile = profile_new();
    first_metric(profile)->interval = 0;
    assert_profile_refused(profile, "out of range");

    profile = profile_new();
    for (stack_id caller = 0; caller <= MAX_DEPTH;)
        caller = profile_add_stack(profile, caller, profile_add_named_frame(profile, "f", 0));
    assert_profile_refused(profile, "deeper than the limit");
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_test(tests, any_profile_reads_back_whole);
    tcase_add_test(tests, a_page_saved_with_a_bom_and_crlf_reads_the_same);
    tcase_add_test(tests, other_files_are_not_recognized);
    tcase_add_test(tests, a_cut_or_changed_page_is_refused);
    tcase_add_test(tests, impossible_profiles_are_refused);
}
