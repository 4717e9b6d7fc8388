#include "host/hooks/allocator_wrappers.h"

#include "common/macros.h"
#include "host/hooks/arenas.h"
#include "host/hooks/heap.h"

#include <string.h>

/* Arguments that a wrapper only passes on are words, and a function may ignore the last ones. */
#define PARAMETERS uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e
#define ARGUMENTS a, b, c, d, e
typedef void *any_function(PARAMETERS);

/* The wrappers of one shape share a body, but for the usual ways of the two hottest. */
#define SHARED __attribute__((noinline)) static
#define COPIED __attribute__((always_inline)) static inline

SHARED void *forget_a(PARAMETERS, any_function *real)
{
    live_blocks_forget((void *)a);
    return real(ARGUMENTS);
}

COPIED void *frees_a(PARAMETERS, any_function *real)
{
    return live_blocks_may_hold((void *)a) ? forget_a(ARGUMENTS, real) : real(ARGUMENTS);
}

SHARED void *frees_b(PARAMETERS, any_function *real)
{
    live_blocks_forget((void *)b);
    return real(ARGUMENTS);
}

COPIED void *resize(PARAMETERS, any_function *real, size_t size)
{
    struct heap_resize resize = heap_begin_resize((void *)a);
    void *moved = real(ARGUMENTS);
    if (moved)
        heap_count_once(moved, size, resize.mark);
    heap_end_resize(resize, moved, size);
    return moved;
}

SHARED void *resizes_a_to_b(PARAMETERS, any_function *real)
{
    return resize(ARGUMENTS, real, b);
}

SHARED void *resizes_a_to_b_times_c(PARAMETERS, any_function *real)
{
    size_t size;
    return resize(ARGUMENTS, real, __builtin_mul_overflow(b, c, &size) ? SIZE_MAX : size);
}

SHARED void *resizes_a_in_place(PARAMETERS, any_function *real)
{
    struct heap_resize resize = heap_begin_resize((void *)a);
    void *size = real(ARGUMENTS);
    void *resized = (size_t)size >= b ? (void *)a : NULL;
    if (resized)
        heap_count_once(resized, (size_t)size, resize.mark);
    heap_end_resize(resize, resized, b);
    return size;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): name is being declared */
#define ALLOCATES(name, size)                                                   \
    __attribute__((noinline)) static void *name(PARAMETERS, any_function *real) \
    {                                                                           \
        uint64_t mark = heap_mark();                                            \
        void *block = real(ARGUMENTS);                                          \
        return block ? heap_count_once(block, size, mark) : NULL;               \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
ALLOCATES(allocates_a, a)
ALLOCATES(allocates_b, b)
ALLOCATES(allocates_a_times_b, (a * b))
ALLOCATES(allocates_text, strlen(block) + 1)

COPIED void *allocates_a_unaided(PARAMETERS, any_function *real)
{
    return heap_passes(a) ? real(ARGUMENTS) : allocates_a(ARGUMENTS, real);
}

SHARED void *allocates_a_in_arena(PARAMETERS, any_function *real)
{
    uint16_t outer = arenas_enter(b);
    void *block = allocates_a(ARGUMENTS, real);
    current_arena = outer;
    return block;
}

SHARED void *resizes_a_to_b_in_arena(PARAMETERS, any_function *real)
{
    uint16_t outer = arenas_enter(c);
    void *block = resizes_a_to_b(ARGUMENTS, real);
    current_arena = outer;
    return block;
}

SHARED void *allocates_c_into_a(PARAMETERS, any_function *real)
{
    uint64_t mark = heap_mark();
    void *error = real(ARGUMENTS);
    if ((int)(intptr_t)error == 0)
        heap_count_once(*(void **)a, c, mark);
    return error;
}

/* clang-format off */
#define SHAPES(X) \
    X(FREES_A, frees_a) X(FREES_B, frees_b) X(RESIZES_A_TO_B, resizes_a_to_b) \
    X(RESIZES_A_TO_B_TIMES_C, resizes_a_to_b_times_c) X(ALLOCATES_A, allocates_a) \
    X(ALLOCATES_A_UNAIDED, allocates_a_unaided) X(ALLOCATES_B, allocates_b) \
    X(ALLOCATES_A_TIMES_B, allocates_a_times_b) X(ALLOCATES_C_INTO_A, allocates_c_into_a) \
    X(ALLOCATES_TEXT, allocates_text) X(RESIZES_A_IN_PLACE, resizes_a_in_place) \
    X(ALLOCATES_A_IN_ARENA, allocates_a_in_arena) \
    X(RESIZES_A_TO_B_IN_ARENA, resizes_a_to_b_in_arena)

/* Counts in octal, from 000 to 057. That is enough for glibc, jemalloc and mimalloc together. */
enum { WRAPPERS_PER_SHAPE = 060 };
#define EIGHT(X, shape, body, n) \
    X(shape, body, n##0) X(shape, body, n##1) X(shape, body, n##2) X(shape, body, n##3) \
    X(shape, body, n##4) X(shape, body, n##5) X(shape, body, n##6) X(shape, body, n##7)
#define EACH_WRAPPER(X, shape, body) \
    EIGHT(X, shape, body, 00) EIGHT(X, shape, body, 01) EIGHT(X, shape, body, 02) \
    EIGHT(X, shape, body, 03) EIGHT(X, shape, body, 04) EIGHT(X, shape, body, 05)

static any_function *wrapped[ALLOCATOR_SHAPE_COUNT][WRAPPERS_PER_SHAPE] LARGE_VARIABLE;

#define DEFINE(shape, body, n) \
    static void *body##_##n(PARAMETERS) { return body(ARGUMENTS, wrapped[shape][n]); }
#define DEFINE_ALL(shape, body) EACH_WRAPPER(DEFINE, shape, body)
SHAPES(DEFINE_ALL)

#define NAME(shape, body, n) body##_##n,
#define NAME_ALL(shape, body) [shape] = {EACH_WRAPPER(NAME, shape, body)},
static any_function *const wrappers[ALLOCATOR_SHAPE_COUNT][WRAPPERS_PER_SHAPE] = {SHAPES(NAME_ALL)};
/* clang-format on */

void *allocator_wrapper_for(enum allocator_shape shape, void *function)
{
    for (size_t i = 0; i < WRAPPERS_PER_SHAPE; i++) {
        if (!wrapped[shape][i])
            wrapped[shape][i] = function;
        if (wrapped[shape][i] == function)
            return wrappers[shape][i];
    }
    return NULL;
}
