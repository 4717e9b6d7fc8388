/* Has a running HotSpot JVM load the library as an agent. */
#include "attach/injector.h"
#include "attach/jvm_listener.h"
#include "wire/jvm_attach.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MAX_ARGUMENT_BYTES = 1024, REPLY_MS = 60000, REPLY_BYTES = 900 };

static bool recognizes(const struct target *target)
{
    return target_maps_file(target, "/libjvm.so");
}

/* The protocol's version, the command and its three arguments, each with a NUL. */
static int send_load(int fd, const char *library, const char *options, struct error *error)
{
    char request[3 * MAX_ARGUMENT_BYTES];
    int size =
        snprintf(request, sizeof request, "1%cload%c%s%ctrue%c%s", 0, 0, library, 0, 0, options);
    if (send(fd, request, size + 1, MSG_NOSIGNAL) == size + 1)
        return 0;
    return fail(error, "the JVM hung up, as it does on another user or group than its own");
}

static int read_reply(int fd, char reply[REPLY_BYTES], struct error *error)
{
    size_t size = 0;
    while (size < REPLY_BYTES - 1) {
        if (poll(&(struct pollfd){fd, POLLIN, 0}, 1, REPLY_MS) == 0)
            return fail(error, "the JVM does not answer");
        ssize_t got = read(fd, reply + size, REPLY_BYTES - 1 - size);
        if (got <= 0)
            break;
        size += got;
    }
    reply[size] = '\0';
    return size ? 0
                : fail(error, "the JVM hung up: it has ended, or runs as another user or group");
}

/* A status, then the agent's result or a message. Since JDK 21 the status is 0 even on failure. */
static int interpret_reply(char *reply, const char *library, struct error *error)
{
    static const char prefix[] = "return code: ";
    char *rest, *end;
    long status = strtol(reply, &rest, 10);
    rest += strspn(rest, "\n");
    const char *number = strncmp(rest, prefix, strlen(prefix)) == 0 ? rest + strlen(prefix) : rest;
    long result = strtol(number, &end, 10);
    if (status == 0 && end != number) {
        if (result == JVM_ATTACH_BUSY)
            return fail(error, "the JVM is being profiled by another wick");
        return result == JVM_ATTACH_STARTED
                   ? 0
                   : fail(error, "the JVM loaded wick, but could not join the recording: a seccomp "
                                 "filter or a limit on its files or memory may be in the way");
    }
    for (char *next = rest; *next; next++) /* it is another process's text */
        if ((unsigned char)*next < ' ' || *next == 0x7f)
            *next = next[1] ? ' ' : '\0';
    return fail(error, "the JVM did not load %s%s%s", library, *rest ? ": " : "", rest);
}

static int inject(const struct target *target, const char *library, const char *options,
                  struct error *error)
{
    if (strlen(library) >= MAX_ARGUMENT_BYTES || strlen(options) >= MAX_ARGUMENT_BYTES)
        return fail(error, "a JVM takes no path or options of %d bytes or more",
                    MAX_ARGUMENT_BYTES);
    if (target_maps_file(target, "/libj9vm"))
        return fail(error, "wick attaches to HotSpot, and this JVM is OpenJ9");
    int fd = jvm_listener_connect(target, error);
    if (fd < 0)
        return -1;
    char reply[REPLY_BYTES];
    int result = send_load(fd, library, options, error) < 0 ? -1 : read_reply(fd, reply, error);
    close(fd);
    return result < 0 ? -1 : interpret_reply(reply, library, error);
}

INJECTOR(jvm_injector, .recognizes = recognizes, .inject = inject, .needs_no_ptrace = true);
