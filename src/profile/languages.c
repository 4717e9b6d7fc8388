#include "profile/languages.h"

#include "common/macros.h"

#include <fnmatch.h>
#include <string.h>

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The rows with a kind come first, so that a kind is its row's index. */
const struct language languages[] = {
#define KIND(id, ...) {.kind = FUNCTION_##id, __VA_ARGS__},
#define LANGUAGE(...)
#include "common/languages.def"
#define KIND(...)
#define LANGUAGE(...) {__VA_ARGS__},
#include "common/languages.def"
};
const size_t language_count = COUNT_OF(languages);

const struct language *language_of_kind(enum function_kind kind)
{
    return &languages[kind];
}

const struct language *language_of_runtime_file(const char *path)
{
    languages_each (language)
        for (const char *const *glob = language->runtime_files; glob && *glob; glob++)
            if (fnmatch(*glob, basename(path), 0) == 0)
                return language;
    return NULL;
}

static bool pattern_matches(const char *pattern, const char *text)
{
    bool is_at_start = *pattern == '^';
    pattern += is_at_start;
    if (is_at_start && *pattern != *text && *pattern != '$')
        return false;
    size_t size = strlen(pattern);
    if (!size || pattern[size - 1] != '$')
        return is_at_start ? strncmp(text, pattern, size) == 0 : strstr(text, pattern) != NULL;
    size_t length = strlen(text);
    size--;
    return (is_at_start ? length == size : length >= size) &&
           memcmp(text + length - size, pattern, size) == 0;
}

bool patterns_match(pattern_list patterns, const char *text)
{
    for (; patterns && *patterns; patterns++)
        if (pattern_matches(*patterns, text))
            return true;
    return false;
}

const char *made_up_file_name(const char *path)
{
    if (*path != '<')
        return NULL;
    const char *rest = path + 1 + strspn(path + 1, "0123456789abcdef");
    return strncmp(rest, ">/", 2) == 0 ? rest + 2 : NULL;
}

bool any_language_matches_at(size_t offset, const char *text)
{
    languages_each (language)
        if (patterns_match(*(const pattern_list *)((const char *)language + offset), text))
            return true;
    return false;
}
