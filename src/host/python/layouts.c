/* From each version's headers. test_python.py holds them to the real interpreters. */
#include "host/python/layouts.h"

#include "common/macros.h"
#include "context.h"
#include "host/process/symbols.h"

#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>

enum { OLDEST_MINOR = 9, FIRST_WITH_DEBUG_OFFSETS = 13 };

/* Up to 3.12 these are offsets. From 3.13 on, _PyRuntime starts with a table of offsets, whose own
 * layout changes with each version, and these are indexes into that. */
static const struct python_offsets layouts[] = {
    /* clang-format off */
    /*   interpreter           thread                 frame                 code */
    {32, {0, 8, 616, 856}, 200, {8, 16, 24, 176, 0}, {24, 32, 104, 0, 0, 360}, {104, 112, 120, 40, 0, 0},
     8, {16, 32}, {32, 16, 48}}, /* 3.9 */
    {32, {0, 8, 616, 856}, 200, {8, 16, 24, 176, 0}, {24, 32, 96, 0, 0, 352}, {104, 112, 120, 40, 0, 0},
     8, {16, 32}, {32, 16, 48}}, /* 3.10 */
    {40, {0, 16, 648, 888}, 200, {8, 16, 56, 152, 0}, {48, 32, 56, 69, 0, 72}, {112, 128, 136, 72, 184, 0},
     8, {16, 32}, {32, 16, 48}}, /* 3.11 */
    {40, {0, 72, 112, 944}, 200, {8, 16, 56, 136, 24}, {8, 0, 56, 70, 0, 72}, {112, 128, 136, 68, 192, 0},
     8, {16, 32}, {32, 16, 40}}, /* 3.12 */
    {5, {8, 9, 10, 11}, 72, {21, 22, 23, 24, 27}, {29, 30, 31, 33, 0, 32}, {35, 37, 38, 39, 43, 0},
     45, {65, 66}, {68, 69, 70}}, /* 3.13 */
    {5, {8, 9, 11, 12}, 82, {24, 25, 26, 27, 30}, {32, 33, 34, 36, 38, 35}, {40, 42, 43, 44, 48, 49},
     51, {75, 76}, {78, 79, 80}}, /* 3.14 */
    {5, {8, 9, 11, 12}, 95, {24, 25, 26, 30, 33}, {40, 41, 42, 44, 46, 43}, {48, 50, 51, 52, 56, 57},
     59, {87, 88}, {90, 91, 92}}, /* 3.15 */
    /* clang-format on */
};

struct debug_offsets {
    char cookie[8];
    uint64_t version, is_free_threaded;
};

/* The table of an alpha or a beta may differ from the release's. */
static bool look_up_offsets(void)
{
    enum { RELEASE_CANDIDATE = 0xc0 };
    const struct debug_offsets *header = (const void *)python.runtime;
    if (memcmp(header->cookie, "xdebugpy", sizeof header->cookie) != 0 ||
        (header->version & 0xf0) < RELEASE_CANDIDATE)
        return false;
    uint16_t fields[sizeof python.at / sizeof(uint16_t)];
    memcpy(fields, &python.at, sizeof fields);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        fields[i] = fields[i] ? ((const uint64_t *)header)[fields[i]] : 0;
    memcpy(&python.at, fields, sizeof fields);
    if (header->is_free_threaded && python.minor >= 14)
        python.string_width_shift = 8;
    return true;
}

static bool learn_layout(int major, int minor)
{
    if (major != 3 || (size_t)(minor - OLDEST_MINOR) >= COUNT_OF(layouts) || !python.runtime)
        return false;
    python.minor = minor;
    python.at = layouts[minor - OLDEST_MINOR];
    python.string_width_shift = 2;
    python.wide_data_distance = minor < 12 ? 24 : 16;
    return minor < FIRST_WITH_DEBUG_OFFSETS || look_up_offsets();
}

static void find_thread_starters(void)
{
    python.thread_starters[0] = (uintptr_t)symbol_find_in(SYMBOLS_OF_OTHER_LIBRARIES, "getauxval");
    python.thread_starters[1] =
        (uintptr_t)symbol_find_in(SYMBOLS_OF_OTHER_LIBRARIES, "pthread_join");
    if (symbol_is_imported_by_executable(
            "Py_BytesMain")) /* as opposed to a program that embeds it */
        python.thread_starters[2] = getauxval(AT_ENTRY);
}

const char *python_version(void)
{
    const char *(*get_version)(void) = symbol_find("Py_GetVersion");
    return get_version ? get_version() : NULL;
}

static int take_number(const char **text)
{
    int number = 0;
    while (**text >= '0' && **text <= '9' && number < 1000)
        number = number * 10 + *(*text)++ - '0';
    *text += **text == '.';
    return number;
}

bool python_learn(const char *version)
{
    python.runtime = (uintptr_t)symbol_find("_PyRuntime");
    python.code_type = (uintptr_t)symbol_find("PyCode_Type");
    python.string_type = (uintptr_t)symbol_find("PyUnicode_Type");
    python.evaluator = (uintptr_t)symbol_find("_PyEval_EvalFrameDefault");
    python.gil_holder = symbol_find("_PyThreadState_UncheckedGet");
    int major = take_number(&version), minor = take_number(&version);
    if (!python.evaluator || !learn_layout(major, minor))
        return false;
    python.thread_id_distance = (uintptr_t)pthread_self() - get_thread_pointer();
    find_thread_starters();
    return true;
}
