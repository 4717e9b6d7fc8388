#include "symbolize/client/debuginfod.h"

#include "util/clock.h"

#include <dlfcn.h>
#include <sys/stat.h>
#include <unistd.h>

enum { STALL_SECONDS = 5 };

typedef struct debuginfod_client debuginfod_client;

/* Loaded on demand: with libcurl and its TLS libraries it would slow every start. */
static struct {
    debuginfod_client *(*begin)(void);
    void (*end)(debuginfod_client *);
    int (*find_debuginfo)(debuginfod_client *, const uint8_t *id, int id_size, char **path);
    void (*set_progressfn)(debuginfod_client *, int (*)(debuginfod_client *, long, long));
    const char *(*get_url)(debuginfod_client *);
} library;

static struct {
    long received;
    int64_t deadline_ns;
    bool stalled;
} download;

/* Samples pile up during a download, so a silent server is not waited for. */
static int cancel_if_stalled(debuginfod_client *client, long received, long total)
{
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    /* Until a server has answered, `received` counts mere polls. It need not tell a total. */
    if ((total > 0 || (library.get_url && library.get_url(client))) &&
        received != download.received) {
        download.received = received;
        download.deadline_ns = now_ns + STALL_SECONDS * NS_PER_S;
    }
    download.stalled = now_ns > download.deadline_ns;
    return download.stalled;
}

static debuginfod_client *start_client(struct profile *profile)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    if (!urls || !urls[strspn(urls, " ")])
        return NULL;
    void *handle = dlopen("libdebuginfod.so.1", RTLD_LAZY);
    if (!handle) {
        profile_add_note(profile, "DEBUGINFOD_URLS is set, but libdebuginfod is not installed.");
        return NULL;
    }
    library.begin = dlsym(handle, "debuginfod_begin");
    library.end = dlsym(handle, "debuginfod_end");
    library.find_debuginfo = dlsym(handle, "debuginfod_find_debuginfo");
    library.set_progressfn = dlsym(handle, "debuginfod_set_progressfn");
    library.get_url = dlsym(handle, "debuginfod_get_url");
    debuginfod_client *client = library.begin();
    if (client)
        library.set_progressfn(client, cancel_if_stalled);
    return client;
}

/* The client takes a cancelled download for a missing file, and leaves an empty one to say so. */
static void forget_miss(const char *build_id)
{
    const char *places[][2] = {{"DEBUGINFOD_CACHE_PATH", ""},
                               {"HOME", "/.debuginfod_client_cache"},
                               {"XDG_CACHE_HOME", "/debuginfod_client"},
                               {"HOME", "/.cache/debuginfod_client"}};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        const char *folder = getenv(places[i][0]);
        char *path =
            folder ? concat(folder, places[i][1], "/", build_id, "/debuginfo", NULL) : NULL;
        struct stat status;
        if (path && lstat(path, &status) == 0 && status.st_size == 0)
            unlink(path);
        free(path);
    }
}

int debuginfod_fetch(struct debuginfod *debuginfod, struct profile *profile, const char *build_id)
{
    if (!debuginfod->is_off && !debuginfod->client) {
        debuginfod->client = start_client(profile);
        debuginfod->is_off = !debuginfod->client;
    }
    if (debuginfod->is_off)
        return -1;
    download.received = 0;
    download.deadline_ns = clock_ns(CLOCK_MONOTONIC) + STALL_SECONDS * NS_PER_S;
    download.stalled = false;
    int fd = library.find_debuginfo(debuginfod->client, (const uint8_t *)build_id, 0, NULL);
    if (fd < 0 && download.stalled) {
        debuginfod->is_off = true;
        forget_miss(build_id);
        profile_add_note(profile,
                         "The servers in DEBUGINFOD_URLS sent nothing for %d s, and were not "
                         "asked again: some names and lines may be missing.",
                         STALL_SECONDS);
    }
    return fd < 0 ? -1 : fd;
}

void debuginfod_close(struct debuginfod *debuginfod)
{
    if (debuginfod->client)
        library.end(debuginfod->client);
}
