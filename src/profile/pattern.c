#include "profile/pattern.h"

#include "common/macros.h"
#include "profile/identity.h"
#include "profile/languages.h"
#include "profile/paced.h"

#include <regex.h>

/* In a profile without that marker, its name must not turn into a class of letters. */
static bool is_marker(const char *pattern)
{
    static const char *const markers[] = {MARKER_TRUNCATED, MARKER_SKIPPED,   MARKER_UNSAMPLED,
                                          MARKER_LOST,      MARKER_UNTRACKED, "[unknown]"};
    for (size_t i = 0; i < COUNT_OF(markers); i++)
        if (strcmp(pattern, markers[i]) == 0)
            return true;
    return false;
}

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
    if (is_a_name || is_marker(pattern))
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

/* The pattern is one or more whole parts of a path, such as "vendor" or "site-packages/shop/". */
static bool path_has_folder(const char *path, const char *pattern)
{
    size_t size = strlen(pattern);
    for (const char *at = path; size && (at = strstr(at, pattern)); at++)
        if ((at == path || at[-1] == '/' || *at == '/') && (at[size] == '/' || at[size - 1] == '/'))
            return true;
    return false;
}

static void choose_by_folder(const struct profile *profile, const char *pattern, bool *chosen)
{
    for (function_id id = 1; id < profile->functions.count; id++) {
        const struct function *function = profile_function(profile, id);
        string_id module = profile_module(profile, function->module)->path;
        chosen[id] |= path_has_folder(profile_string(profile, function->file), pattern) ||
                      path_has_folder(profile_string(profile, module), pattern);
    }
}

/* Whether text is " (PATH)" or " (PATH:LINE)", with an end of the function's path and its first
 * line. The label of many strings fits code from any string. */
static bool is_place_of(const struct profile *profile, const struct function *function,
                        const char *text)
{
    if (strncmp(text, " (", 2) != 0 || text[strlen(text) - 1] != ')')
        return false;
    char *path = xstrndup(text + 2, strlen(text) - 3), *colon = strrchr(path, ':'), line[16];
    snprintf(line, sizeof line, ":%u", function->start_line);
    if (colon && strcmp(colon, line) == 0)
        *colon = '\0';
    const char *file = profile_string(profile, function->file);
    bool matches =
        path_ends_with(file, path) || (made_up_file_name(file) && strcmp(path, many_strings) == 0);
    free(path);
    return matches;
}

/* For a name as it is shown beside a namesake, such as "index (orders/views.py)". It works whether
 * or not this profile has the namesake, and takes the function in every build. */
static bool choose_by_name_and_place(const struct profile *profile, const char *pattern,
                                     bool *chosen)
{
    if (!strstr(pattern, " ("))
        return false;
    struct identity *identities = identities_of(profile, BESIDE_LIBRARY, NULL);
    bool is_found = false;
    /* A hash means one string, even where many strings share a row. */
    for (function_id id = 1; id < profile->functions.count; id++)
        if (identities[id].path_end == many_strings)
            identities[id].first = id;
    for (function_id id = 1; id < profile->functions.count; id++) {
        const struct function *function = profile_function(profile, id);
        const char *name = profile_string(profile, function->name);
        if (strncmp(pattern, name, strlen(name)) == 0 &&
            is_place_of(profile, function, pattern + strlen(name)))
            chosen[identities[id].first] = is_found = true;
    }
    for (function_id id = 1; id < profile->functions.count; id++)
        chosen[id] = chosen[identities[id].first];
    free(identities);
    return is_found;
}

int pattern_choose_functions(const struct profile *profile, const char *pattern, bool *chosen,
                             struct error *error)
{
    uint32_t count = profile->functions.count;
    const char **names = XCNEWVEC(const char *, count);
    bool *matched = XCNEWVEC(bool, count), is_a_name = false;
    for (function_id id = 1; id < count; id++) {
        names[id] = profile_string(profile, profile_function(profile, id)->name);
        size_t length = paced_plain_length(names[id]);
        if (length == strlen(pattern) && strncmp(names[id], pattern, length) == 0)
            names[id] = pattern;
        is_a_name |= strcmp(names[id], pattern) == 0;
    }
    /* A file's whole name goes before a part of a function's: "sta" is not __libc_start_main. */
    bool is_placed = !is_a_name && (choose_by_name_and_place(profile, pattern, matched) ||
                                    choose_by_place(profile, pattern, matched));
    int status = is_placed ? 0 : pattern_choose(pattern, names, count, matched, error);
    if (status == 0 && !memchr(matched, true, count))
        choose_by_folder(profile, pattern, matched);
    for (function_id id = 0; status >= 0 && id < count; id++) {
        chosen[id] |= matched[id];
        status += matched[id];
    }
    free(names);
    free(matched);
    return status;
}
