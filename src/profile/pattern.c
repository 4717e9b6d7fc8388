#include "profile/pattern.h"

#include <regex.h>

int pattern_choose(const char *pattern, const char *const *names, size_t count, bool *chosen,
                   struct error *error)
{
    bool is_a_name = false;
    for (size_t i = 0; i < count; i++)
        if (names[i] && strcmp(names[i], pattern) == 0)
            chosen[i] = is_a_name = true;
    if (is_a_name)
        return 0;
    bool is_special = strpbrk(pattern, "\\^$*+?()[]{}|");
    for (size_t i = 0; is_special && i < count; i++)
        if (names[i] && strstr(names[i], pattern))
            chosen[i] = is_a_name = true;
    if (is_a_name)
        return 0;

    regex_t regex;
    int status = regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB);
    if (status != 0) {
        char reason[128];
        regerror(status, &regex, reason, sizeof reason);
        return fail(error, "'%s' is neither a name in the profile nor a regular expression: %s",
                    pattern, reason);
    }
    for (size_t i = 0; i < count; i++)
        chosen[i] |= names[i] && regexec(&regex, names[i], 0, NULL, 0) == 0;
    regfree(&regex);
    return 0;
}

static bool path_ends_with(const char *path, const char *end)
{
    size_t length = strlen(path), size = strlen(end);
    return size && length >= size && strcmp(path + length - size, end) == 0 &&
           (length == size || path[length - size - 1] == '/');
}

static bool choose_by_place(const struct profile *profile, const char *pattern, bool *chosen)
{
    bool is_a_place = false;
    for (function_id id = 1; id < profile->functions.count; id++) {
        const struct function *function = profile_function(profile, id);
        if (path_ends_with(profile_string(profile, function->file), pattern) ||
            path_ends_with(profile_string(profile, profile_module(profile, function->module)->path),
                           pattern))
            chosen[id] = is_a_place = true;
    }
    return is_a_place;
}

int pattern_choose_functions(const struct profile *profile, const char *pattern, bool *chosen,
                             struct error *error)
{
    uint32_t count = profile->functions.count;
    const char **names = XCNEWVEC(const char *, count);
    bool *matched = XCNEWVEC(bool, count), is_a_name = false;
    for (function_id id = 1; id < count; id++) {
        names[id] = profile_string(profile, profile_function(profile, id)->name);
        is_a_name |= strcmp(names[id], pattern) == 0;
    }
    /* A bare word, such as a program's name, goes to functions first. */
    bool looks_like_a_file = !is_a_name && strpbrk(pattern, "./");
    int status = looks_like_a_file && choose_by_place(profile, pattern, matched)
                     ? 0
                     : pattern_choose(pattern, names, count, matched, error);
    if (status == 0 && !memchr(matched, true, count))
        choose_by_place(profile, pattern, matched);
    for (function_id id = 0; status >= 0 && id < count; id++) {
        chosen[id] |= matched[id];
        status += matched[id];
    }
    free(names);
    free(matched);
    return status;
}
