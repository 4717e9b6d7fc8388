/* test/stored holds files as each version of the stored forms wrote them. Never rewrite one: for a
 * new version, add files and a function that builds what they hold. */
#include "profile_text.h"

#include "common/macros.h"
#include "profile/filter.h"
#include "profile/merge.h"

const char suite_name[] = "stored";

enum { SHOP = 1, LIBC };

static const struct stored_frame {
    const char *key;
    const char *name, *full_name, *file;
    module_id module;
    uint32_t kind, start_line, line, flags;
} frames[] = {
    {"m", "main", NULL, "/build/shop/main.cc", SHOP, FUNCTION_NATIVE, 40, 44, 0},
    {"p", "shop::parse", "shop::parse(char const*)", "/build/shop/parse.cc", SHOP, FUNCTION_NATIVE,
     2, 4, 0},
    {"P", "shop::parse", "shop::parse(char const*)", "/build/shop/parse.cc", SHOP, FUNCTION_NATIVE,
     2, 5, 0},
    {"i", "shop::hash", NULL, "/build/shop/hash.h", SHOP, FUNCTION_NATIVE, 7, 9, FRAME_INLINED},
    {"c", "memcpy", NULL, NULL, LIBC, FUNCTION_NATIVE, 0, 0, 0},
    {"k", "clear_page", NULL, NULL, 0, FUNCTION_KERNEL, 0, 0, 0},
    {"s", "call_stub", NULL, NULL, 0, FUNCTION_JIT, 0, 0, 0},
    {"j", "java.util.HashMap.get", NULL, "HashMap.java", 0, FUNCTION_JAVA, 0, 556,
     FRAME_INTERPRETED},
    {"r", "<main>", NULL, "cart.rb", 0, FUNCTION_RUBY, 0, 3, 0},
    {"g", "(marking)", NULL, NULL, 0, FUNCTION_GC, 0, 0, 0},
    {"x", "odd;name\n\xff", NULL, NULL, 0, FUNCTION_NATIVE, 0, 0, 0},
    {"t", MARKER_TRUNCATED, NULL, NULL, 0, FUNCTION_MARKER, 0, 0, 0},
    {"u", MARKER_UNSAMPLED, NULL, NULL, 0, FUNCTION_MARKER, 0, 0, 0},
};

static const struct stored_sample {
    const char *frames, *program, *thread;
    uint32_t pid, tid;
    const char *route;
    int64_t time_ms, value_ms, count;
} samples[] = {
    {"mpi", "shop", "shop", 100, 100, NULL, 0, 400, 400},
    {"mpPc", "shop", "shop", 100, 100, "/cart", 1000, 200, 200},
    {"mP", "shop", "worker-1", 100, 101, "/pay", 1500, 120, 30},
    {"mck", "shop", "worker-1", 100, 101, "/cart", 2000, 80, 20},
    {"sj", "java", "main", 200, 201, NULL, 2000, 70, 70},
    {"rg", "ruby", "ruby", 300, 300, NULL, 2500, 60, 60},
    {"tx", "ruby", "ruby", 300, 300, NULL, 2600, 50, 50},
    {"u", "shop", NULL, 100, 0, NULL, 2900, 20, 0},
};

static stack_id add_stack(struct profile *profile, const char *keys)
{
    stack_id stack = 0;
    for (; *keys; keys++) {
        const struct stored_frame *stored = frames;
        while (*stored->key != *keys)
            stored++;
        struct function function = {profile_add_string(profile, stored->name),
                                    profile_add_string(profile, stored->full_name),
                                    profile_add_string(profile, stored->file),
                                    stored->module,
                                    stored->kind,
                                    .start_line = stored->start_line,
                                    .elf_address = UINT64_C(0x100) * stored->start_line};
        struct frame frame = {profile_add_function(profile, function), stored->line, stored->flags,
                              0};
        stack = profile_add_stack(profile, stack, profile_add_frame(profile, frame));
    }
    return stack;
}

static void add_sample(struct profile *profile, struct metric *metric,
                       const struct stored_sample *stored)
{
    struct origin origin = {profile_add_string(profile, stored->program),
                            profile_add_string(profile, stored->thread), stored->pid, stored->tid,
                            0};
    if (stored->route)
        origin.labels = profile_add_label(profile, 0, profile_add_string(profile, "route"),
                                          profile_add_string(profile, stored->route));
    profile_add_sample(
        profile, metric,
        (struct sample){add_stack(profile, stored->frames), profile_add_origin(profile, origin),
                        stored->time_ms * NS_PER_MS, stored->value_ms * NS_PER_MS, stored->count});
}

static struct profile *version_1(void)
{
    struct profile *profile = profile_new();
    profile->command = profile_add_string(profile, "./shop --serve");
    first_metric(profile)->name = profile_add_string(profile, "cpu");
    profile->engine = profile_add_string(profile, "perf");
    profile->start_unix_ns = 1700000000 * NS_PER_S;
    profile->duration_ns = 3 * NS_PER_S;
    profile->time_step_ns = NS_PER_MS;
    profile_add_note(profile, "busybox is statically linked, so it was not sampled.");
    profile_add_module(profile, (struct module){profile_add_string(profile, "/opt/shop/shop"),
                                                profile_add_string(profile, "5eed0001")});
    profile_add_module(profile, (struct module){profile_add_string(profile, "/lib/libc.so.6"), 0});
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        add_sample(profile, first_metric(profile), &samples[i]);
    return profile;
}

/* The first samples again, with their milliseconds as the values of another metric. */
static void add_metric(struct profile *profile, const char *name, enum unit unit, size_t count)
{
    struct metric *metric = profile_add_metric(profile);
    metric_describe(profile, metric, name, unit, 1);
    for (size_t i = 0; i < count; i++)
        add_sample(profile, metric, &samples[i]);
}

static struct profile *version_2(void)
{
    struct profile *profile = version_1();
    add_metric(profile, "page-faults", UNIT_EVENTS, 4);
    add_metric(profile, "inuse_space", UNIT_BYTES, 2);
    return profile;
}

static struct profile *open_stored(const char *name, const char *value)
{
    char path[64];
    struct error error;
    snprintf(path, sizeof path, "test/stored/%s", name);
    struct profile *found =
        import_file(path, &(struct import_options){.value_type = value}, &error);
    ck_assert_msg(found, "%s", error.message);
    return found;
}

static const char *const files[] = {"version1.pb.gz", "version1.html", "version2.pb.gz",
                                    "version2.html", "version3.html"};

START_TEST(each_version_opens_whole)
{
    struct profile *found = open_stored(files[_i], NULL);
    struct profile *wanted = _i < 2 ? version_1() : version_2();
    assert_same_profile(found, wanted);
    profile_free(found);
    profile_free(wanted);
}
END_TEST

static int64_t total_ms(const struct profile *profile, const char *name)
{
    const struct metric *metric = profile_find_metric(profile, name);
    ck_assert_ptr_nonnull(metric);
    return (int64_t)metric_total(metric) / NS_PER_MS;
}

START_TEST(metrics_are_chosen_merged_and_filtered_together)
{
    struct error error;
    struct profile *profile = open_stored(files[_i], "inuse_space");
    ck_assert(first_metric(profile)->is_level &&
              metric_total(first_metric(profile)) == 600 * NS_PER_MS);
    struct profile *merged = profile_merge(profile, profile, &error);
    struct filter filter = FILTER_NONE;
    filter.from_ns = NS_PER_S;
    ck_assert_int_eq(profile_filter(&merged, &filter, &error), 0);
    struct profile *copy = through_format(_i % 2 ? "html" : "pb.gz", merged);
    ck_assert_int_eq(total_ms(copy, "inuse_space"), 400);
    ck_assert_int_eq(total_ms(copy, "page-faults"), 800);
    ck_assert_int_eq(total_ms(copy, "cpu"), 1200);
    profile_free(copy);
    profile_free(merged);
    profile_free(profile);
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_version_opens_whole, 0, COUNT_OF(files));
    tcase_add_loop_test(tests, metrics_are_chosen_merged_and_filtered_together, 2, COUNT_OF(files));
}
