#include "suite.h"

#include "common/macros.h"
#include "common/options.h"

#include <stdio.h>

const char suite_name[] = "options";

START_TEST(a_string_sets_every_kind_of_option)
{
    char text[] = "output=a\\,b.html, o=c.folded,interval=1.5ms,engine=timer,lines,threads=false,";
    struct options options;
    struct error error;
    ck_assert_int_eq(options_from_string(&options, text, &error), 0);
    ck_assert_int_eq(options.output.paths.count, 2);
    ck_assert_str_eq(options.output.paths.items[0], "a,b.html");
    ck_assert_str_eq(options.output.paths.items[1], "c.folded");
    ck_assert_int_eq(options.sampling.interval_ns, 1500000);
    ck_assert_int_eq(options.sampling.engine, ENGINE_TIMER);
    ck_assert(options.output.lines && !options.output.threads);
}
END_TEST

START_TEST(quiet_and_a_bare_zero_are_taken)
{
    char text[] = "quiet,duration=5s,duration=0";
    struct options options;
    ck_assert_int_eq(options_from_string(&options, text, &(struct error){0}), 0);
    ck_assert(options.quiet && options.sampling.duration_ns == 0);
}
END_TEST

enum { WRITTEN_BYTES = 256 };

static void append(const char *key, const char *value, void *text)
{
    snprintf(strchr(text, '\0'), WRITTEN_BYTES - strlen(text), "%s=%s,", key, value);
}

START_TEST(only_given_options_are_written)
{
    char text[] = "paused,e=wall,engine=timer,i=997us,o=a.html", written[WRITTEN_BYTES] = "";
    struct options options = options_default();
    ck_assert(!options_give_interval(&options.sampling));
    ck_assert_int_eq(options_from_string(&options, text, &(struct error){0}), 0);
    ck_assert(options_give_interval(&options.sampling));
    struct option_group group = sampling_option_group(&options.sampling);
    options_write(&group, append, written);
    ck_assert_str_eq(written, "interval=997000ns,engine=timer,event=wall,paused=true,");
}
END_TEST

static const char *const mistakes[][2] = {
    {"intreval=1ms", "did you mean 'interval'?"},
    {"interval=5", "with its unit"},
    {"interval=-1ms", "with its unit"},
    {"interval=1us", "between 100us and 10s"},
    {"duration=99999999999h", "with its unit"},
    {"engine=time", "one of auto|perf|timer|itimer"},
    {"event=heat", "use cpu, wall, alloc, live, lock, await,"},
    {"output", "needs a value"},
    {"output=", "needs a value"},
    {"lines=maybe", "true or false"},
};

START_TEST(a_mistake_is_explained)
{
    char text[64];
    struct options options;
    struct error error;
    snprintf(text, sizeof text, "%s", mistakes[_i][0]);
    ck_assert_int_eq(options_from_string(&options, text, &error), -1);
    ck_assert_msg(strstr(error.message, mistakes[_i][1]), "%s", error.message);
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_string_sets_every_kind_of_option);
    tcase_add_test(tests, quiet_and_a_bare_zero_are_taken);
    tcase_add_test(tests, only_given_options_are_written);
    tcase_add_loop_test(tests, a_mistake_is_explained, 0, COUNT_OF(mistakes));
}
