#include "common/option_table.h"

#include "common/events.h"
#include "common/macros.h"

#include <inttypes.h>
#include <stdio.h>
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

static const char *find_nearest(const struct option_group *groups, const char *key)
{
    const char *nearest = NULL;
    for (const struct option_group *group = groups; group->specs; group++)
        for (const struct option_spec *spec = group->specs; spec->key; spec++)
            if (spec->help &&
                (!nearest || edit_distance(key, spec->key) < edit_distance(key, nearest)))
                nearest = spec->key;
    return nearest;
}

static const struct option_spec *find(const struct option_group *groups, const char *key,
                                      const struct option_group **owner, struct error *error)
{
    for (const struct option_group *group = groups; group->specs; group++) {
        for (const struct option_spec *spec = group->specs; spec->key; spec++) {
            if (strcmp(key, spec->key) == 0 || (key[0] && key[0] == spec->letter && !key[1])) {
                *owner = group;
                return spec;
            }
        }
    }
    const char *nearest = find_nearest(groups, key);
    if (nearest)
        fail(error, "unknown option '%s'; did you mean '%s'?", key, nearest);
    else
        fail(error, "unknown option '%s'", key);
    return NULL;
}

const struct option_spec *option_find(const struct option_group *groups, const char *key,
                                      struct error *error)
{
    const struct option_group *owner;
    return find(groups, key, &owner, error);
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
    case OPTION_EVENT: {
        enum event event;
        if (event_parse(value, &event, error) < 0)
            return -1;
        events_add(field, event);
        break;
    }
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

static void *field_of(const struct option_group *group, const struct option_spec *spec)
{
    return (char *)group->values + spec->offset;
}

static uint64_t row_bit(const struct option_group *group, const struct option_spec *spec)
{
    return UINT64_C(1) << (spec - group->specs);
}

int option_set(const struct option_group *groups, const char *key, const char *value,
               struct error *error)
{
    const struct option_group *group;
    const struct option_spec *spec = find(groups, key, &group, error);
    if (!spec)
        return -1;
    if (!value && spec->type == OPTION_FLAG)
        value = "true";
    if (!value || !*value)
        return fail(error, "%s needs a value", spec->key);
    if (group->given)
        *group->given |= row_bit(group, spec);
    return store_value(spec, value, field_of(group, spec), error);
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

bool option_was_given(const struct option_group *group, const void *field)
{
    for (const struct option_spec *spec = group->specs; spec->key; spec++)
        if (field_of(group, spec) == field)
            return *group->given & row_bit(group, spec);
    return false;
}

static void write_option(const struct option_spec *spec, const void *field, option_writer *write,
                         void *context)
{
    char text[64];
    const char *value = text;
    const struct text_list *list = field;
    const struct event_list *events = field;

    switch (spec->type) {
    case OPTION_FLAG:
        value = *(const bool *)field ? "true" : "false";
        break;
    case OPTION_NUMBER:
    case OPTION_DURATION:
        snprintf(text, sizeof text, "%" PRId64 "%s", *(const int64_t *)field,
                 spec->type == OPTION_DURATION ? "ns" : "");
        break;
    case OPTION_PERCENT:
        snprintf(text, sizeof text, "%.9f%%", *(const double *)field * 100);
        break;
    case OPTION_CHOICE: {
        const char *choice = spec->value_name;
        for (int index = *(const int *)field; index > 0; index--)
            choice += strcspn(choice, "|") + 1;
        snprintf(text, sizeof text, "%.*s", (int)strcspn(choice, "|"), choice);
        break;
    }
    case OPTION_EVENT:
        for (int i = 0; i < events->count; i++)
            write(spec->key, event_name(events->chosen[i]), context);
        return;
    case OPTION_TEXT:
        value = *(const char *const *)field;
        break;
    case OPTION_LIST:
        for (int i = 0; i < list->count; i++)
            write(spec->key, list->items[i], context);
        return;
    }
    write(spec->key, value, context);
}

void options_write(const struct option_group *group, option_writer *write, void *context)
{
    for (const struct option_spec *spec = group->specs; spec->key; spec++)
        if (*group->given & row_bit(group, spec))
            write_option(spec, field_of(group, spec), write, context);
}
