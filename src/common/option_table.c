#include "common/option_table.h"

#include "common/macros.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { KEY_MAX = 32 };

static size_t edit_distance(const char *typed, const char *key)
{
    size_t length = strnlen(key, KEY_MAX), row[KEY_MAX + 1];
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; typed[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (typed[i] != key[j - 1]);
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

const struct option_spec *option_find(const struct option_group *groups, const char *key,
                                      void **values, struct error *error)
{
    const char *nearest = NULL;
    for (const struct option_group *group = groups; group->specs; group++) {
        for (const struct option_spec *spec = group->specs; spec->key; spec++) {
            if (strcmp(key, spec->key) == 0 || (key[0] && key[0] == spec->letter && !key[1])) {
                *values = group->values;
                return spec;
            }
            if (spec->help &&
                (!nearest || edit_distance(key, spec->key) < edit_distance(key, nearest)))
                nearest = spec->key;
        }
    }
    if (nearest)
        fail(error, "unknown option '%s'; did you mean '%s'?", key, nearest);
    else
        fail(error, "unknown option '%s'", key);
    return NULL;
}

/* Not strtod: that follows the host's locale, and takes signs, "nan" and hexadecimal. */
static bool parse_decimal(const char *text, double *number, const char **unit)
{
    double scale = 0;
    bool has_digits = false;
    for (*number = 0;; text++) {
        if (*text == '.' && scale == 0) {
            scale = 1;
        } else if (*text >= '0' && *text <= '9') {
            *number = *number * 10 + (*text - '0');
            scale *= 10;
            has_digits = true;
        } else {
            break;
        }
    }
    *number /= scale ? scale : 1;
    *unit = text;
    return has_digits;
}

static bool parse_duration(const char *text, int64_t *ns)
{
    static const struct {
        const char *name;
        int64_t ns;
    } units[] = {{"ns", 1},       {"us", NS_PER_US},    {"ms", NS_PER_MS},
                 {"s", NS_PER_S}, {"m", 60 * NS_PER_S}, {"h", 3600 * NS_PER_S}};
    double number;
    const char *unit;
    if (!parse_decimal(text, &number, &unit))
        return false;
    if (number == 0 && !*unit)
        unit = "s";
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (strcmp(unit, units[i].name) == 0 && number * units[i].ns < 1e18) {
            *ns = (int64_t)(number * units[i].ns * 2 + 1) / 2;
            return true;
        }
    }
    return false;
}

static int choice_index(const char *choices, const char *value)
{
    for (int index = 0;; index++) {
        size_t length = strcspn(choices, "|");
        if (strlen(value) == length && strncmp(choices, value, length) == 0)
            return index;
        if (!choices[length])
            return -1;
        choices += length + 1;
    }
}

static int store_value(const struct option_spec *spec, const char *value, void *field,
                       struct error *error)
{
    double number;
    const char *unit;
    int index;
    struct text_list *list = field;

    switch (spec->type) {
    case OPTION_FLAG:
        if ((index = choice_index("false|true|no|yes|0|1", value)) < 0)
            return fail(error, "%s takes true or false, not '%s'", spec->key, value);
        *(bool *)field = index % 2;
        break;
    case OPTION_NUMBER:
        if (value[strspn(value, "0123456789")] || strlen(value) > 18)
            return fail(error, "%s takes a whole number, not '%s'", spec->key, value);
        *(int64_t *)field = strtoll(value, NULL, 10);
        break;
    case OPTION_DURATION:
        if (!parse_duration(value, field))
            return fail(error, "%s takes a time with its unit, such as 250us, 1ms or 30s, not '%s'",
                        spec->key, value);
        break;
    case OPTION_PERCENT:
        if (!parse_decimal(value, &number, &unit) || strcmp(unit, "%") != 0)
            return fail(error, "%s takes a percentage, such as 5%%, not '%s'", spec->key, value);
        *(double *)field = number / 100;
        break;
    case OPTION_CHOICE:
        if ((index = choice_index(spec->value_name, value)) < 0)
            return fail(error, "%s takes one of %s, not '%s'", spec->key, spec->value_name, value);
        *(int *)field = index;
        break;
    case OPTION_TEXT:
        *(const char **)field = value;
        break;
    case OPTION_LIST:
        if (list->count == TEXT_LIST_MAX)
            return fail(error, "%s can be given at most %d times", spec->key, TEXT_LIST_MAX);
        list->items[list->count++] = value;
        break;
    }
    return 0;
}

int option_set(const struct option_group *groups, const char *key, const char *value,
               struct error *error)
{
    void *values;
    const struct option_spec *spec = option_find(groups, key, &values, error);
    if (!spec)
        return -1;
    if (!value && spec->type == OPTION_FLAG)
        value = "true";
    if (!value || !*value)
        return fail(error, "%s needs a value", spec->key);
    return store_value(spec, value, (char *)values + spec->offset, error);
}

/* Ends the item at its first bare comma, removes escapes, and returns the next item. */
static char *split_item(char *item)
{
    char *from = item, *to = item;
    for (; *from && *from != ','; from++) {
        if (from[0] == '\\' && from[1] == ',')
            from++;
        *to++ = *from;
    }
    char *next = *from ? from + 1 : from;
    *to = '\0';
    return next;
}

int options_parse_string(const struct option_group *groups, char *text, struct error *error)
{
    while (*text) {
        char *key = text + strspn(text, " \t\r\n");
        text = split_item(key);
        char *value = strchr(key, '=');
        if (value)
            *value++ = '\0';
        if ((*key || value) && option_set(groups, key, value, error) < 0)
            return -1;
    }
    return 0;
}
