#include "host/environment.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static char **find_entry(const char *name)
{
    size_t length = strlen(name);
    for (char **entry = environ; entry && *entry; entry++)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return entry;
    return NULL;
}

const char *environment_get(const char *name)
{
    char **entry = find_entry(name);
    return entry ? *entry + strlen(name) + 1 : NULL;
}

const char *library_path(void)
{
    Dl_info info;
    return dladdr((void *)library_path, &info) && info.dli_fname ? info.dli_fname : "";
}

bool environment_preloads_us(void)
{
    const char *preloads = environment_get("LD_PRELOAD");
    return preloads && strstr(preloads, basename(library_path()));
}

void environment_add_key(const struct session_key *key)
{
    char text[SESSION_KEY_TEXT_BYTES] = "off";
    if (key)
        session_key_format(key, text);
    const char *options = environment_get(OPTIONS_VARIABLE);
    size_t count = 0;
    while (environ && environ[count])
        count++;

    /* Not malloc: an allocator that is still starting may be our caller. */
    size_t text_size = sizeof OPTIONS_VARIABLE "=,session=" + sizeof text;
    text_size += options ? strlen(options) : 0;
    char **entries = mmap(NULL, (count + 2) * sizeof *entries + text_size, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (entries == MAP_FAILED)
        return;
    char *entry = (char *)(entries + count + 2);
    snprintf(entry, text_size, OPTIONS_VARIABLE "=%s,session=%s", options ? options : "", text);

    /* In place if possible: Go and others read the array that the kernel made, not environ. */
    char **existing = find_entry(OPTIONS_VARIABLE);
    if (existing) {
        *existing = entry;
        return;
    }
    for (size_t i = 0; i < count; i++)
        entries[i] = environ[i];
    entries[count] = entry;
    environ = entries;
}

void environment_update_key(const struct session_key *key)
{
    char **entry = find_entry(OPTIONS_VARIABLE);
    size_t length = entry ? strlen(*entry) : 0;
    if (length < SESSION_KEY_TEXT_BYTES)
        return;
    char *text = *entry + length - (SESSION_KEY_TEXT_BYTES - 1);
    struct session_key old;
    if (session_key_parse(&old, text) && old.name == key->name)
        session_key_format(key, text);
}
