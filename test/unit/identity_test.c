/* Which functions are one, and which of them are the program's own. */
#include "profile_text.h"

#include "common/macros.h"
#include "compare/runs_filter.h"
#include "compare/stable_names.h"
#include "export/shared/summary.h"
#include "profile/coverage.h"
#include "profile/filter.h"
#include "profile/function_table.h"
#include "profile/merge.h"
#include "profile/own_view.h"
#include "profile/pattern.h"
#include "profile/regroup.h"

const char suite_name[] = "identity";

struct code {
    const char *name;
    const char *file;
    enum function_kind kind;
    uint32_t line;
    const char *module;
};

#define NATIVE(name, file, module)             \
    {                                          \
        name, file, FUNCTION_NATIVE, 1, module \
    }
#define PYTHON(name, file, line)                \
    {                                           \
        name, file, FUNCTION_PYTHON, line, file \
    }
#define JAVA(name, file)                   \
    {                                      \
        name, file, FUNCTION_JAVA, 1, NULL \
    }
#define MARKER(name)                         \
    {                                        \
        name, NULL, FUNCTION_MARKER, 0, NULL \
    }
#define ADD(profile, pid, value, ...) add(profile, pid, value, (struct code[]){__VA_ARGS__, {0}})

static void add(struct profile *profile, uint32_t pid, int64_t value, const struct code *code)
{
    stack_id stack = 0;
    for (; code->name; code++) {
        struct module module = {.path = profile_add_string(profile, code->module)};
        struct function function = {.name = profile_add_string(profile, code->name),
                                    .file = profile_add_string(profile, code->file),
                                    .module = profile_add_module(profile, module),
                                    .kind = code->kind,
                                    .start_line = code->line};
        struct frame frame = {.function = profile_add_function(profile, function)};
        stack = profile_add_stack(profile, stack, profile_add_frame(profile, frame));
    }
    struct origin origin = {.program = profile_add_string(profile, "app"), .pid = pid};
    profile_add_sample(profile, first_metric(profile),
                       (struct sample){stack, profile_add_origin(profile, origin), 0, value, 1});
}

/* Checks the rows that have self time, and frees the profile. */
static void assert_rows(struct profile *profile, const char *wanted)
{
    struct function_table table = function_table_of(profile, first_metric(profile), false);
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    vector_each (row, &table.rows)
        if (row->self)
            fprintf(out, "%s %d%s%s; ", row->name, (int)row->self, row->mostly_in ? " in " : "",
                    row->mostly_in ?: "");
    fclose(out);
    ck_assert_str_eq(text, wanted);
    free(text);
    function_table_free(&table);
    profile_free(profile);
}

static struct profile *site(void)
{
    struct profile *profile = profile_new();
    ADD(profile, 1, 6, PYTHON("index", "/site/orders/views.py", 3));
    ADD(profile, 1, 5, PYTHON("index", "/site/users/views.py", 3));
    ADD(profile, 1, 4, PYTHON("<lambda>", "/site/jobs.py", 7));
    ADD(profile, 1, 3, PYTHON("<lambda>", "/site/jobs.py", 9));
    ADD(profile, 1, 2, NATIVE("step", "/site/a.c", "/site/app"));
    ADD(profile, 1, 1, NATIVE("step", "/site/b.c", "/site/app"));
    return profile;
}

static const char site_rows[] = "index (orders/views.py) 6; index (users/views.py) 5; "
                                "<lambda> (jobs.py:7) 4; <lambda> (jobs.py:9) 3; "
                                "step (a.c) 2; step (b.c) 1; ";

START_TEST(namesakes_get_the_shortest_names_that_differ)
{
    struct profile *profile = site();
    assert_rows(through_format("pb.gz", profile), site_rows);
    assert_rows(through_format("html", profile), site_rows);
    assert_rows(profile, site_rows);
}
END_TEST

START_TEST(two_libraries_of_one_name_are_told_apart_within_a_process)
{
    struct profile *profile = profile_new();
    ADD(profile, 1, 2, NATIVE("x.so+0x10", NULL, "/p/a/x.so"));
    ADD(profile, 1 + _i, 1, NATIVE("x.so+0x10", NULL, "/p/b/x.so"));
    assert_rows(through_format("pb.gz", profile),
                _i ? "x.so+0x10 3; " : "x.so+0x10 (a/x.so) 2; x.so+0x10 (b/x.so) 1; ");
    profile_regroup(profile, BY_LIBRARY);
    assert_rows(profile, _i ? "x.so 3; " : "a/x.so 2; b/x.so 1; ");
}
END_TEST

START_TEST(methods_of_anonymous_ruby_classes_go_by_their_lines)
{
    struct profile *profile = profile_new();
    ADD(profile, 1, 2, {"#<Class>#run", "/a.rb", FUNCTION_RUBY, 4, NULL});
    ADD(profile, 1, 1, {"#<Class>#run", "/a.rb", FUNCTION_RUBY, 5, NULL});
    assert_rows(profile, "#<Class>#run (a.rb:4) 2; #<Class>#run (a.rb:5) 1; ");
}
END_TEST

START_TEST(native_closures_without_numbers_go_by_their_lines)
{
    struct profile *profile = profile_new();
    ADD(profile, 1, 4, {"f::{{closure}}", "/a.rs", FUNCTION_NATIVE, 4, "/app"});
    ADD(profile, 1, 3, {"f::{{closure}}", "/a.rs", FUNCTION_NATIVE, 5, "/app"});
    ADD(profile, 1, 2, {"g::{lambda}::operator()", "/a.cc", FUNCTION_NATIVE, 4, "/app"});
    ADD(profile, 1, 1, {"g::{lambda}::operator()", "/a.cc", FUNCTION_NATIVE, 5, "/app"});
    const char *rows = "f::{{closure}} (a.rs:4) 4; f::{{closure}} (a.rs:5) 3; "
                       "g::{lambda}::operator() (a.cc:4) 2; g::{lambda}::operator() (a.cc:5) 1; ";
    assert_rows(through_format("pb.gz", profile), rows);
    assert_rows(profile, rows);
}
END_TEST

static struct profile *keeping(const struct profile *profile, const char *name)
{
    struct filter filter = FILTER_NONE;
    filter.functions = (struct text_list){{name}, 1};
    return profile_filtered(profile, &filter, &(struct error){0});
}

START_TEST(a_shown_name_chooses_one_namesake_and_a_plain_name_all)
{
    struct profile *profile = site();
    assert_rows(keeping(profile, "index (users/views.py)"), "index 5; ");
    assert_rows(keeping(profile, "<lambda> (jobs.py:9)"), "<lambda> 3; ");
    assert_rows(keeping(profile, "orders/"), "index 6; ");
    assert_rows(keeping(profile, "step"), "step (a.c) 2; step (b.c) 1; ");
    profile_free(profile);
}
END_TEST

START_TEST(a_binarys_whole_name_goes_before_a_part_of_a_functions)
{
    struct profile *profile = profile_new();
    struct code start = NATIVE("__libc_start_main", NULL, "/lib/libc.so.6");
    ADD(profile, 1, 2, start, NATIVE("spin", NULL, "/bin/sta"));
    ADD(profile, 2, 3, start, NATIVE("work", NULL, "/bin/dyn"));
    assert_rows(keeping(profile, "sta"), "spin 2; ");
    assert_rows(keeping(profile, "star"), "work 3; spin 2; ");
    profile_free(profile);
}
END_TEST

START_TEST(a_hidden_marker_without_a_caller_keeps_its_name)
{
    struct profile *profile = profile_new();
    ADD(profile, 1, 2, MARKER(MARKER_UNSAMPLED));
    struct filter filter = FILTER_NONE;
    filter.hidden = (struct text_list){{MARKER_UNSAMPLED}, 1};
    ck_assert_int_eq(profile_filter(&profile, &filter, &(struct error){0}), 0);
    assert_rows(profile, "[unsampled] 2; ");
}
END_TEST

static void add_thread(struct profile *profile, uint32_t pid, const char *name, int64_t value)
{
    struct origin origin = {.program = profile_add_string(profile, "app"),
                            .thread_name = profile_add_string(profile, name),
                            .pid = pid};
    frame_id frame = profile_add_named_frame(profile, "work", FUNCTION_NATIVE);
    profile_add_sample(profile, first_metric(profile),
                       (struct sample){profile_add_stack(profile, 0, frame),
                                       profile_add_origin(profile, origin), 0, value, 1});
}

START_TEST(a_thread_keeps_its_processs_unsampled_time_or_has_a_note)
{
    bool has_other_thread = _i;
    struct profile *profile = profile_new();
    ADD(profile, 1, 2, MARKER(MARKER_UNSAMPLED));
    ADD(profile, 2, 50, MARKER(MARKER_UNSAMPLED));
    add_thread(profile, 1, "worker", 4);
    add_thread(profile, has_other_thread ? 1 : 2, "other", 8);
    struct filter filter = FILTER_NONE;
    filter.threads = (struct text_list){{"worker"}, 1};
    ck_assert_int_eq(profile_filter(&profile, &filter, &(struct error){0}), 0);
    ck_assert_uint_eq(profile->notes.count, has_other_thread);
    assert_rows(profile, has_other_thread ? "work 4; " : "work 4; [unsampled] 2; ");
}
END_TEST

static struct profile *merge_and_free(struct profile *a, struct profile *b)
{
    struct profile *merged = profile_merge(a, b, &(struct error){0});
    profile_free(a);
    profile_free(b);
    return merged;
}

START_TEST(a_function_that_moved_is_one_across_builds)
{
    struct profile *old = profile_new(), *new = profile_new();
    ADD(old, 1, 40, PYTHON("index", "/old/orders/views.py", 3));
    ADD(old, 1, 20, PYTHON("index", "/old/users/views.py", 3));
    ADD(new, 2, 4, PYTHON("index", "/new/orders/views.py", 8));
    ADD(new, 2, 2, PYTHON("index", "/new/users/views.py", 8));
    assert_rows(merge_and_free(old, new),
                "index (orders/views.py) 44; index (users/views.py) 22; ");
    old = profile_new(), new = profile_new();
    ADD(old, 3, 10, PYTHON("moved", "/here/a.py", 3));
    ADD(new, 4, 1, PYTHON("moved", "/here/a.py", 9));
    assert_rows(merge_and_free(old, new), "moved 11; ");
}
END_TEST

static struct profile *two_services(void)
{
    struct profile *profile = profile_new();
    ADD(profile, 1, 2, PYTHON("index", "/site/orders/views.py", 3));
    ADD(profile, 2, 1, PYTHON("index", "/site/users/views.py", 3));
    return profile;
}

START_TEST(processes_of_one_recording_are_not_two_checkouts)
{
    assert_rows(two_services(), "index (orders/views.py) 2; index (users/views.py) 1; ");
    assert_rows(merge_and_free(two_services(), two_services()),
                "index (orders/views.py) 4; index (users/views.py) 2; ");
}
END_TEST

static struct profile *checkout(const char *file)
{
    struct profile *profile = profile_new();
    ADD(profile, 1, 1, PYTHON("index", file, 3));
    return profile;
}

START_TEST(checkouts_stay_one_through_saving_and_further_merges)
{
    struct profile *merged =
        merge_and_free(merge_and_free(checkout("/a/views.py"), checkout("/b/views.py")),
                       merge_and_free(checkout("/c/views.py"), checkout("/a/views.py")));
    assert_rows(through_format("pb.gz", merged), "index 4; ");
    assert_rows(through_format("html", merged), "index 4; ");
    profile_free(merged);
}
END_TEST

START_TEST(a_namesake_has_not_moved_if_its_file_is_as_it_was)
{
    struct profile *first = profile_new(), *second = profile_new();
    ADD(first, 1, 2, PYTHON("main", "/a.py", 20), PYTHON("run", "/a.py", 3));
    ADD(second, 2, 1, PYTHON("main", "/a.py", 20), PYTHON("run", "/a.py", 9));
    assert_rows(merge_and_free(first, second), "run (a.py:3) 2; run (a.py:9) 1; ");
}
END_TEST

/* Lambdas at three lines, which take as much time each and differ only in their places. */
static struct profile *lambdas(const char *file, uint32_t first, uint32_t second, uint32_t third)
{
    struct profile *profile = profile_new();
    const uint32_t lines[] = {first, second, third};
    for (uint32_t pid = 1; pid <= 3; pid++)
        for (int i = 0; i < 3; i++)
            if (lines[i])
                ADD(profile, pid, 3 - i, PYTHON("<module>", file, 1),
                    PYTHON("<lambda>", file, lines[i]));
    return profile;
}

START_TEST(lambdas_whose_lines_shifted_merge_with_themselves)
{
    const char *file = _i ? "/new/a.py" : "/old/a.py";
    struct profile *merged = merge_and_free(lambdas("/old/a.py", 3, 4, 5), lambdas(file, 4, 5, 6));
    assert_rows(through_format("pb.gz", merged),
                "<lambda> (a.py:3) 18; <lambda> (a.py:4) 12; <lambda> (a.py:5) 6; ");
    profile_free(merged);
}
END_TEST

START_TEST(other_work_in_one_build_moves_no_lambda)
{
    assert_rows(merge_and_free(lambdas("/a.py", 3, 4, 0), lambdas("/a.py", 3, 0, 9)),
                "<lambda> (a.py:3) 18; <lambda> (a.py:4) 6; <lambda> (a.py:9) 3; ");
}
END_TEST

START_TEST(a_new_lambda_does_not_join_the_one_that_had_its_line)
{
    struct profile *old = lambdas("/a.py", 3, 5, 0), *new = lambdas("/a.py", 13, 15, 3);
    assert_rows(merge_and_free(old, new),
                "<lambda> (a.py:3) 18; <lambda> (a.py:5) 12; <lambda> (a.py:4) 3; ");
}
END_TEST

START_TEST(a_comparisons_filter_takes_a_lambda_by_its_line_in_head)
{
    struct runs runs = {0}, kept;
    struct error error;
    runs_add(&runs, BASE, lambdas("/old/a.py", 3, 4, 5), "", &error);
    runs_add(&runs, HEAD, lambdas(_i ? "/new/a.py" : "/old/a.py", 4, 5, 6), "", &error);
    struct filter filter = FILTER_NONE;
    filter.functions = (struct text_list){{"<lambda> (a.py:4)"}, 1};
    ck_assert_int_eq(runs_filter(&runs, &filter, &kept, &error), 0);
    ck_assert_int_eq(kept.total, 18);
    runs_free(&kept);
    runs_free(&runs);
}
END_TEST

START_TEST(a_string_that_differs_in_every_run_is_compared_as_one)
{
    struct runs runs = {0};
    struct error error;
    for (int i = 0; i < 10; i++) {
        struct profile *profile = profile_new();
        char path[32];
        snprintf(path, sizeof path, "<0000000%d>/<string>", i);
        ADD(profile, 1, 1, PYTHON("rule", "<aaaaaaaa>/<string>", 1));
        ADD(profile, 1, 2, PYTHON("rule", path, 1));
        runs_add(&runs, i % SIDES, profile, "", &error);
    }
    struct stable_names names = stable_names_of(runs.pool);
    for (function_id id = 1; id < runs.pool->functions.count; id++) {
        const char *file = profile_string(runs.pool, profile_function(runs.pool, id)->file);
        ck_assert_str_eq(names.texts.strings.items[names.of_function[HEAD][id]],
                         file[1] == 'a' ? "rule (<aaaaaaaa>/<string>)" : "rule (many strings)");
    }
    stable_names_free(&names);
    runs_free(&runs);
}
END_TEST

/* Each string has the function at another line. */
static struct profile *rules_from_strings(int count)
{
    struct profile *profile = profile_new();
    for (int i = 0; i < count; i++) {
        char path[32];
        snprintf(path, sizeof path, "<%08x>/<string>", i);
        ADD(profile, 1, 1, PYTHON("rule", path, 1 + i));
    }
    ADD(profile, 1, 3, PYTHON("rule", "/a.py", 1));
    ADD(profile, 1, 2, PYTHON("rule", "<aaaaaaaa>/<other>", 1));
    return profile;
}

START_TEST(namesakes_from_more_than_five_strings_are_one)
{
    assert_rows(rules_from_strings(5),
                "rule 3; rule 2; rule (<00000000>/<string>) 1; rule (<00000001>/<string>) 1; "
                "rule (<00000002>/<string>) 1; rule (<00000003>/<string>) 1; "
                "rule (<00000004>/<string>) 1; ");
    static const char rows[] = "rule (many strings) 6; rule 3; rule 2; ";
    struct profile *profile = rules_from_strings(6);
    assert_rows(through_format("pb.gz", profile), rows);
    assert_rows(through_format("html", profile), rows);
    bool chosen[16] = {0};
    struct error error;
    ck_assert_int_ge(pattern_choose_functions(profile, "rule (many strings)", chosen, &error), 6);
    for (function_id id = 1; id <= 7; id++)
        ck_assert_int_eq(chosen[id], id <= 6);
    ck_assert_int_eq(
        pattern_choose_functions(profile, "rule (<00000002>/<string>)", chosen, &error), 1);
    profile_regroup(profile, BY_FILE);
    assert_rows(profile, "<string> (many strings) 6; /a.py 3; <aaaaaaaa>/<other> 2; ");
}
END_TEST

START_TEST(a_template_from_a_string_is_own_code)
{
    struct profile *profile = profile_new();
    ADD(profile, 1, 1, PYTHON("main", "/a.py", 1), PYTHON("root", "<0123abcd>/<template>", 0));
    assert_rows(own_view_of(profile), "root 1 in itself; ");
    profile_free(profile);
}
END_TEST

START_TEST(a_script_that_vm_runs_is_own_code)
{
    struct profile *profile = profile_new();
    const char *file = "<0123abcd>/evalmachine.<anonymous>";
    ADD(profile, 1, 1, {"main", "/a.js", FUNCTION_JAVASCRIPT, 1, "/a.js"},
        {"hot", file, FUNCTION_JAVASCRIPT, 1, file});
    assert_rows(own_view_of(profile), "hot 1 in itself; ");
    profile_free(profile);
}
END_TEST

START_TEST(lines_of_two_files_of_one_name_get_their_folders)
{
    struct profile *profile = profile_new();
    ADD(profile, 1, 3, PYTHON("list", "/site/orders/views.py", 3));
    ADD(profile, 1, 2, PYTHON("login", "/site/users/views.py", 3));
    ADD(profile, 1, 1, PYTHON("run", "/site/jobs.py", 3));
    profile_regroup(profile, BY_LINE);
    assert_rows(profile, "list (orders/views.py) 3; login (users/views.py) 2; run 1; ");
}
END_TEST

START_TEST(two_scripts_of_one_name_are_two_libraries)
{
    struct profile *profile = profile_new();
    ADD(profile, 1, 3, PYTHON("list", "/site/orders/views.py", 3));
    ADD(profile, 1, 2, PYTHON("login", "/site/users/views.py", 3));
    ADD(profile, 1, 1, PYTHON("run", "/site/jobs.py", 3));
    profile_regroup(profile, BY_LIBRARY);
    assert_rows(profile, "orders/views.py 3; users/views.py 2; jobs.py 1; ");
}
END_TEST

START_TEST(processes_of_one_program_add_up)
{
    struct profile *profile = profile_new();
    for (uint32_t pid = 1; pid <= 1600; pid++)
        ADD(profile, pid, 1, NATIVE("main", NULL, "/usr/bin/app"));
    profile_regroup(profile, BY_PROGRAM);
    assert_rows(profile, "app 1600; ");
}
END_TEST

/* Each is called by the program, beside a Python in /env and a Go in /sdk. */
static const struct code foreign_code[] = {
    PYTHON("loads", "/env/lib/python3.12/json/decoder.py", 1),
    PYTHON("dot", "/app/.venv/lib/python3.12/site-packages/numpy/core.py", 1),
    NATIVE("ufunc", NULL, "/app/.venv/lib/python3.12/site-packages/numpy/_umath.so"),
    NATIVE("dgemm", NULL, "/env/lib/libopenblas.so.0"),
    NATIVE("PyUnicode_Concat", NULL, "/env/bin/python3.12"),
    NATIVE("Py_DECREF", "/env/include/python3.12/object.h", "/app/build/lib/mine.so"),
    NATIVE("deflate", NULL, "/usr/lib/x86_64-linux-gnu/libz.so.1"),
    NATIVE("serde::parse", "/home/u/.cargo/registry/src/serde-1.0/src/de.rs", "/app/app"),
    NATIVE("fmt.Sprintf", "/sdk/src/fmt/print.go", "/app/app"),
    NATIVE("gin.Next", "/home/u/go/pkg/mod/gin@v1.9.0/context.go", "/app/app"),
    NATIVE("pgx.Scan", "github.com/jackc/pgx/v5@v5.5.0/rows.go", "/app/app"),
    NATIVE("net/http.(*conn).serve", NULL, "/app/app"),
    NATIVE("main.(*Cart).Total", "/app/<autogenerated>", "/app/app"),
    {"chunk", "node_modules/lodash/chunk.js", FUNCTION_JAVASCRIPT, 1, NULL},
    {"__webpack_require__", "webpack/bootstrap", FUNCTION_JAVASCRIPT, 1, NULL},
    NATIVE("transform_sync", NULL, "/home/u/.cache/swc-native-0/v1/de26.node"),
    {"__awaiter.fulfilled", "/app/dist/main.js", FUNCTION_JAVASCRIPT, 1, NULL},
    {"__require", "/app/dist/main.js", FUNCTION_JAVASCRIPT, 1, NULL},
    NATIVE("std::hash::operator()", "/sdk/include/c++/v1/__functional/hash.h", "/app/app"),
    NATIVE("std::hash::operator()", NULL, "/app/app"),
    NATIVE("hashbrown::map::HashMap::insert", NULL, "/app/app"),
    NATIVE("<alloc::vec::Vec as core::clone::Clone>::clone", NULL, "/app/app"),
    JAVA("org.springframework.web.Filter.run", "org/springframework/web/Filter.java"),
    JAVA("com.shop.Main$$Lambda$14/0x0000000800c01234.apply", "com/shop/Main.java"),
    NATIVE("memcmp@plt", NULL, "/app/app"),
    NATIVE("sort_lines", NULL, "/usr/bin/sort"),
    NATIVE("[unknown]", NULL, NULL),
    {"[unknown]", NULL, FUNCTION_JIT, 0, NULL},
    JAVA("byte[]", NULL),
    JAVA("com.shop.Order", NULL),
};

START_TEST(a_library_s_time_goes_to_its_caller)
{
    struct profile *profile = profile_new();
    ADD(profile, 1, 9, PYTHON("work", "/app/my-packages/main.py", 1), foreign_code[_i]);
    ADD(profile, 1, 1, JAVA("com.shop.Main.run", "com/shop/Main.java"),
        NATIVE("Py_Main", NULL, "/env/bin/python3.12"),
        NATIVE("runtime.main", "/sdk/src/runtime/proc.go", "/app/app"),
        NATIVE("clone_tree", "/app/mine.c", "/app/build/lib/mine.so"));
    const struct code *code = &foreign_code[_i];
    char *wanted = xasprintf(code->module ? "work 9 in %s (%s); clone_tree 1 in itself; "
                                          : "work 9 in %s%s; clone_tree 1 in itself; ",
                             code->name, lbasename(code->module ?: ""));
    assert_rows(own_view_of(profile), wanted);
    free(wanted);
    profile_free(profile);
}
END_TEST

START_TEST(a_runtime_that_was_loaded_by_a_relative_path_still_has_its_extensions)
{
    struct profile *profile = profile_new();
    ADD(profile, 1, 2, PYTHON("work", "/app/main.py", 1),
        NATIVE("enter", NULL, "/env/lib/ruby/3.4.0/monitor.so"),
        NATIVE("multiply", NULL, "/env/bin/../lib/libgmp.so.10"),
        NATIVE("lock", NULL, "/env/bin/../lib/libruby.so.3.4"));
    assert_rows(own_view_of(profile), "work 2 in enter (monitor.so); ");
    profile_free(profile);
}
END_TEST

START_TEST(a_system_program_is_own_code_only_where_there_is_no_other)
{
    struct profile *profile = profile_new();
    ADD(profile, 1, 2, NATIVE("expand", NULL, "/usr/bin/bash"));
    assert_rows(own_view_of(profile), "expand 2 in itself; ");
    ADD(profile, 2, 1, NATIVE("serve", "/home/u/shop.c", "/usr/bin/shop"));
    assert_rows(own_view_of(profile), "[no own code] 2 in expand (bash); serve 1 in itself; ");
    profile_free(profile);
}
END_TEST

START_TEST(a_command_s_text_is_own_code_only_where_there_is_no_other)
{
    struct profile *profile = profile_new();
    const struct code text = PYTHON("<module>", "<string>", 1),
                      work = PYTHON("f", "<0123abcd>/<string>", 2);
    ADD(profile, 1, 1, PYTHON("run", "/usr/lib/python3/runpy.py", 1), work);
    assert_rows(own_view_of(profile), "[no own code] 1 in f (<string>); ");
    ADD(profile, 1, 3, text, work);
    ADD(profile, 2, 1, NATIVE("expand", NULL, "/usr/bin/bash"));
    assert_rows(own_view_of(profile), "f 4 in itself; [no own code] 1 in expand (bash); ");
    ADD(profile, 1, 2, text, PYTHON("job", "/app/jobs.py", 1));
    assert_rows(own_view_of(profile), "[no own code] 5 in f (<string>); job 2 in itself; ");
    profile_free(profile);
}
END_TEST

START_TEST(callees_of_one_name_are_not_added_up)
{
    struct profile *profile = profile_new();
    const struct code work = PYTHON("work", "/app/main.py", 1);
    ADD(profile, 1, 3, work, PYTHON("get", "/v/site-packages/a/api.py", 1));
    ADD(profile, 1, 4, work, PYTHON("get", "/v/site-packages/b/api.py", 1));
    assert_rows(own_view_of(profile), "work 7 in get (b/api.py); ");
    profile_free(profile);
}
END_TEST

START_TEST(own_code_is_listed_though_a_test_runner_took_most_of_the_time)
{
    struct profile *profile = profile_new();
    ADD(profile, 1, 95, PYTHON("collect", "/v/site-packages/runner/main.py", 1));
    ADD(profile, 1, 5, PYTHON("handle", "/app/shop.py", 1));
    ck_assert(own_view_tells_more(profile, first_metric(profile)));
    profile_free(profile);
}
END_TEST

START_TEST(an_own_trait_of_a_standard_type_is_own_code)
{
    struct profile *profile = profile_new();
    ADD(profile, 1, 1, NATIVE("<alloc::vec::Vec as shop::Sum>::sum", NULL, "/app/app"));
    ADD(profile, 1, 2, NATIVE("std::hash::operator()", "/app/key.h", "/app/app"));
    assert_rows(own_view_of(profile), "std::hash::operator() 2 in itself; "
                                      "<alloc::vec::Vec as shop::Sum>::sum 1 in itself; ");
    profile_free(profile);
}
END_TEST

static struct profile *service(void)
{
    struct profile *profile = profile_new();
    const struct code wrapper = PYTHON("wrapper", "/v/site-packages/web/app.py", 1),
                      handle = PYTHON("handle", "/app/shop.py", 1),
                      inside = NATIVE("libruby+0x23dd10", NULL, "/usr/lib/libruby.so");
    ADD(profile, 1, 50, wrapper, handle, PYTHON("loads", "/usr/lib/python3/json.py", 1), inside);
    ADD(profile, 1, 10, wrapper, handle);
    ADD(profile, 1, 20, wrapper, PYTHON("pack", "/app/generated/wire.py", 1), inside);
    ADD(profile, 1, 8, MARKER(MARKER_TRUNCATED), wrapper);
    ADD(profile, 1, 2, MARKER(MARKER_UNSAMPLED));
    return profile;
}

START_TEST(the_own_view_keeps_totals_and_coverage)
{
    struct profile *profile = service(), *view = own_view_of(profile);
    struct coverage before = profile_coverage(profile, first_metric(profile)),
                    after = profile_coverage(view, first_metric(view));
    ck_assert_mem_eq(&before, &after, sizeof before);
    const char rows[] = "handle 60 in loads (json.py); pack 20 in libruby.so; "
                        "[no own code] 8 in wrapper (app.py); [unsampled] 2; ";
    assert_rows(through_format("pb.gz", view), rows);
    assert_rows(own_view_of(view), rows);
    assert_rows(view, rows);
    profile_free(profile);
}
END_TEST

START_TEST(the_user_corrects_the_guess)
{
    struct profile *profile = service();
    struct error error;
    ck_assert_int_eq(own_code_correct(profile, "generated/", CLAIMED_LIBRARY, &error), 1);
    ck_assert_int_eq(own_code_correct(profile, "site-packages/web", CLAIMED_OWN, &error), 1);
    assert_rows(own_view_of(profile),
                "handle 60 in loads (json.py); wrapper 28 in pack (wire.py); [unsampled] 2; ");
    profile_free(profile);
}
END_TEST

START_TEST(the_summary_starts_with_own_code_only_if_libraries_have_most)
{
    struct profile *profile = _i ? service() : site();
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    summary_print_top_functions(out, profile, first_metric(profile), 8);
    fclose(out);
    ck_assert_int_eq(strstr(text, "handle  (shop.py)  83.3% in loads (json.py)\n") != NULL, _i);
    ck_assert_int_eq(strstr(text, "--own") != NULL, _i);
    free(text);
    profile_free(profile);
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_binarys_whole_name_goes_before_a_part_of_a_functions);
    tcase_add_test(tests, a_hidden_marker_without_a_caller_keeps_its_name);
    tcase_add_loop_test(tests, a_thread_keeps_its_processs_unsampled_time_or_has_a_note, 0, 2);
    tcase_add_test(tests, namesakes_get_the_shortest_names_that_differ);
    tcase_add_loop_test(tests, two_libraries_of_one_name_are_told_apart_within_a_process, 0, 2);
    tcase_add_test(tests, a_string_that_differs_in_every_run_is_compared_as_one);
    tcase_add_test(tests, namesakes_from_more_than_five_strings_are_one);
    tcase_add_test(tests, a_template_from_a_string_is_own_code);
    tcase_add_test(tests, a_script_that_vm_runs_is_own_code);
    tcase_add_test(tests, methods_of_anonymous_ruby_classes_go_by_their_lines);
    tcase_add_test(tests, native_closures_without_numbers_go_by_their_lines);
    tcase_add_test(tests, a_shown_name_chooses_one_namesake_and_a_plain_name_all);
    tcase_add_test(tests, a_function_that_moved_is_one_across_builds);
    tcase_add_test(tests, processes_of_one_recording_are_not_two_checkouts);
    tcase_add_test(tests, checkouts_stay_one_through_saving_and_further_merges);
    tcase_add_test(tests, a_namesake_has_not_moved_if_its_file_is_as_it_was);
    tcase_add_loop_test(tests, lambdas_whose_lines_shifted_merge_with_themselves, 0, 2);
    tcase_add_test(tests, other_work_in_one_build_moves_no_lambda);
    tcase_add_test(tests, a_new_lambda_does_not_join_the_one_that_had_its_line);
    tcase_add_loop_test(tests, a_comparisons_filter_takes_a_lambda_by_its_line_in_head, 0, 2);
    tcase_add_test(tests, lines_of_two_files_of_one_name_get_their_folders);
    tcase_add_test(tests, two_scripts_of_one_name_are_two_libraries);
    tcase_add_test(tests, processes_of_one_program_add_up);
    tcase_add_loop_test(tests, a_library_s_time_goes_to_its_caller, 0, COUNT_OF(foreign_code));
    tcase_add_test(tests, a_runtime_that_was_loaded_by_a_relative_path_still_has_its_extensions);
    tcase_add_test(tests, a_system_program_is_own_code_only_where_there_is_no_other);
    tcase_add_test(tests, a_command_s_text_is_own_code_only_where_there_is_no_other);
    tcase_add_test(tests, callees_of_one_name_are_not_added_up);
    tcase_add_test(tests, own_code_is_listed_though_a_test_runner_took_most_of_the_time);
    tcase_add_test(tests, an_own_trait_of_a_standard_type_is_own_code);
    tcase_add_test(tests, the_own_view_keeps_totals_and_coverage);
    tcase_add_test(tests, the_user_corrects_the_guess);
    tcase_add_loop_test(tests, the_summary_starts_with_own_code_only_if_libraries_have_most, 0, 2);
}
