#include "command.h"

#include "util/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { HELP_COLUMN = 26, HELP_WIDTH = 80 };

int command_fail(int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = xvasprintf(format, arguments);
    va_end(arguments);
    fprintf(stderr, "wick: %s\n", message);
    free(message);
    return status;
}

int command_finish_output(void)
{
    return fflush(stdout) == 0 && !ferror(stdout)
               ? 0
               : command_fail(EXIT_ERROR, "cannot write to stdout: %m");
}

static void print_option(const struct option_spec *spec)
{
    int column = spec->letter ? printf("  -%c, ", spec->letter) : printf("      ");
    column += printf("--%s", spec->key);
    if (spec->value_name)
        column += printf(" %s", spec->value_name);
    if (column >= HELP_COLUMN - 1)
        column = HELP_WIDTH;
    for (const char *word = spec->help; *word; word += *word == ' ') {
        int length = strcspn(word, " ");
        if (column + length >= HELP_WIDTH) {
            putchar('\n');
            column = 0;
        }
        column +=
            printf("%*s%.*s", column < HELP_COLUMN ? HELP_COLUMN - column : 1, "", length, word);
        word += length;
    }
    putchar('\n');
}

static void print_help(const struct command *command, const struct option_group *groups)
{
    printf("Usage: wick %s %s\n\n%s.\n", command->name, command->usage, command->summary);
    if (groups->specs)
        puts("\nOptions:");
    for (; groups->specs; groups++)
        for (const struct option_spec *spec = groups->specs; spec->key; spec++)
            if (spec->help)
                print_option(spec);
    if (command->details)
        printf("\n%s", command->details);
}

/* Takes --key value, --key=value, -k value or -kvalue. Returns how many arguments that was. */
static int parse_option(const struct option_group *groups, char **arguments, struct error *error)
{
    const char *text = arguments[0];
    bool is_long = text[1] == '-';
    const char *start = text + 1 + is_long;
    size_t length = is_long ? strcspn(start, "=") : 1;
    const char *value = start[length] ? start + length + (start[length] == '=') : NULL;
    char key[64];
    snprintf(key, sizeof key, "%.*s", (int)length, start);

    const struct option_spec *spec = option_find(groups, key, error);
    if (!spec)
        return -1;
    bool takes_next = !value && spec->type != OPTION_FLAG;
    if (option_set(groups, key, takes_next ? arguments[1] : value, error) < 0)
        return -1;
    return 1 + takes_next;
}

int command_parse(const struct command *command, const struct option_group *groups, int argc,
                  char **argv)
{
    int operands = 0;
    bool options_ended = false;
    for (int i = 1, used; i < argc; i += used) {
        struct error error;
        used = 1;
        if (options_ended || argv[i][0] != '-' || !argv[i][1] || strcmp(argv[i], "--vs") == 0) {
            argv[operands++] = argv[i];
            options_ended |= command->options_first;
        } else if (strcmp(argv[i], "--") == 0) {
            options_ended = true;
        } else if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0) {
            print_help(command, groups);
            exit(command_finish_output());
        } else if ((used = parse_option(groups, argv + i, &error)) < 0) {
            return command_fail(-1, "%s\nTry 'wick %s --help'.", error.message, command->name);
        }
    }
    argv[operands] = NULL;
    return operands;
}
