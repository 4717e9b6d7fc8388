#include "suite.h"

#include "common/macros.h"
#include "symbolize/script/script.h"
#include "symbolize/script/urls.h"

#include <resolv.h>

const char suite_name[] = "scripts";

static struct activity activity;
static const struct reading_context context = {.activity = &activity};
static const struct file_access local_files = {&context, -1};

static struct script_text text_of(const char *bytes)
{
    return (struct script_text){.bytes = xstrdup(bytes), .size = strlen(bytes)};
}

START_TEST(places_count_utf16_units_and_every_kind_of_line_end)
{
    char bytes[4096] = "";
    for (int i = 0; i < 100; i++)                     /* 13 units and 4 lines */
        strcat(bytes, "é😀x\r\ny\rz\xe2\x80\xa8!\n."); /* NOLINT: it fits */
    struct script_text text = text_of(bytes);
    struct text_place place = script_text_at_offset(&text, 13 * 90 + 3);
    ck_assert_int_eq(bytes[place.byte], 'x');
    ck_assert_int_eq(place.position.line, 360);
    ck_assert_int_eq(place.position.column, 4);
    ck_assert_int_eq(script_text_at_position(&text, place.position).byte, place.byte);
    ck_assert_int_eq(script_text_at_byte(&text, place.byte).offset, place.offset);
    ck_assert_int_eq(script_text_at_offset(&text, UINT32_MAX).byte, text.size);
    script_text_free(&text);
}
END_TEST

START_TEST(only_wrapped_or_blanked_text_keeps_its_lines)
{
    static const struct {
        const char *ran;
        bool keeps_lines;
    } cases[] = {
        {"(function(){type A = B;\n\nlet a: A = 1;\nuse(a);\n})", true},
        {"           \n\nlet a    = 1;\nuse(a);\n\n//# sourceURL=a.ts", true},
        {"let a = 1;\nuse(a);\n", false},
        {"let a=1;use(a);", false},
    };
    struct script_text file = text_of("type A = B;\n\nlet a: A = 1;\nuse(a);\n");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct script_text ran = text_of(cases[i].ran);
        ck_assert_msg(script_text_keeps_lines(&ran, &file) == cases[i].keeps_lines, "%zu", i);
        script_text_free(&ran);
    }
    script_text_free(&file);
}
END_TEST

/* The function starts after the text's `^`. Gives "name file:line", for the caller to free. */
static char *describe_in(const char *path, const char *marked, const char *given)
{
    const char *mark = strchr(marked, '^');
    char *text = xasprintf("%.*s%s", (int)(mark - marked), marked, mark + 1), *description;
    struct script_record *record = xcalloc(1, sizeof *record + strlen(path) + 1);
    record->header.flags = SCRIPT_HAS_MAP;
    memcpy(record->path, path, strlen(path) + 1);
    struct script *script = script_new(record, text);
    free(script_load(script, &local_files));

    struct script_question *question = xcalloc(1, sizeof *question + strlen(given) + 1);
    question->start = question->offset = mark - marked;
    memcpy(question->name, given, strlen(given) + 1);
    struct script_answer answer;
    ck_assert(script_answer(script, &local_files, question, &answer));
    description = xasprintf("%s %s:%u", answer.name, answer.file, answer.place.line);
    script_free(script);
    free(answer.name);
    free(question);
    free(record);
    free(text);
    return description;
}

static char *describe(const char *marked, const char *given)
{
    return describe_in("/no/a.js", marked, given);
}

static void check_name(const char *marked, const char *given, const char *expected)
{
    char *description = describe(marked, given);
    *strstr(description, " /no/") = '\0';
    ck_assert_msg(strcmp(description, expected) == 0, "%s: %s", marked, description);
    free(description);
}

START_TEST(a_method_has_its_class)
{
    static const char *const cases[][3] = {
        {"class A { f^() {} }", "f", "A.f"},
        {"class A extends mix(B, {g() {}}) { static async *f^() {} }", "f", "A.f"},
        {"class A { get f^() {} }", "get f", "get A.f"},
        {"class A { #f = async ^() => {} }", "#f", "A.#f"},
        {"class A { [Symbol.iterator]^() {} }", "[Symbol.iterator]", "A.[Symbol.iterator]"},
        {"var A = class { [Symbol.iterator]^() {} }", "A", "A.[Symbol.iterator]"},
        {"class A { static get [KEY]^() {} }", "", "get A.[KEY]"},
        {"const on = {\n[Kind.ADD]: async ^() => {}}", "on", "[Kind.ADD]"},
        {"const f = a ? b[0] : ^() => {}", "f", "f"},
        {"class A { ^static { f() } }", "A", "A.<static_initializer>"},
        {"class A { constructor^() {} }", "A", "A"},
        {"const A = class { f^() {} }", "f", "A.f"},
        {"class A extends class { g() {} } { f^() {} }", "f", "A.f"},
        {"class A extends class B { f^() {} } { g() {} }", "f", "B.f"},
        {"var A = class _A extends B { f^() {} }", "f", "A.f"},
        {"class A<T extends {a: () => 1}> { f^() {} }", "f", "A.f"},
        {"class A { g() { return class B { h() {} } } f^() {} }", "f", "A.f"},
        {"class A { g() { '}'; \"\\\"}\"; `}${`${{}}`}`; /* } */ } // }\n f^() {} }", "f", "A.f"},
        {"class A { g() { if (a) /[/}]/.test(b); return /}/ } f^() {} }", "f", "A.f"},
        {"class A { g() { a / 2; } h() { i++ / 2 } k() { (a) / 2 } f^() { 1 / 2 } }", "f", "A.f"},
        {"class A { g() { <p>it's {a}</p>\n } f^() {} }", "f", "A.f"},
        {"export default class extends B { f^() {} }", "f", "default.f"},
        {"class A { g() { function f^() {} } }", "f", "f"},
        {"class A { g = wrap(function f^() {}) }", "f", "f"},
        {"class A { g() { return {f^() {}} } }", "f", "f"},
        {"class A {} x = {class: 1, y: a.class\n, z: {f^() {}}}", "f", "f"},
        {"A.prototype.f = function ^() {}", "A.f", "A.f"},
        {"class A { f(n) { return __awaiter(this, void 0, void 0, function* ^() {}) } }", "",
         "A.f"},
        {"class A{f({n}=g()){return l(this,null,function*^(){})}}", "", "A.f"},
        {"const f = n => lib.__awaiter(void 0, void 0, void 0, function* ^() {})", "", "f"},
        {"function f() { return __awaiter(this, void 0, void 0, function () { var i;\n"
         "return __generator(this, function ^(_a) {}) }) }",
         "", "f"},
        {"\nfunction f() { return each(this, function ^() {}) }", "", "(anonymous)"},
        {"\nrows.map(^row => 1)", "", "(anonymous)"},
        {"\nrace(^() => {}, () => { let i = 0 })", "i", "(anonymous)"},
        {"\nrace(a, async function ^() {}, () => { x.y = 0 })", "x.y", "(anonymous)"},
        {"const f = (^() => {})", "f", "f"},
        {"x = {a: 1, f^() {}}", "f", "f"},
        {"use(a, ^class B {})", "B", "B"},
        {"function f() { return _async_to_generator(function () { var i;\n"
         "return _ts_generator(this, function ^(_state) {}) })() }",
         "", "f"},
        {"m(function f(n) { var i;\nreturn _regenerator().w(function ^(_context) {}) })", "", "f"},
        {"m(function f() { return _regeneratorRuntime().wrap(function f$^(_context) {}) })", "f$",
         "f"},
        {"function f() { return other().wrap(function g$^() {}) }", "g$", "g$"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_name(cases[i][0], cases[i][1], cases[i][2]);
}
END_TEST

START_TEST(nameless_functions_of_one_line_are_numbered)
{
    static const char *const cases[][2] = {
        {"\na.map(^x => 1).map(x => 2)", "(anonymous)"},
        {"\na.map(x => 1).map(^x => 2)", "(anonymous)#2"},
        {"\na.map(function () {}).map((x) => 1).map(async function* ^() {})", "(anonymous)#3"},
        {"\na.map(x => 1)\n.map(^x => 2)", "(anonymous)"},
        {"\nconst f = (a) => a.map(^x => 1)", "(anonymous)"},
        {"\ntest('a => b is a function', ^() => 1)", "(anonymous)"},
        {"a.map(^x => 1)", "(anonymous)#2"}, /* after the top level */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_name(cases[i][0], "", cases[i][1]);
}
END_TEST

START_TEST(a_helpers_functions_have_its_name)
{
#define HELPER "var __awaiter = (this && this.__awaiter) || function (self) {\n"
    check_name(HELPER "    function fulfilled^() {}\n};", "fulfilled", "__awaiter.fulfilled");
    check_name(HELPER "    new P(function ^() {})\n};", "", "__awaiter");
    check_name(HELPER "};\n  function fulfilled^() {}", "fulfilled", "fulfilled");
    check_name("var __async=()=>{};function step^(){}", "step", "step");
    check_name("function _async_to_generator(fn) {\n  function _next^() {}\n}", "_next",
               "_async_to_generator._next");
    check_name("function _ts_generator(a){}function step^(){}", "step", "step");
}
END_TEST

/* The map's fields are written with single quotes. */
static char *with_inline_map(const char *code, const char *fields)
{
    char *json = xasprintf("{'version':3,%s}", fields), base64[1024];
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    ck_assert_int_gt(b64_ntop((uint8_t *)json, strlen(json), base64, sizeof base64), 0);
    free(json);
    return xasprintf("%s//# sourceMappingURL=data:application/json;base64,%s", code, base64);
}

static void check_mapped_name(const char *code, const char *mappings, const char *source,
                              const char *name)
{
    char *fields =
        xasprintf("'sources':['s.ts'],'sourcesContent':['%s'],'mappings':'%s'", source, mappings);
    char *text = with_inline_map(code, fields);
    check_name(text, "", name);
    free(text);
    free(fields);
}

START_TEST(a_first_parameter_leads_to_the_name_in_the_source)
{
    /* Each source has its parameter at the start of its second line. */
    static const char *const cases[][2] = {
        {"export default function (", "default"},
        {"export async function load(", "load"},
        {"class A { #f(", "A.#f"},
        {"if (", "made_up"},
        {"rows.map((", "made_up"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *fields = xasprintf(
            "'sources':['s.ts'],'sourcesContent':['%s\\nn) {} }'],'mappings':'iBACA'", cases[i][0]);
        char *text = with_inline_map("function made_up^(n){}\n", fields);
        char *description = describe(text, "made_up");
        *strchr(description, ' ') = '\0';
        ck_assert_str_eq(description, cases[i][1]);
        free(description);
        free(text);
        free(fields);
    }
}
END_TEST

START_TEST(a_function_that_a_compiler_wrapped_keeps_its_name)
{
    /* Only the call is mapped, to the start of each source's second line. */
    static const char *const cases[][2] = {
        {"const load =\\nasync (n) => {}", "load"},
        {"const load =\\nfunction (n) {}", "load"},
        {"const load =\\n<T,>(n: T) => {}", "load"},
        {"x = {\\u0027GET /\\u0027:\\nn => {}}", "GET /"},
        {"class A { static f =\\n(n) => {} }", "A.f"},
        {"class A { static f: Handler =\\n(n) => {} }", "A.f"},
        {"const rows =\\nwrap(async n => {})", "(anonymous)"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_mapped_name("a=wrap(^async n=>{})\n", "EACA", cases[i][0], cases[i][1]);
}
END_TEST

START_TEST(an_async_function_that_babel_rewrote_keeps_its_name)
{
    /* Only the keyword is mapped, to the start of each source's second line. */
    static const char *const cases[][2] = {
        {"class A {\\nasync load(n) {} }", "A.load"},
        {"export\\nasync function load(n) {}", "load"},
        {"const load =\\nasync (n) => {}", "load"},
        {"rows.map(\\nasync n => {})", "(anonymous)"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_mapped_name("r().m(function _callee(n){return _regenerator().w(function^(c){})})\n",
                          "MACA", cases[i][0], cases[i][1]);
}
END_TEST

START_TEST(an_accessor_that_became_a_function_keeps_its_name)
{
    static const char *const cases[][2] = {{"get size", "get A.size"}, {"get", "A.get"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *fields = xasprintf(
            "'sources':['s.ts'],'sourcesContent':['class A {\\n%s() {} }'],'mappings':'SACA'",
            cases[i][0]);
        char *text = with_inline_map("function get^(){}\n", fields);
        check_name(text, "get", cases[i][1]);
        free(text);
        text = with_inline_map("f({ get: function ^(){} })\n", fields);
        check_name(text, "get", cases[i][1]);
        free(text);
        free(fields);
    }
}
END_TEST

static void check_mapped(const char *fields, const char *expected)
{
    char *text = with_inline_map("function q^(){}\n", fields), *description = describe(text, "q");
    ck_assert_str_eq(description, expected);
    free(description);
    free(text);
}

START_TEST(a_map_gives_the_name_and_place)
{
    check_mapped("'sources':['a.ts'],'names':['price'],'mappings':'SAEAA'", "price /no/a.ts:3");
    check_mapped("'sources':['../b%20c.ts'],'mappings':'SACA',"
                 "'sourcesContent':['\\nexport function price() {}']",
                 "price /b c.ts:2");
    check_mapped("'sourceRoot':'/src','sources':['a.ts'],'mappings':'AAIA'", "q /src/a.ts:5");
    check_mapped("'sections':[{'offset':{'line':0,'column':4},"
                 "'map':{'version':3,'sources':['b.ts'],'mappings':'AAGA,OACA'}}]",
                 "q /no/b.ts:4");
}
END_TEST

START_TEST(a_map_claims_no_more_than_it_says)
{
    check_mapped("'sources':['a.ts'],'mappings':'AAAA','sourcesContent':['function price() {}']",
                 "q /no/a.ts:1");
    check_mapped("'sources':['a.ts'],'mappings':'AAAA,C'", "q /no/a.js:1");
}
END_TEST

START_TEST(a_sample_before_the_first_mapped_statement_is_in_the_source)
{
    char *text =
        with_inline_map("function q^(){run()}\n", "'sources':['a.ts'],'mappings':'A,aAIA'");
    char *description = describe(text, "q");
    ck_assert_str_eq(description, "q /no/a.ts:0");
    free(description);
    free(text);
}
END_TEST

START_TEST(a_module_that_webpack_evaluates_has_its_path_and_no_lines)
{
    char *description = describe_in("webpack://app/./src/a.ts?", "function q^(){}", "q");
    ck_assert_str_eq(description, "q src/a.ts:0");
    free(description);
}
END_TEST

START_TEST(an_evaluated_module_has_no_lines_from_a_map_that_moves_none)
{
    static const char *const cases[][3] = {
        {"ts", "AAAA;AACA", "q a.ts:0"},
        {"ts", "AAAA;AAEA", "q a.ts:3"},
        {"js", "AAAA;AACA", "q a.js:0"},
        {"js", "AAAA,CAAC;AACD", "q a.js:0"},
        {"js", "AAAA;AAEA", "q a.js:3"},
        {"js", "AAAA;AAGA", "q a.js:0"}, /* only an import was removed */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *path = xasprintf("webpack-internal:///./a.%s", cases[i][0]);
        char *fields = xasprintf("'sources':['webpack://app/./a.%s'],'mappings':'%s',"
                                 "'sourcesContent':['f()\\nimport {\\na\\n} from b']",
                                 cases[i][0], cases[i][1]);
        char *text = with_inline_map("f()\nfunction q^(){}\n", fields);
        char *description = describe_in(path, text, "q");
        ck_assert_str_eq(description, cases[i][2]);
        free(description);
        free(text);
        free(fields);
        free(path);
    }
}
END_TEST

START_TEST(a_name_that_stands_apart_from_its_function_is_unminified)
{
    static const char *const cases[] = {"{  let g=a?b:^()=>{} }\n", ";^class g{x=1}\n",
                                        "{ f(); g||=^()=>{} }\n"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text =
            with_inline_map(cases[i], "'sources':['a.ts'],'names':['Box'],'mappings':'OAAAA'");
        check_name(text, "g", "Box");
        free(text);
    }
}
END_TEST

START_TEST(keys_and_owners_are_unminified)
{
    /* The code, V8's name, the source's second line, the only mapping, and the right name. */
    static const char *const cases[][5] = {
        {" i.prototype.f=function^(){}", "i.f", "Old.prototype.f = function () {}", "CACA",
         "Old.f"},
        {" t.a.f=^()=>{}", "t.a.f", "api.a.f = () => {}", "CACA", "api.a.f"},
        {" t.f=^()=>{}", "t.f", "export {g as f}", "CACA", "t.f"},
        {"[n]^(){}", "", "[KEY]() {}", "CACC", "[KEY]"},
        {"[n]^(){}", "", "class A {\\n[KEY]() {} }", "CAEC", "A.[KEY]"},
        {"static#t^(){}", "#t", "#load() {}", "MACA", "#load"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *fields = xasprintf("'sources':['s.ts'],'sourcesContent':['\\n%s'],'mappings':'%s'",
                                 cases[i][2], cases[i][3]);
        char *code = xasprintf("%s\n", cases[i][0]), *text = with_inline_map(code, fields);
        check_name(text, cases[i][1], cases[i][4]);
        free(text);
        free(code);
        free(fields);
    }
}
END_TEST

START_TEST(maps_are_chained)
{
    char *middle = with_inline_map("x\\n", "'sources':['c.ts'],'mappings':'AAQA'");
    char *fields =
        xasprintf("'sources':['b.js'],'mappings':'AAAA','sourcesContent':['%s']", middle);
    check_mapped(fields, "q /no/c.ts:9");
    free(fields);
    free(middle);
}
END_TEST

START_TEST(faulty_mappings_are_refused)
{
    static const char *const cases[] = {"AA", "AAAAAA", "ACAA", "AAAAC", "D",      "AADA",
                                        "g",  "A,,A",   "A,",   "A=",    "ggggggE"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct source_map map;
        char *json = xasprintf(
            "{\"version\":3,\"sources\":[\"a\"],\"names\":[\"b\"],\"mappings\":\"%s\"}", cases[i]);
        ck_assert_msg(source_map_parse(&map, json, strlen(json)), "%s", cases[i]);
        free(json);
    }
}
END_TEST

START_TEST(a_map_may_start_with_a_byte_order_mark_and_be_unsorted)
{
    static const char json[] = "\xef\xbb\xbf)]}'\n{\"version\":3,\"file\":null,\"sources\":[\"a\"],"
                               "\"mappings\":\";oBAAA,VACA;\"}\r\n";
    struct source_map map;
    ck_assert_pstr_eq(source_map_parse(&map, json, strlen(json)), NULL);
    ck_assert_int_eq(source_map_find(&map, (struct text_position){1, 19})->original.line, 1);
    ck_assert_int_eq(source_map_find(&map, (struct text_position){1, 20})->original.line, 0);
    ck_assert_ptr_null(source_map_find(&map, (struct text_position){2, 0}));
    source_map_free(&map);
}
END_TEST

START_TEST(urls_become_paths)
{
    static const char *const cases[][2] = {
        {"../src/./a.ts", "/no/src/a.ts"},         {"../../../a.ts", "/a.ts"},
        {"file:///x/%C3%A9.ts?v=1", "/x/é.ts"},    {"webpack://@org/app/./src/a.ts", "src/a.ts"},
        {"webpack:///../lib/a.ts", "../lib/a.ts"}, {"https://host/a.ts", "https://host/a.ts"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *path = url_to_path(cases[i][0], "/no/dist/a.js.map", -1);
        ck_assert_str_eq(path, cases[i][1]);
        free(path);
    }
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_test(tests, places_count_utf16_units_and_every_kind_of_line_end);
    tcase_add_test(tests, only_wrapped_or_blanked_text_keeps_its_lines);
    tcase_add_test(tests, a_method_has_its_class);
    tcase_add_test(tests, nameless_functions_of_one_line_are_numbered);
    tcase_add_test(tests, a_helpers_functions_have_its_name);
    tcase_add_test(tests, a_function_that_a_compiler_wrapped_keeps_its_name);
    tcase_add_test(tests, an_async_function_that_babel_rewrote_keeps_its_name);
    tcase_add_test(tests, an_accessor_that_became_a_function_keeps_its_name);
    tcase_add_test(tests, a_map_gives_the_name_and_place);
    tcase_add_test(tests, a_first_parameter_leads_to_the_name_in_the_source);
    tcase_add_test(tests, a_map_claims_no_more_than_it_says);
    tcase_add_test(tests, a_sample_before_the_first_mapped_statement_is_in_the_source);
    tcase_add_test(tests, a_module_that_webpack_evaluates_has_its_path_and_no_lines);
    tcase_add_test(tests, an_evaluated_module_has_no_lines_from_a_map_that_moves_none);
    tcase_add_test(tests, a_name_that_stands_apart_from_its_function_is_unminified);
    tcase_add_test(tests, keys_and_owners_are_unminified);
    tcase_add_test(tests, maps_are_chained);
    tcase_add_test(tests, faulty_mappings_are_refused);
    tcase_add_test(tests, a_map_may_start_with_a_byte_order_mark_and_be_unsorted);
    tcase_add_test(tests, urls_become_paths);
}
