#include "compare/harness/printed.h"

#include "common/macros.h"
#include "util/memory.h"

#include <math.h>
#include <string.h>

#define COARSE_STEP 0.0101 /* of the value; three significant digits are just finer */

bool line_matches(struct line_pattern *pattern, const char *line)
{
    if (!strstr(line, pattern->needle))
        return false;
    if (!pattern->is_compiled && regcomp(&pattern->regex, pattern->source, REG_EXTENDED) != 0)
        xmalloc_failed(sizeof pattern->regex);
    pattern->is_compiled = true;
    pattern->line = line;
    return regexec(&pattern->regex, line, MAX_GROUPS, pattern->groups, 0) == 0;
}

static const char *group_start(const struct line_pattern *pattern, int group, size_t *length)
{
    const regmatch_t *match = &pattern->groups[group];
    *length = match->rm_eo - match->rm_so;
    return pattern->line + MAX(match->rm_so, 0);
}

char *group_text(const struct line_pattern *pattern, int group)
{
    size_t length;
    const char *text = group_start(pattern, group, &length);
    return xstrndup(text, length);
}

bool group_is(const struct line_pattern *pattern, int group, const char *wanted)
{
    size_t length;
    const char *text = group_start(pattern, group, &length);
    return length == strlen(wanted) && memcmp(text, wanted, length) == 0;
}

struct printed printed_number(const char *text, size_t length, enum comma comma)
{
    char digits[64], *next = digits, *end;
    for (size_t i = 0; i < length && i < sizeof digits - 1; i++)
        if (text[i] == ',' && comma == COMMA_IS_POINT)
            *next++ = '.';
        else if (text[i] != ',' && text[i] != '\'')
            *next++ = text[i];
    *next = '\0';
    double value = strtod(digits, &end);
    const char *point = strchr(digits, '.'), *exponent = strpbrk(digits, "eE");
    double power = (exponent ? strtod(exponent + 1, NULL) : 0) -
                   (point ? (double)strspn(point + 1, "0123456789") : 0);
    return (struct printed){end == next && end > digits ? value : NAN, pow(10, power)};
}

struct printed group_number(const struct line_pattern *pattern, int group)
{
    size_t length;
    const char *text = group_start(pattern, group, &length);
    return printed_number(text, length, COMMA_GROUPS_DIGITS);
}

double number_of(const char *text, size_t length, enum comma comma)
{
    return printed_number(text, length, comma).value;
}

struct printed printed_to_digits(struct printed number, int digits)
{
    number.step = fmin(number.step, pow(10, floor(log10(number.value)) + 1 - digits));
    return number;
}

struct printed printed_times(struct printed number, double factor)
{
    return (struct printed){number.value * factor, number.step * factor};
}

struct printed printed_per(struct printed operations, double period_ns)
{
    double count = operations.value, half = operations.step / 2;
    if (!(count > half))
        return (struct printed){NAN, 0};
    return (struct printed){period_ns / count,
                            period_ns / (count - half) - period_ns / (count + half)};
}

bool printed_is_coarse(struct printed number)
{
    return !(number.step <= COARSE_STEP * number.value);
}

double unit_ns(const char *text, size_t length)
{
    static const struct {
        const char *names[4];
        double ns;
    } units[] = {
        {{"ps"}, 1e-3},        {{"ns", "nsec"}, 1},     {{"us", "usec", "\u00b5s", "\u03bcs"}, 1e3},
        {{"ms", "msec"}, 1e6}, {{"s", "sec"}, 1e9},     {{"m", "min"}, 60e9},
        {{"h", "hr"}, 3600e9}, {{"d", "day"}, 86400e9},
    };
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        for (size_t j = 0; j < COUNT_OF(units[i].names) && units[i].names[j]; j++) {
            const char *name = units[i].names[j];
            if (strlen(name) == length && memcmp(text, name, length) == 0)
                return units[i].ns;
        }
    }
    return 0;
}

double group_unit_ns(const struct line_pattern *pattern, int group)
{
    size_t length;
    const char *text = group_start(pattern, group, &length);
    return unit_ns(text, length);
}

struct printed group_time(const struct line_pattern *pattern, int group)
{
    return printed_times(group_number(pattern, group), group_unit_ns(pattern, group + 1));
}
