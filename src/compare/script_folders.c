#include "compare/script_folders.h"

#include <regex.h>

/* As in "f /a/b.js:1", "f file:///a/b.js:1", "py::f:/a/b.py" and "f (a/b.py)". */
#define FOLDER_PATTERN "([ :(](file:)?/| \\([^()/]*/)"
enum { MOST_KEPT_FOLDERS = 16 };

struct script {
    char *name;
    const double *weight;
    char *folder, *kept, *file; /* in the name; what lies from folder to kept is to go */
    uint32_t key;
};
typedef VECTOR(struct script) script_list;

static script_list find_scripts(char **names, double (*weights)[SIDES], size_t count)
{
    script_list scripts = {0};
    regex_t pattern;
    if (regcomp(&pattern, FOLDER_PATTERN, REG_EXTENDED) != 0)
        xmalloc_failed(sizeof pattern);
    for (size_t i = 0; i < count; i++) {
        char *name = names[i], *slash = strrchr(name, '/');
        regmatch_t match;
        if (!slash || strlen(name) > LONGEST_SEARCHED_NAME ||
            regexec(&pattern, name, 1, &match, 0) != 0)
            continue;
        char *folder = name + match.rm_so + 1;
        folder += *folder == '(';
        vector_push(&scripts, (struct script){name, weights[i], folder, slash + 1, slash + 1, 0});
    }
    regfree(&pattern);
    return scripts;
}

/* The name as it would be, less its line. */
static uint32_t key_of(struct string_table *keys, const struct script *script)
{
    char *key = xasprintf("%.*s%.*s%.*s", (int)(script->folder - script->name), script->name,
                          (int)(script->file - script->kept), script->kept,
                          (int)strcspn(script->file, ":"), script->file);
    uint32_t id = string_table_intern(keys, key, strlen(key));
    free(key);
    return id;
}

static bool share_folder(const struct script *a, const struct script *b)
{
    return a->file - a->folder == b->file - b->folder &&
           memcmp(a->folder, b->folder, a->file - a->folder) == 0;
}

/* Gives one more folder to each name that would stand for two scripts. Returns whether any did. */
static bool tell_apart(script_list *scripts)
{
    struct namesakes {
        const struct script *first[SIDES];
        bool are_mixed;
    } *groups = XCNEWVEC(struct namesakes, scripts->count + 1);
    struct string_table keys = {0};
    vector_each (script, scripts) {
        struct namesakes *group = &groups[script->key = key_of(&keys, script)];
        for (enum side side = BASE; side < SIDES; side++) {
            if (!script->weight[side])
                continue;
            group->first[side] = group->first[side] ?: script;
            group->are_mixed |= !share_folder(group->first[side], script);
        }
    }
    bool has_grown = false;
    vector_each (script, scripts) {
        if (!groups[script->key].are_mixed || script->kept == script->folder)
            continue;
        char *slash = memrchr(script->folder, '/', script->kept - 1 - script->folder);
        script->kept = slash ? slash + 1 : script->folder;
        has_grown = true;
    }
    string_table_free(&keys);
    free(groups);
    return has_grown;
}

void script_folders_shorten(char **names, double (*weights)[SIDES], size_t count)
{
    script_list scripts = find_scripts(names, weights, count);
    for (int kept = 0; kept < MOST_KEPT_FOLDERS && tell_apart(&scripts);)
        kept++;
    vector_each (script, &scripts)
        memmove(script->folder, script->kept, strlen(script->kept) + 1);
    vector_free(&scripts);
}
