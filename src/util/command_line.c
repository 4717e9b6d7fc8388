#include "util/command_line.h"

#include "util/vector.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>

enum { MAX_COMMAND_BYTES = 4096 };

static void put_argument(FILE *out, const char *argument)
{
    bool is_plain = *argument;
    for (const char *next = argument; *next; next++)
        is_plain &= isalnum((unsigned char)*next) || strchr("%+,-./:=@_", *next);
    fputs(ftell(out) ? " " : "", out);
    fputs(is_plain ? "" : "'", out);
    for (; *argument && ftell(out) < MAX_COMMAND_BYTES; argument++) {
        if (*argument == '\'')
            fputs("'\\''", out);
        else
            fputc(*argument, out);
    }
    fputs(*argument ? "..." : is_plain ? "" : "'", out);
}

char *command_line_text(char *const *argv)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        xmalloc_failed(0);
    for (; *argv && ftell(out) < MAX_COMMAND_BYTES; argv++)
        put_argument(out, *argv);
    fclose(out);
    return text;
}

char *command_line_of_process(pid_t pid)
{
    char bytes[MAX_COMMAND_BYTES + 2] = "";
    char *path = xasprintf("/proc/%d/cmdline", pid);
    FILE *file = fopen(path, "re");
    free(path);
    size_t size = file ? fread(bytes, 1, sizeof bytes - 1, file) : 0;
    if (file)
        fclose(file);

    VECTOR(char *) argv = {0};
    for (char *next = bytes; next < bytes + size; next += strlen(next) + 1)
        vector_push(&argv, next);
    vector_push(&argv, NULL);
    char *text = command_line_text(argv.items);
    vector_free(&argv);
    return text;
}
