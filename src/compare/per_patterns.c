#include "compare/per_patterns.h"

#include "compare/harness/harness.h"
#include "compare/per_count.h"
#include "util/string_table.h"

#include <ctype.h>
#include <math.h>

#define NUMBER "[0-9][0-9.,]*"
#define GAP "[^0-9]+"
#define FRACTION_PENALTY 0.3 /* a whole number is more likely to be a count */

/* Results come last, and on short lines. These limits keep the search under a second. */
enum { MOST_LINES = 200, LONGEST_LINE = 300, MOST_ANCHOR_WORDS = 5, MOST_TRIES = 2000 };

struct search {
    struct string_table plain, slowed; /* the distinct lines */
    double factor;
    int tries;
    char *best; /* for the line at hand */
    double best_distance;
};

static struct string_table last_lines(const char *output)
{
    const char *start = output + strlen(output);
    for (int count = 0; start > output && count <= MOST_LINES;)
        count += *--start == '\n';
    struct string_table lines = {0};
    for (size_t length; *start; start += length + (start[length] != '\0'))
        if ((length = strcspn(start, "\r\n")) <= LONGEST_LINE)
            string_table_intern(&lines, start, length);
    return lines;
}

/* NAN unless exactly one line matches. */
static double only_number(const regex_t *regex, const struct string_table *lines)
{
    double number = NAN;
    int matches = 0;
    regmatch_t groups[2];
    vector_each (line, &lines->strings) {
        if (regexec(regex, *line, 2, groups, 0) == 0 && !matches++)
            number = per_count(*line, groups);
    }
    return matches == 1 ? number : NAN;
}

/* Frees the pattern unless it is the best so far. Returns whether it picks out one line. */
static bool try_pattern(struct search *search, char *pattern)
{
    regex_t regex;
    double before = NAN, after = NAN;
    if (search->tries++ < MOST_TRIES && regcomp(&regex, pattern, REG_EXTENDED) == 0) {
        before = only_number(&regex, &search->plain);
        after = only_number(&regex, &search->slowed);
        regfree(&regex);
    }
    double distance = fabs(log(after / before * search->factor));
    bool fell = distance < log(search->factor) * 2 / 3;
    distance += before == floor(before) ? 0 : FRACTION_PENALTY;
    if (fell && (!search->best || distance < search->best_distance)) {
        free(search->best);
        search->best = pattern;
        search->best_distance = distance;
    } else {
        free(pattern);
    }
    return !isnan(before) && !isnan(after);
}

/* Returns NULL if the text cannot stand between single quotes on a terminal. */
static char *literal(const char *start, const char *end)
{
    char *pattern = xmalloc(3 * (end - start) + 1), *next = pattern;
    for (const char *at = start; at < end; at++) {
        if (*at < ' ' || *at > '~' || *at == '\'') {
            free(pattern);
            return NULL;
        }
        if (*at == ' ' && at > start && at[-1] == ' ') /* columns shift with a number's width */
            continue;
        if (strchr(".[\\()*+?{|^$", *at))
            *next++ = '\\';
        *next++ = *at;
        if (*at == ' ')
            *next++ = '+';
    }
    *next = '\0';
    return pattern;
}

static bool is_in_word(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* The end of the next word, or of the text. */
static const char *after_word(const char *at)
{
    while (*at && !is_in_word(*at))
        at++;
    while (is_in_word(*at))
        at++;
    return at;
}

static const char *after_number(const char *at)
{
    return at + strspn(at, "0123456789.,");
}

/* As in "encode[^0-9]+(NUMBER)", with as few of the line's first words as pick it out. */
static bool try_words_before(struct search *search, const char *line, const char *number)
{
    while (line < number && !isalpha((unsigned char)*line))
        line++;
    const char *end = after_word(line);
    for (int words = 0; words < MOST_ANCHOR_WORDS && end < number; words++, end = after_word(end)) {
        char *pattern = literal(line, end);
        if (!pattern)
            return false;
        for (const char *at = end; (at += strcspn(at, "0123456789")) < number;) {
            pattern = reconcat(pattern, pattern, GAP NUMBER, NULL);
            at = after_number(at);
        }
        if (try_pattern(search, reconcat(pattern, pattern, GAP "(" NUMBER ")", NULL)))
            return true;
    }
    return false;
}

/* As in "(NUMBER) +loops". */
static bool try_words_after(struct search *search, const char *number)
{
    const char *start = after_number(number), *end = start;
    for (int words = 0; words < MOST_ANCHOR_WORDS && *end; words++) {
        end = after_word(end);
        char *pattern = literal(start, end);
        if (!pattern)
            return false;
        if (try_pattern(search, reconcat(pattern, "(" NUMBER ")", pattern, NULL)))
            return true;
    }
    return false;
}

static void try_line(struct search *search, const char *line)
{
    for (const char *at = line; *(at += strcspn(at, "0123456789")); at = after_number(at)) {
        bool is_amount = (at == line || !is_in_word(at[-1])) && *after_number(at) != '%';
        if (is_amount && !try_words_before(search, line, at) && !try_words_after(search, at) &&
            at == line + strcspn(line, "0123456789"))
            try_pattern(search, xstrdup("^[^0-9]*(" NUMBER ")"));
    }
}

pattern_list per_patterns_find(const char *plain, const char *slowed, double factor, size_t most)
{
    struct search search = {last_lines(plain), last_lines(slowed), .factor = factor};
    pattern_list patterns = {0};
    vector_each (line, &search.plain.strings) {
        search.best = NULL;
        if (patterns.count < most)
            try_line(&search, *line);
        if (search.best)
            vector_push(&patterns, search.best);
    }
    string_table_free(&search.plain);
    string_table_free(&search.slowed);
    return patterns;
}
