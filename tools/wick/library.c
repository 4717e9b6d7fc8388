#include "library.h"

#include "common/macros.h"
#include "util/memory.h"

#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

char *library_find(struct error *error)
{
    static const char *const places[] = {"../lib", ".", "../../lib", "../libexec/wick"};
    char *folder = realpath("/proc/self/exe", NULL);
    if (!folder && !(folder = realpath((const char *)getauxval(AT_EXECFN), NULL))) {
        fail(error, "cannot find the wick executable: %m");
        return NULL;
    }
    *strrchr(folder, '/') = '\0';
    char *library = NULL;
    for (size_t i = 0; i < COUNT_OF(places) && !library; i++) {
        char *candidate = xasprintf("%s/%s/libwick.so", folder, places[i]);
        library = realpath(candidate, NULL);
        free(candidate);
    }
    if (!library)
        fail(error, "libwick.so is missing from %s/../lib", folder);
    free(folder);
    return library;
}

char *library_preload_value(struct error *error)
{
    char *library = library_find(error);
    /* LD_PRELOAD has no way to quote these. The folder stays open for as long as we run. */
    if (library && strpbrk(library, " :")) {
        *strrchr(library, '/') = '\0';
        int folder_fd = open(library, O_PATH | O_CLOEXEC);
        free(library);
        library = xasprintf("/proc/%d/fd/%d/libwick.so", getpid(), folder_fd);
    }
    const char *others = getenv("LD_PRELOAD");
    if (library && others && *others)
        library = reconcat(library, library, ":", others, NULL);
    return library;
}

static void append_option(const char *key, const char *value, void *context)
{
    char **text = context;
    *text = reconcat(*text, *text, key, "=", value, ",", NULL);
}

char *library_options_value(const struct sampling_options *options, const struct session_key *key)
{
    char key_text[SESSION_KEY_TEXT_BYTES];
    session_key_format(key, key_text);
    /* The library looks for ",session=", so some option must come first. */
    char *text = xstrdup("quiet,");
    struct option_group group = sampling_option_group(options);
    options_write(&group, append_option, &text);
    return reconcat(text, text, "session=", key_text, NULL);
}
