#include "suite.h"

#include "common/macros.h"
#include "symbolize/dotnet/frame_rule.h"
#include "symbolize/dotnet/map_switch.h"
#include "symbolize/dotnet/method_name.h"

static struct readable_name name;

static const struct {
    const char *description, *shown;
} methods[] = {
    {"instance void [Shop] Store.Cart::Add(int32)[OptimizedTier1]", "Store.Cart.Add"},
    {"instance void [Shop] Store.Cart+Line::.ctor()[QuickJitted]", "Store.Cart.Line..ctor"},
    {"instance !1[] [Shop] Store.Map`2[System.__Canon,System.Int32[]]::Get(!0)[PreJIT]",
     "Store.Map.Get"},
    {"instance bool [Shop] Store.Cart+<>c::<Total>b__3_1(int32)", "Store.Cart.Total.{lambda#2}"},
    {"void [Shop] Store.Cart::<Total>g__Round|3_0()[Optimized]", "Store.Cart.Total.Round"},
    {"instance void [Shop] Store.Cart+<PayAsync>d__4::MoveNext()", "Store.Cart.PayAsync.MoveNext"},
    {"void [Shop] Program::<Main>$(string[])[OptimizedTier1OSR]", "Program.Main"},
    {"stub<12> GenerateResolveStub<?>", "(runtime stub)"},
    {"int32 [Shop] dynamicClass::IL_STUB_PInvoke(int32,int64[])[Optimized]", "(runtime stub)"},
    {DOTNET_UNLISTED_STUB, "(runtime stub)"},
};

START_TEST(names_are_as_in_the_source)
{
    ck_assert_int_eq(dotnet_method_name(methods[_i].description, &name), FUNCTION_DOTNET);
    ck_assert_str_eq(name.shown.text, methods[_i].shown);
}
END_TEST

START_TEST(the_full_name_has_the_signature_but_no_tier)
{
    dotnet_method_name("void [Shop] Cart::Add(int32[])[QuickJitted]", &name);
    ck_assert_str_eq(name.full.text, "void [Shop] Cart::Add(int32[])");
}
END_TEST

START_TEST(other_runtimes_names_stay)
{
    const char *others[] = {"", "JS:*fib a.js:1", "py::main:/a.py", "void Cart::add(int)",
                            "wasm[0]::function[3]"};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        ck_assert_int_eq(dotnet_method_name(others[i], &name), FUNCTION_JIT);
        ck_assert_str_eq(name.shown.text, others[i]);
    }
}
END_TEST

#define CODE(text) (const uint8_t *)(text), sizeof(text) - 1

START_TEST(a_prologue_is_followed_as_far_as_it_has_run)
{
    /* push %rbp; push %r15; sub $0x18, %rsp; lea 0x20(%rsp), %rbp */
    const uint8_t code[] = {0x55, 0x41, 0x57, 0x48, 0x83, 0xec, 0x18, 0x48, 0x8d, 0x6c, 0x24, 0x20};
    struct frame_rule rule = frame_rule_of_prologue(code, 0);
    ck_assert(rule.return_offset == 0 && !rule.saves_fp);
    rule = frame_rule_of_prologue(code, 7);
    ck_assert(rule.return_offset == 40 && rule.saved_fp_offset == 32 && !rule.has_own_fp);
    rule = frame_rule_of_prologue(code, sizeof code);
    ck_assert(rule.has_own_fp && !rule.replaces_frame);
}
END_TEST

START_TEST(a_method_may_lack_a_frame_pointer_or_replace_a_frame)
{
    struct frame_rule rule = frame_rule_of_prologue(CODE("\x53\x48\x8b\xdf\x50"));
    ck_assert(rule.return_offset == 8 && !rule.saves_fp);
    rule = frame_rule_of_prologue(CODE("\x48\x8b\x45\x00\x50\x48\x8b\xec"));
    ck_assert(rule.replaces_frame && rule.has_own_fp);
}
END_TEST

START_TEST(an_epilogue_is_told_from_a_jump_inside_the_method)
{
    struct frame_rule rule;
    ck_assert(frame_rule_of_epilogue(CODE("\x5b\x41\x5f\x5d\xc3"), 50, 5, &rule));
    ck_assert(rule.return_offset == 24 && rule.saves_fp && rule.saved_fp_offset == 16);
    ck_assert(frame_rule_of_epilogue(CODE("\xe9\x00\x01\x00\x00"), 50, 5, &rule));
    ck_assert(!frame_rule_of_epilogue(CODE("\xe9\xf0\xff\xff\xff"), 50, 5, &rule));
    ck_assert(!frame_rule_of_epilogue(CODE("\xff\xe0"), 50, 20, &rule));
}
END_TEST

static size_t append_text(uint8_t *answer, size_t size, const char *text)
{
    uint32_t units = strlen(text) + 1;
    memcpy(answer + size, &units, sizeof units);
    for (size_t i = 0; i < units; i++)
        answer[size + sizeof units + 2 * i] = text[i];
    return size + sizeof units + 2 * (size_t)units;
}

START_TEST(versions_that_their_map_could_harm_are_not_asked)
{
    const char *versions[] = {"7.0.20", "10.0.0-rc.1", "10.0.9", "8.0.0", "10.0.10+abc", "11.0.0"};
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        uint8_t answer[256] = {[16] = 0xff};
        size_t size = 44;
        const char *fields[] = {"dotnet Shop.dll", "Linux", "x64", "Shop", versions[i]};
        for (size_t field = 0; field < COUNT_OF(fields); field++)
            size = append_text(answer, size, fields[field]);
        struct runtime_info info;
        ck_assert(!diagnostics_parse_info(answer, size - 1, &info));
        ck_assert(diagnostics_parse_info(answer, size, &info) && info.has_entry_assembly);
        ck_assert_int_eq(map_hazard_of_version(&info) != NULL, i < 3);
    }
}
END_TEST

const char suite_name[] = "dotnet";

void suite_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, names_are_as_in_the_source, 0, COUNT_OF(methods));
    tcase_add_test(tests, the_full_name_has_the_signature_but_no_tier);
    tcase_add_test(tests, other_runtimes_names_stay);
    tcase_add_test(tests, a_prologue_is_followed_as_far_as_it_has_run);
    tcase_add_test(tests, a_method_may_lack_a_frame_pointer_or_replace_a_frame);
    tcase_add_test(tests, an_epilogue_is_told_from_a_jump_inside_the_method);
    tcase_add_test(tests, versions_that_their_map_could_harm_are_not_asked);
}
