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

int pattern_choose_functions(const struct profile *profile, const char *pattern, bool *chosen,
                             struct error *error)
{
    const char **names = XCNEWVEC(const char *, profile->functions.count);
    for (function_id id = 1; id < profile->functions.count; id++)
        names[id] = profile_string(profile, profile_function(profile, id)->name);
    int status = pattern_choose(pattern, names, profile->functions.count, chosen, error);
    free(names);
    return status;
}
