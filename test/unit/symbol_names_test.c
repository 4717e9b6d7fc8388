#include "suite.h"

#include "common/macros.h"
#include "symbolize/dwarf/source_path.h"
#include "symbolize/elf/cython_wrappers.h"
#include "symbolize/names/names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *symbol, *shown, *full; /* full is checked if given */
} examples[] = {
    {"read@@GLIBC_2.2.5", "read", "read"},
    {"parse.isra.0.part.12.cold", "parse", "parse"},
    {"parse.llvm.12345678901234567890", "parse", NULL},
    {"parse._omp_fn.0", "parse._omp_fn.0", NULL},
    {"main.(*T).part", "main.(*T).part", NULL},
    {"gopkg.in/a@v1.F", "gopkg.in/a@v1.F", NULL},
    {"_D4shop4cart5totalFiZi", "shop.cart.total", "shop.cart.total(int)"},
    {"_D4shop__T3maxTiZQhFNaNbNiNfiiZi", "shop.max.max", NULL},
    {"_DYNAMIC", "_DYNAMIC", NULL},
    {"camlLexer__next_token_412", "Lexer.next_token", NULL},
    {"camlStdlib__List.map_334", "Stdlib.List.map", NULL},
    {"caml_call_gc", "caml_call_gc", NULL},
    {"__solver_MOD_relax", "solver::relax", NULL},
    {"_ada_ledger__balance", "ledger.balance", NULL},
    {"ring__push", "ring__push", NULL},
    {"_Znot_mangled", "_Znot_mangled", NULL},

    {"_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector::push_back",
     "std::vector<int, std::allocator<int> >::push_back(int const&)"},
    {"_Z3runii.constprop.0.cold", "run", "run(int, int)"},
    {"_Z3runii.resume", "run", "run(int, int)"},
    {"_Z3maxIiET_S0_S0_", "max", "int max<int>(int, int)"},
    {"_ZNK12_GLOBAL__N_13BoxIiEltERKS1_", "(anonymous namespace)::Box::operator<", NULL},
    {"_ZN3BoxIiElsIcEEvT_", "Box::operator<<", NULL},
    {"_ZNK3BoxIiEptEv", "Box::operator->", NULL},
    {"_ZNK3BoxIiEssERKS0_", "Box::operator<=>", NULL},
    {"_ZNK3BoxIiEcvbEv", "Box::operator bool", NULL},
    {"_ZNK3BoxcvT_IiEEv", "Box::operator T", NULL},
    {"_ZN3BoxIiED2Ev", "Box::~Box", NULL},
    {"_Znwm@GLIBCXX_3.4", "operator new", "operator new(unsigned long)"},
    {"_Z4nameB5cxx11v", "name", NULL},
    {"_ZThn8_N5Shape4areaEv", "Shape::area", "non-virtual thunk to Shape::area()"},
    {"_ZZ3runiiENKUliiE0_clEii", "run::{lambda#2}::operator()", NULL},
    {"_ZZ3run3BoxENUlvE_D1Ev", "run::{lambda#1}::~{lambda}", NULL},
    {"_ZZ4mainENK3$_0clEi", "main::{lambda#1}::operator()", NULL},
    {"_ZNSsC1EPKcRKSaIcE", "std::basic_string::basic_string", NULL},
    {"_Z1fIXgtLi2ELi1EEEvv", "f", NULL},

    {"_ZN7inlined3run17h0123456789abcdefE.llvm.42", "inlined::run", "inlined::run"},
    {"_ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u20$core..ops..drop..Drop$GT$4drop"
     "17h0123456789abcdefE",
     "<alloc::vec::Vec as core::ops::drop::Drop>::drop",
     "<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop"},
    {"_RINvCs1234_7inlined5scoremE", "inlined::score", "inlined::score::<u32>"},
    {"_RINvCs1234_7inlined4callFEmE", "inlined::call", "inlined::call::<fn() -> u32>"},
    {"_RNvMCs1234_4demoINtB2_5StackhE4push", "demo::Stack::push", "<demo::Stack<u8>>::push"},
    /* After F or D, a G may open a binder, whose count could hang the demangler. */
    {"_RINvC4demo4callFG_RL0_hEuE", "demo::call", "demo::call::<for<'a> fn(&'a u8)>"},
    {"_RNvNtC4demo10CFGBuilder7new_HZG", "demo::CFGBuilder::new_HZG", NULL},
    {"_RNvCs1DGxyz9FGabc_4demo3run", "demo::run", "demo::run"},
    {"_RNvC1a1bINvC1a1cFGzzzzzzzzz_EuE", "_RNvC1a1bINvC1a1cFGzzzzzzzzz_EuE", NULL},
    {"_RNvC1a6CFGxyzINvC1a1cDGzzzzzzzzz_EL_E", "_RNvC1a6CFGxyzINvC1a1cDGzzzzzzzzz_EL_E", NULL},

    {"*build_words<Int32>:Int32", "build_words", "build_words<Int32>:Int32"},
    {"*Array(String)@Indexable::Mutable(T)#sort!:Array(String)", "Array#sort!", NULL},
    {"~proc2Proc(Fiber, Nil)@/lib/fiber.cr:98", "proc@fiber.cr:98", NULL},
    {"*Math@Math::min<Int32, Int32>:Int32", "Math::min", NULL},
    {"*String#<=><String>:Int32", "String#<=>", NULL},
    {"*Array(Int32)@Array(T)#<<<Int32>:Array(Int32)", "Array#<<", NULL},
    {"*Int32#<<Int32>:Bool", "Int32#<", NULL},
};

static struct readable_name name;

START_TEST(reads_well)
{
    readable_name_of(examples[_i].symbol, &name);
    ck_assert_str_eq(name.shown.text, examples[_i].shown);
    if (examples[_i].full)
        ck_assert_str_eq(name.full.text, examples[_i].full);
}
END_TEST

START_TEST(long_symbol_is_still_demangled)
{
    char symbol[4096] = "_ZN5Tuple3getI";
    memset(symbol + strlen(symbol), 'i', 3000);
    strcat(symbol, "EEvv");
    readable_name_of(symbol, &name);
    ck_assert_str_eq(name.shown.text, "Tuple::get");
}
END_TEST

START_TEST(exponential_name_is_cut_short)
{
    /* Each parameter is a pair of the one before it. */
    char symbol[1024] = "_Z1f1PIiiE";
    for (const char *previous = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *previous; previous++)
        sprintf(symbol + strlen(symbol), "S_IS%c_S%c_E", *previous, *previous);
    readable_name_of(symbol, &name);
    ck_assert_str_eq(name.shown.text, "f");
    ck_assert_uint_eq(name.full.length, MAX_NAME_BYTES - 1);
}
END_TEST

START_TEST(source_file_has_one_spelling)
{
    static const char *const paths[][3] = {
        {"/src/build", "../lib/./a.h", "/src/lib/a.h"},
        {"/src", "/usr/bin/../include//a.h", "/usr/include/a.h"},
        {"./malloc", "./malloc/arena.c", "malloc/arena.c"},
        {"./io", "../sysdeps/read.c", "sysdeps/read.c"},
        {NULL, "../../a/../b.c", "../../b.c"},
        {"/a", "../b.c", "/b.c"},
    };
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        char *path = source_path(paths[i][0], paths[i][1]);
        ck_assert_str_eq(path, paths[i][2]);
        free(path);
    }
}
END_TEST

static const struct {
    const char *symbol, *shown;
} cython_examples[] = {
    {"__pyx_pw_4shop_4cart_4Cart_3total", "shop.cart.Cart.total"},
    {"__pyx_pf_4shop_4cart_4Cart___init__", "shop.cart.Cart.__init__"},
    {"__pyx_pf_4shop_4cart_first_item", "shop.cart.first_item"},
    {"__pyx_pf_4shop_4cart_4load_data", "shop.cart.load_data"},
    {"__pyx_pw_4shop_4cart_13random_sample", "shop.cart.random_sample"},
    {"__pyx_pw_4shop_4cart_5outer_1inner", "shop.cart.outer.inner"},
    {"__pyx_fuse_0_1__pyx_f_4shop_4cart__sum", "shop.cart._sum"},
    {"__pyx_gb_4shop_4cart_4Cart_6generator2", "shop.cart.Cart.<generator#3>"},
    {"__pyx_gb_4shop_4cart_5generator1", "shop.cart.items"},
    {"__pyx_pf_4shop_4cart_5outer_inner", "shop.cart.outer.inner"},
    {"__pyx_lambda_funcdef_lambda1", "shop.cart.outer.<lambda#2>"},
    {"__pyx_pf_4shop_4cart_4Cart_4size___get__", "shop.cart.Cart.size.__get__"},
    {"__pyx_f_4shop_4cart_5array_sum", "shop.cart.array.sum"},
    {"__pyx_pymod_exec_cart", "cart.<module>"},
    {"__pyx_f_99999999999999999999999x", "x"},
    {"__pyx_getprop_4shop_4cart_4cart_net_size", "shop.cart.cart.net_size.<getprop>"},
    {"__pyx_mp_ass_subscript_4shop_4cart_Cart", "shop.cart.Cart.<mp_ass_subscript>"},
    {"__pyx_tp_dealloc_4shop_4cart___pyx_scope_struct_1_genexpr", NULL},
    {"__pyx_tp_new_memoryview", NULL},
    {"__Pyx_PyObject_Call", NULL},
};

START_TEST(reads_cython)
{
    struct symbol wrappers[] = {
        {.name = "__pyx_pw_4shop_4cart_4Cart_3total"},
        {.name = "__pyx_pw_4shop_4cart_4items"},
        {.name = "__pyx_pw_4shop_4cart_5load_data"},
        {.name = "__pyx_pw_4shop_4cart_5outer_1inner"},
        {.name = "__pyx_pw_4shop_4cart_5outer_3__pyx_lambda_funcdef_lambda12"},
        {.name = "__pyx_pw_4shop_4cart_5outer_2__pyx_lambda_funcdef_lambda1"},
    };
    struct symbol_table table = {.symbols = {.items = wrappers, .count = COUNT_OF(wrappers)}};
    const char *symbol = cython_wrapper_of(&table, cython_examples[_i].symbol);
    bool is_cython = cython_name(symbol, "cart.cpython-311.so", &name.shown);
    ck_assert_pstr_eq(is_cython ? name.shown.text : NULL, cython_examples[_i].shown);
}
END_TEST

const char suite_name[] = "symbol_names";

void suite_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, reads_cython, 0, COUNT_OF(cython_examples));
    tcase_add_loop_test(tests, reads_well, 0, COUNT_OF(examples));
    tcase_add_test(tests, long_symbol_is_still_demangled);
    tcase_add_test(tests, exponential_name_is_cut_short);
    tcase_add_test(tests, source_file_has_one_spelling);
}
