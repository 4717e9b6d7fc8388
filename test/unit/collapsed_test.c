#include "suite.h"

#include "common/macros.h"
#include "export/export.h"

const char suite_name[] = "collapsed";

static stack_id push(struct profile *profile, stack_id caller, const char *name)
{
    return profile_add_stack(profile, caller,
                             profile_add_named_frame(profile, name, FUNCTION_NATIVE));
}

static void add(struct profile *profile, stack_id stack, origin_id origin, int64_t us)
{
    profile_add_sample(profile, first_metric(profile),
                       (struct sample){stack, origin, 0, us * NS_PER_US, 1});
}

static void expect(const struct profile *profile, struct export_options options, const char *lines)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    ck_assert_int_eq(collapsed_write(out, profile, &options, NULL), 0);
    fclose(out);
    ck_assert_str_eq(text, lines);
    free(text);
}

START_TEST(lines_are_in_byte_order)
{
    struct profile *profile = profile_new();
    expect(profile, (struct export_options){0}, "");
    add(profile, push(profile, push(profile, 0, "a"), "c"), 0, 1000);
    add(profile, push(profile, 0, "a.b"), 0, 2000);
    add(profile, push(profile, 0, "a"), 0, 3000);
    add(profile, push(profile, 0, "a (b)"), 0, 4000);
    add(profile, 0, 0, 5000);
    expect(profile, (struct export_options){0}, "[unknown] 5\na (b) 4\na 3\na.b 2\na;c 1\n");
    profile_free(profile);
}
END_TEST

START_TEST(any_name_stays_one_frame)
{
    struct profile *profile = profile_new();
    add(profile, push(profile, push(profile, 0, "<[u8; 4]>::é"), "a\nb\xff\x1b"), 0, 1000);
    expect(profile, (struct export_options){0}, "<[u8: 4]>::é;a\\x0ab\\xff\\x1b 1\n");
    profile_free(profile);
}
END_TEST

START_TEST(threads_and_lines_split_stacks_on_request)
{
    struct profile *profile = profile_new();
    struct function function = {.name = profile_add_string(profile, "work"),
                                .file = profile_add_string(profile, "/src/work.c")};
    for (uint32_t i = 0; i < 2; i++) {
        struct origin origin = {profile_add_string(profile, "app"),
                                profile_add_string(profile, i ? "io" : ""), 7, 7 + i, 0};
        struct frame frame = {profile_add_function(profile, function), 10 + i, FRAME_INLINED * i,
                              0};
        add(profile, profile_add_stack(profile, 0, profile_add_frame(profile, frame)),
            profile_add_origin(profile, origin), 1000);
    }
    expect(profile, (struct export_options){0}, "app;work 2\n");
    expect(profile, (struct export_options){.threads = true, .lines = true},
           "app;io;work (work.c:11) 1\napp;thread 7;work (work.c:10) 1\n");
    profile_free(profile);
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_test(tests, lines_are_in_byte_order);
    tcase_add_test(tests, any_name_stays_one_frame);
    tcase_add_test(tests, threads_and_lines_split_stacks_on_request);
}
