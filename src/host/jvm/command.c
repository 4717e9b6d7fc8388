#include "host/jvm/command.h"

#include "common/macros.h"
#include "common/output_path.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct word {
    const char *key;
    const char *ending;
    enum agent_action action;
} words[] = {
    {"start", .action = ACTION_START},     {"stop", .action = ACTION_STOP},
    {"dump", .action = ACTION_DUMP},       {"version", .action = ACTION_VERSION},
    {"collapsed", .ending = ".collapsed"}, {"flamegraph", .ending = ".html"},
    {"tree", .ending = ".html"},           {"flat", .ending = ".txt"},
    {"traces", .ending = ".txt"},          {"summary", .ending = ".txt"},
};

/* async-profiler's options that ask for something wick does not record. */
static const char unsupported_keys[] =
    " all begin chunksize chunktime end exclude filter include jfr jfropts jfrsync loop nativemem "
    "nofree nostop otlp proc trace ttsp ";

/* These choose how it samples, walks, spells, counts or draws. */
static const char ignored_keys[] =
    " allkernel alluser ann clock cstack dot fdtransfer features framebuf inverted jstackdepth lib "
    "log loglevel mcache memlimit minwidth nobatch norm quiet record-cpu reverse safemode samples "
    "sched sig signal simple target-cpu title total width ";

static int add_option(struct agent_command *command, const char *key, const char *value,
                      const char *unit, struct error *error)
{
    size_t used = strlen(command->options), room = sizeof command->options - used;
    int length = snprintf(command->options + used, room, "%s%s%s%s%s", used ? "," : "", key,
                          value ? "=" : "", value ? value : "", unit);
    return (size_t)length < room ? 0 : fail(error, "the options are too long");
}

static bool is_number(const char *text)
{
    return text && *text && !text[strspn(text, "0123456789")];
}

static bool is_in_list(const char *list, const char *word)
{
    char padded[32];
    return (size_t)snprintf(padded, sizeof padded, " %s ", word) < sizeof padded &&
           !strchr(word, ' ') && strstr(list, padded);
}

static int set_file(struct agent_command *command, char *value, struct error *error)
{
    if (!value || !*value)
        return fail(error, "file needs a value");
    for (char *escape; (escape = strstr(value, "\\,"));)
        memmove(escape, escape + 1, strlen(escape));
    return output_path_resolve(value, getpid(), command->file, error);
}

/* As in "512k" or "2m". */
static int add_period(struct agent_command *command, const char *value, struct error *error)
{
    char *unit, text[24];
    unsigned long long bytes = strtoull(value, &unit, 10);
    const char *units = "bkmg", *found = strchr(units, *unit | ' ');
    if (unit == value || bytes > INT_MAX ||
        (*unit && (!found || (unit[1] && strcasecmp(unit + 1, "b") != 0))))
        return fail(error, "alloc takes a size, such as 512k, not '%s'", value);
    snprintf(text, sizeof text, "%llu", bytes << (*unit ? 10 * (found - units) : 0));
    return add_option(command, "period", text, "", error);
}

static int add_item(struct agent_command *command, const char *key, char *value,
                    struct error *error)
{
    for (const struct word *word = words; word < words + COUNT_OF(words); word++) {
        if (strcmp(key, word->key) != 0)
            continue;
        command->action = word->action ? word->action : command->action;
        command->ending = word->ending ? word->ending : command->ending;
        return 0;
    }
    if (is_in_list(unsupported_keys, key))
        return fail(error, "wick has nothing like async-profiler's '%s'", key);
    if (strcmp(key, "wall") == 0) {
        command->samples_wall_time = true;
        return value ? add_item(command, "interval", value, error) : 0;
    }
    if (strcmp(key, "event") == 0 && value && is_in_list(" alloc lock nativelock ", value))
        return add_item(command, value, NULL, error);
    if (strcmp(key, "alloc") == 0) {
        command->samples_objects = true;
        return value ? add_period(command, value, error) : 0;
    }
    if (is_in_list(" live lock nativelock ", key)) /* a threshold is not needed: all waits count */
        return add_option(command, "event", key + (*key == 'n' ? strlen("native") : 0), "", error);
    if (is_in_list(ignored_keys, key) || (!*key && !value))
        return 0;
    if (strcmp(key, "file") == 0)
        return set_file(command, value, error);
    if (strcmp(key, "event") == 0 && value && is_in_list(" itimer ctimer cpu-clock ", value))
        return add_option(command, key, "cpu", "", error);
    if (strcmp(key, "interval") == 0)
        return snprintf(command->interval, sizeof command->interval, "%s", value ?: "") > 0
                   ? 0
                   : fail(error, "interval needs a value");
    if (strcmp(key, "timeout") == 0)
        return add_option(command, "duration", value, is_number(value) ? "s" : "", error);
    return add_option(command, key, value, "", error);
}

static bool ends_with(const char *text, const char *ending)
{
    size_t length = strlen(text);
    return length >= strlen(ending) && strcmp(text + length - strlen(ending), ending) == 0;
}

/* Wall time holds the CPU time that event=cpu asks for beside it, and live narrows alloc. Without
 * an event of time, the interval is in bytes. */
static int add_last_options(struct agent_command *command, struct error *error)
{
    if ((command->samples_wall_time && add_option(command, "event", "wall", "", error) < 0) ||
        (command->samples_objects && add_option(command, "event", "alloc", "", error) < 0))
        return -1;
    if (!*command->interval)
        return 0;
    if (command->samples_objects && !strstr(command->options, "event=cpu") &&
        !strstr(command->options, "event=wall") && !ends_with(command->interval, "s"))
        return add_period(command, command->interval, error);
    return add_option(command, "interval", command->interval,
                      is_number(command->interval) ? "ns" : "", error);
}

int agent_command_parse(struct agent_command *command, const char *text, struct error *error)
{
    command->action = ACTION_NONE;
    command->options[0] = command->interval[0] = command->file[0] = '\0';
    command->ending = "";
    command->samples_wall_time = command->samples_objects = false;
    while (*text) {
        char item[PATH_MAX];
        size_t length = 0;
        while (text[length] && (text[length] != ',' || (length && text[length - 1] == '\\')))
            length++;
        if ((size_t)snprintf(item, sizeof item, "%.*s", (int)length, text) >= sizeof item)
            return fail(error, "the options are too long");
        text += length + (text[length] == ',');

        char *value = strchr(item, '=');
        if (value)
            *value++ = '\0';
        if (add_item(command, item + strspn(item, " \t\r\n"), value, error) < 0)
            return -1;
    }
    if (add_last_options(command, error) < 0)
        return -1;
    if (ends_with(command->file, ".jfr"))
        return fail(error, "wick does not write JFR files: use .html, .collapsed or .pb.gz");
    if (!command->file[0] || ends_with(command->file, command->ending))
        command->ending = "";
    return 0;
}

void agent_command_pattern(const struct agent_command *command, char pattern[2 * PATH_MAX])
{
    size_t length = 0, limit = 2 * PATH_MAX - strlen(command->ending) - 2;
    for (const char *next = command->file; *next && length < limit; next++) {
        if (*next == '%')
            pattern[length++] = '%';
        pattern[length++] = *next;
    }
    strcpy(pattern + length, command->ending);
}

int agent_command_rename(const struct agent_command *command, struct error *error)
{
    char written[PATH_MAX + 16];
    snprintf(written, sizeof written, "%s%s", command->file, command->ending);
    if (*command->ending && rename(written, command->file) < 0)
        return fail(error, "cannot write %s: %m", command->file);
    return 0;
}

int agent_command_add_output(struct agent_command *command, const char *pattern,
                             struct error *error)
{
    char escaped[2 * PATH_MAX];
    size_t length = 0;
    for (; *pattern; pattern++) {
        if (length + 3 > sizeof escaped)
            return fail(error, "the output's path is too long");
        if (*pattern == ',')
            escaped[length++] = '\\';
        escaped[length++] = *pattern;
    }
    escaped[length] = '\0';
    return add_option(command, "output", escaped, "", error);
}
