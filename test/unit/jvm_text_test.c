#include "suite.h"

#include "common/macros.h"
#include "host/jvm/command.h"
#include "host/jvm/signal/spelling.h"

#include <stdio.h>

const char suite_name[] = "jvm_text";

static struct text text_of(const char *bytes)
{
    return (struct text){bytes, strlen(bytes)};
}

static void assert_text(struct text text, const char *expected)
{
    char copy[256];
    snprintf(copy, sizeof copy, "%.*s", (int)text.length, text.bytes);
    ck_assert_str_eq(copy, expected);
}

static const char *const classes[][2] = {
    {"java/util/HashMap$Node", "java.util.HashMap$Node.run"},
    {"Outer$1", "Outer$1.run"},
    {"Base64", "Base64.run"},
    {"a/B$$Lambda$17", "a.B$$Lambda.run"},
    {"a/B$$Lambda$17+0x00007f3a4c000a08", "a.B$$Lambda.run"},
    {"a/B$$Lambda+0x800000027", "a.B$$Lambda.run"},
    {"java/lang/invoke/LambdaForm$MH+0x00007f3a4c001000", "java.lang.invoke.LambdaForm$MH.run"},
    {"com/sun/proxy/$Proxy3", "com.sun.proxy.$Proxy.run"},
    {"jdk/proxy2/$Proxy12", "jdk.proxy.$Proxy.run"},
    {"sun/reflect/GeneratedMethodAccessor9", "sun.reflect.GeneratedMethodAccessor.run"},
    {"Caf\xc3\xa9\xed\xa0\x81\xed\xb0\x80", "Caf\xc3\xa9\xf0\x90\x90\x80.run"},
};

START_TEST(a_name_is_the_same_in_every_run)
{
    struct spelling room;
    assert_text(spell_method(&room, text_of(classes[_i][0]), text_of("run")), classes[_i][1]);
}
END_TEST

START_TEST(a_source_file_is_in_its_package)
{
    struct spelling room;
    assert_text(spell_source_path(&room, text_of("a/b/C$D"), text_of("C.kt")), "a/b/C.kt");
    assert_text(spell_source_path(&room, text_of("C"), text_of("C.java")), "C.java");
    assert_text(spell_source_path(&room, text_of("a/C"), text_of("")), "");
}
END_TEST

START_TEST(utf16_becomes_utf8)
{
    struct spelling internal, real;
    const uint16_t characters[] = {'a', '/', 0xe9, 0x7dda, 0, 0xd83e, 0xddf5};
    struct text text = spell_as_vm(&internal, characters, COUNT_OF(characters));
    assert_text(text, "a/\xc3\xa9\xe7\xb7\x9a\xc0\x80\xed\xa0\xbe\xed\xb7\xb5");
    assert_text(spell_as_utf8(&real, text), "a/\xc3\xa9\xe7\xb7\x9a\xc0\x80\xf0\x9f\xa7\xb5");
}
END_TEST

/* The string, then the options for wick and the pattern of the file. */
static const char *const commands[][3] = {
    {"output=a\\,b.html,interval=2ms,lines", "output=a\\,b.html,lines,interval=2ms", ""},
    {"start,event=itimer,interval=500000,file=/p.html", "event=cpu,interval=500000ns", "/p.html"},
    {"start,timeout=30,title=A b,cstack=no,threads", "duration=30s,threads", ""},
    {"collapsed,event=cpu,file=/a\\,100%%.csv", "event=cpu", "/a,100%%.csv.collapsed"},
    {"flamegraph,reverse,file=/f.html", "", "/f.html"},
    {"flat=200,traces=200,file=/summary", "", "/summary.txt"},
};

START_TEST(async_profilers_options_become_wicks)
{
    static struct agent_command command;
    char pattern[2 * PATH_MAX];
    struct error error;
    ck_assert_int_eq(agent_command_parse(&command, commands[_i][0], &error), 0);
    ck_assert_str_eq(command.options, commands[_i][1]);
    agent_command_pattern(&command, pattern);
    ck_assert_str_eq(pattern, commands[_i][2]);
}
END_TEST

static const char *const mistakes[][2] = {
    {"start,nativemem=2m", "'nativemem'"},
    {"start,file=out.jfr", "JFR"},
    {"start,exclude=*Unsafe*", "'exclude'"},
    {"file", "needs a value"},
};

START_TEST(what_wick_cannot_do_is_refused)
{
    static struct agent_command command;
    struct error error;
    ck_assert_int_eq(agent_command_parse(&command, mistakes[_i][0], &error), -1);
    ck_assert_ptr_nonnull(strstr(error.message, mistakes[_i][1]));
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_name_is_the_same_in_every_run, 0, COUNT_OF(classes));
    tcase_add_test(tests, a_source_file_is_in_its_package);
    tcase_add_test(tests, utf16_becomes_utf8);
    tcase_add_loop_test(tests, async_profilers_options_become_wicks, 0, COUNT_OF(commands));
    tcase_add_loop_test(tests, what_wick_cannot_do_is_refused, 0, COUNT_OF(mistakes));
}
