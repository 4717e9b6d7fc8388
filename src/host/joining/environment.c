#include "host/joining/environment.h"

#include "common/macros.h"
#include "host/joining/join.h"
#include "host/process/caller_memory.h"
#include "host/process/own_memory.h"
#include "host/process/symbols.h"
#include "host/signal/kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PRELOAD_VARIABLE "LD_PRELOAD"

/* The library's path as descendants find it in LD_PRELOAD, or "". */
static char preloaded_path[PATH_MAX] LARGE_VARIABLE;

static char **find_in(char *const *envp, const char *name)
{
    size_t length = strlen(name);
    for (char *const *entry = envp; entry && *entry; entry++)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return (char **)entry;
    return NULL;
}

static char **find_entry(const char *name)
{
    return find_in(environ, name);
}

/* Not malloc: an allocator that is still starting may be our caller. */
static void *allocate(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static size_t count_entries(char *const *envp)
{
    size_t count = 0;
    while (envp && envp[count])
        count++;
    return count;
}

const char *environment_get(const char *name)
{
    char **entry = find_entry(name);
    return entry ? *entry + strlen(name) + 1 : NULL;
}

bool environment_preloads(const char *name)
{
    const char *preloads = environment_get(PRELOAD_VARIABLE);
    return preloads && strstr(preloads, name);
}

void environment_add_key(const struct session_key *key)
{
    char text[SESSION_KEY_TEXT_BYTES] = "off";
    if (key)
        session_key_format(key, text);
    const char *options = environment_get(OPTIONS_VARIABLE);
    size_t count = count_entries(environ);
    size_t text_size = sizeof OPTIONS_VARIABLE "=,session=" + sizeof text;
    text_size += options ? strlen(options) : 0;
    char **entries = allocate((count + 2) * sizeof *entries + text_size);
    if (!entries)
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

void environment_update_key(char *const *envp)
{
    char **entry = find_in(envp, OPTIONS_VARIABLE);
    size_t length = entry ? strlen(*entry) : 0;
    if (length < SESSION_KEY_TEXT_BYTES)
        return;
    char *text = *entry + length - (SESSION_KEY_TEXT_BYTES - 1);
    struct session_key old;
    if (!session_key_parse(&old, text) || old.name != session_key.name ||
        memcmp(&old, &session_key, sizeof old) == 0)
        return;
    char updated[SESSION_KEY_TEXT_BYTES];
    session_key_format(&session_key, updated);
    caller_write(text, updated, sizeof updated);
}

/* Where a path is one whole item of LD_PRELOAD's value, or NULL. */
static char *find_preload(char **entry, const char *path)
{
    size_t length = strlen(path);
    for (char *at = entry && length ? *entry : NULL; at && (at = strstr(at + 1, path));)
        if (strchr("=: ", at[-1]) && strchr(": ", at[length]))
            return at;
    return NULL;
}

void environment_anchor_preload(void)
{
    const char *path = library_path();
    char **entry = find_entry(PRELOAD_VARIABLE), *item = find_preload(entry, path);
    if (!item)
        return;
    if (path[0] == '/') {
        snprintf(preloaded_path, sizeof preloaded_path, "%s", path);
        return;
    }
    size_t size = strlen(*entry) + PATH_MAX;
    char *anchored = allocate(size);
    if (anchored && realpath(path, preloaded_path) && !strpbrk(preloaded_path, ": ")) {
        snprintf(anchored, size, "%.*s%s%s", (int)(item - *entry), *entry, preloaded_path,
                 item + strlen(path));
        *entry = anchored;
    }
}

size_t environment_prepare_exec(const struct program *program, char *const *envp)
{
    environment_update_key(envp);
    char **entry = find_in(envp, PRELOAD_VARIABLE);
    if (!find_preload(entry, preloaded_path))
        return 0;
    long result = kernel_call(SYS_faccessat, AT_FDCWD, preloaded_path, R_OK);
    if (result != -EACCES && result != -ENOENT && own_memory_share() >= LIBRARY_BYTES &&
        !(program && program_is_foreign(program, environment_get("PATH"), kernel_call6)))
        return 0;
    return (count_entries(envp) + 1) * sizeof *envp + strlen(*entry) + 1;
}

char **environment_without_us(char *const *envp, void *room)
{
    size_t size = (count_entries(envp) + 1) * sizeof *envp;
    char **copy = memcpy(room, envp, size), **entry = find_in(copy, PRELOAD_VARIABLE);
    *entry = memcpy((char *)room + size, *entry, strlen(*entry) + 1);
    char *item = find_preload(entry, preloaded_path), *rest = item + strlen(preloaded_path);
    memmove(item, rest, strlen(rest) + 1);
    return copy;
}

void environment_prepare_shell(void)
{
    size_t size = environment_prepare_exec(NULL, environ);
    void *room = size ? allocate(size) : NULL;
    if (room)
        *find_entry(PRELOAD_VARIABLE) =
            *find_in(environment_without_us(environ, room), PRELOAD_VARIABLE);
}
