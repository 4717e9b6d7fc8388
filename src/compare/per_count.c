#include "compare/per_count.h"

#include "common/macros.h"
#include "compare/harness/printed.h"

#include <ctype.h>
#include <math.h>
#include <stddef.h>
#include <string.h>
#include <strings.h>

static size_t digits_at(const char *text)
{
    return strspn(text, "0123456789");
}

static bool is_digit_group(const char *text)
{
    return *text == ',' && digits_at(text + 1) == strlen("000");
}

/* Returns 0 if the text begins with no exponent. */
static size_t exponent_length(const char *text)
{
    if (*text != 'e' && *text != 'E')
        return 0;
    size_t lead = 1 + (text[1] == '+' || text[1] == '-');
    return digits_at(text + lead) ? lead + digits_at(text + lead) : 0;
}

static bool continues_number(const char *line, const char *start)
{
    for (const char *at = start - MIN(start - line, (ptrdiff_t)strlen("1e+")); at < start; at++) {
        const char *next = at + 1;
        bool is_joined = next + 1 == start && (*next == '.' || is_digit_group(next));
        if (digits_at(at) && (is_joined || next + exponent_length(next) > start))
            return true;
    }
    return false;
}

static bool starts_with_any_case(const char *text, const char *start)
{
    return strncasecmp(text, start, strlen(start)) == 0;
}

/* After a space, the k of "keys" is no prefix, but that of "kops" is. */
static bool may_follow_prefix(const char *text)
{
    static const char *const units[] = {"b", "ib", "op", "iop", "flop", "hz", "req", "msg", "elem"};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (starts_with_any_case(text, units[i]))
            return true;
    return !isalpha((unsigned char)*text);
}

static double factor_after(const char *end)
{
    static const struct {
        const char *letters, *word;
    } powers[] = {{"kK", "thousand"}, {"M", "million"}, {"G", "billion"}, {"T", "trillion"}};
    if (*end == 'B' && !isalpha((unsigned char)end[1]) && end[1] != '/')
        return NAN; /* bytes or billions */
    const char *unit = end + strspn(end, " ");
    for (size_t i = 0; i < COUNT_OF(powers) && *unit; i++) {
        if (starts_with_any_case(unit, powers[i].word))
            return pow(1000, i + 1);
        if (strchr(powers[i].letters, *unit) && (unit == end || may_follow_prefix(unit + 1)))
            return pow(starts_with_any_case(unit + 1, "ib") ? 1024 : 1000, i + 1);
    }
    return 1;
}

double per_count(const char *line, const regmatch_t groups[2])
{
    if (groups[1].rm_so == groups[1].rm_eo)
        return NAN;
    const char *start = line + groups[1].rm_so, *end = line + groups[1].rm_eo;
    /* A comma that the expression itself matches is one between fields. */
    if ((groups[1].rm_so == groups[0].rm_so && continues_number(line, start)) ||
        (groups[1].rm_eo == groups[0].rm_eo && is_digit_group(end)))
        return NAN;
    if (!digits_at(end - 1)) /* punctuation ends it, so the next word is not its unit */
        return number_of(start, end - start, COMMA_GROUPS_DIGITS);
    if (*end == '.' && digits_at(end + 1))
        end += 1 + digits_at(end + 1);
    end += exponent_length(end);
    return number_of(start, end - start, COMMA_GROUPS_DIGITS) * factor_after(end);
}
