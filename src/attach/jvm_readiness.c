#include "attach/jvm_readiness.h"

#include "util/memory.h"
#include "util/proc.h"
#include "util/safe_open.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MAX_READ_BYTES = 4 << 20 };

struct contents {
    char *bytes; /* with a NUL after the last */
    size_t size;
};

/* Closes the descriptor. One that is not valid gives nothing. */
static struct contents read_all(int fd)
{
    struct contents contents = {xmalloc(MAX_READ_BYTES + 1), 0};
    for (ssize_t got;
         (got = read(fd, contents.bytes + contents.size, MAX_READ_BYTES - contents.size)) > 0;)
        contents.size += got;
    contents.bytes[contents.size] = '\0';
    if (fd >= 0)
        close(fd);
    return contents;
}

static struct contents read_entry(const struct target *target, const char *name)
{
    return read_all(proc_open(target->pid, name, O_RDONLY));
}

static struct contents read_file(const struct target *target, const char *path)
{
    return read_all(open_regular_file(target->root_fd, path, 0, &(struct stat){0}));
}

static bool catches_quit(const struct target *target)
{
    char mask[64];
    return proc_status_field(target->pid, "SigCgt", mask, sizeof mask) &&
           strtoull(mask, NULL, 16) >> (SIGQUIT - 1) & 1;
}

static bool has_thread(const struct target *target, const char *name)
{
    pid_list tids = {0};
    proc_list_threads(target->pid, &tids);
    bool has = false;
    vector_each (tid, &tids) {
        char found[64] = "";
        proc_read_name(target->pid, *tid, found, sizeof found);
        has |= strcmp(found, name) == 0;
    }
    vector_free(&tids);
    return has;
}

/* After it starts the thread for signals, a JVM removes any socket of its name, even one that it
 * has just opened for us. Its service thread comes after that. */
bool jvm_has_started(const struct target *target)
{
    return catches_quit(target) && has_thread(target, "Signal Dispatch") &&
           has_thread(target, "Service Thread");
}

/* The counters that jstat reads, or nothing if the JVM does not share them. */
static struct contents read_counters(const struct target *target)
{
    struct contents maps = read_entry(target, "maps");
    char *line = strstr(maps.bytes, "/hsperfdata_"), path[PATH_MAX] = "";
    if (line) /* other JVMs' may be mapped too, but in the same user's folder */
        snprintf(path, sizeof path, "/tmp%.*s/%d", (int)strcspn(line + 1, "/\n") + 1, line,
                 target->own_pid);
    free(maps.bytes);
    return read_file(target, path);
}

/* The first character of a counter's text, which follows its name and some padding; or 0. */
static char counter_start(struct contents counters, const char *name)
{
    const char *found = memmem(counters.bytes, counters.size, name, strlen(name) + 1);
    const char *end = counters.bytes + counters.size, *value = found ? found + strlen(name) : end;
    while (value < end && !*value)
        value++;
    return *value;
}

static bool disables_attach(struct contents text)
{
    static const char option[] = "+DisableAttachMechanism";
    return memmem(text.bytes, text.size, option, strlen(option)) != NULL;
}

static bool file_disables_attach(const struct target *target, const char *name)
{
    char link[64], folder[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/cwd", target->pid);
    if (name[0] != '/' && readlink(link, folder, sizeof folder - 1) < 0)
        return false;
    char *path = xasprintf("%s/%s", folder, name);
    struct contents text = read_file(target, path);
    bool disables = disables_attach(text);
    free(text.bytes);
    free(path);
    return disables;
}

/* Looks through the arguments or the environment, and the files of options that they name. */
static bool entry_disables_attach(const struct target *target, const char *entry)
{
    static const char *const file_options[] = {"@", "=@", "-XX:Flags=", "-XX:VMOptionsFile=", NULL};
    struct contents text = read_entry(target, entry);
    bool disables = disables_attach(text);
    for (char *word = text.bytes; !disables && word < text.bytes + text.size;
         word += strlen(word) + 1) {
        word[strcspn(word, " \t\n")] = '\0';
        for (const char *const *option = file_options; *option; option++) {
            const char *found = strstr(word, *option);
            if (found && (found == word || **option != '@'))
                disables |= file_disables_attach(target, found + strlen(*option));
        }
    }
    free(text.bytes);
    return disables;
}

static bool is_attach_disabled(const struct target *target)
{
    struct contents counters = read_counters(target);
    char can_attach = counter_start(counters, "sun.rt.jvmCapabilities");
    free(counters.bytes);
    if (can_attach == '0' || can_attach == '1')
        return can_attach == '0';
    return entry_disables_attach(target, "cmdline") || entry_disables_attach(target, "environ");
}

int jvm_check_signal_is_safe(const struct target *target, struct error *error)
{
    if (is_attach_disabled(target))
        return fail(error, "the JVM runs with -XX:+DisableAttachMechanism");
    /* Old builds of JDK 8 name no thread. */
    if (!catches_quit(target) || (!jvm_has_started(target) && has_thread(target, "VM Thread")))
        return fail(error, "the JVM has no attach socket and does not handle SIGQUIT, which would "
                           "open one: it has not started yet, or runs with -Xrs");
    return 0;
}
