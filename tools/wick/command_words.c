#include "command_words.h"

#include "util/memory.h"

#include <string.h>
#include <unistd.h>

static bool is_program(const char *name)
{
    /* The shell's own versions of these differ from the programs. */
    char *padded = concat(" ", name, " ", NULL), *folders = xstrdup(getenv("PATH") ?: "");
    bool is_builtin = strstr(" echo kill printf pwd test time ", padded), is_found = false;
    char *rest = folders;
    for (const char *folder; !is_found && (folder = strsep(&rest, ":"));) {
        char *path = strchr(name, '/') ? xstrdup(name) : concat(folder, "/", name, NULL);
        is_found = access(path, X_OK) == 0;
        free(path);
    }
    free(padded);
    free(folders);
    return is_found && !is_builtin;
}

bool command_words(const char *command, wordexp_t *words)
{
    /* wordexp itself refuses operators and substitutions. */
    if (strpbrk(command, "#$") || wordexp(command, words, WRDE_NOCMD) != 0)
        return false;
    if (words->we_wordc && !strchr(words->we_wordv[0], '=') && is_program(words->we_wordv[0]))
        return true;
    wordfree(words);
    return false;
}
