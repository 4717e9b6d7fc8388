/* Where a JVM calls the library: for -agentpath, and for `wick attach` or jcmd. */
#include "common/macros.h"
#include "host/jvm/agent.h"
#include "host/jvm/command.h"
#include "host/jvm/jni.h"
#include "host/session/session.h"
#include "wire/jvm_attach.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The JVM calls agents from one thread at a time. */
static struct agent_command given LARGE_VARIABLE, started LARGE_VARIABLE;
static _Atomic pid_t started_in;

static int stop(struct error *error)
{
    started_in = 0;
    return session_stop(error) < 0 ? -1 : agent_command_rename(&started, error);
}

/* Inside the recording of `wick record`, only a stop writes the agent's own outputs. */
static void stop_at_exit(void)
{
    struct error error;
    if (started_in == getpid() && stop(&error) < 0)
        dprintf(STDERR_FILENO, "wick: %s\n", error.message);
}

static int start(const void *inside_vm, bool is_late, struct error *error)
{
    static bool stops_at_exit;
    char pattern[2 * PATH_MAX];
    agent_command_pattern(&given, pattern);
    if (given.file[0] && agent_command_add_output(&given, pattern, error) < 0)
        return -1;
    if ((is_late ? agent_start_late(inside_vm, given.options, error)
                 : session_start(given.options, error)) < 0)
        return -1;
    if (!is_late)
        agent_await_vm(inside_vm);
    started = given;
    started_in = given.file[0] || strstr(given.options, "output=") ? getpid() : 0;
    if (!stops_at_exit)
        stops_at_exit = atexit(stop_at_exit) == 0;
    return 0;
}

/* As with a preload, a program that cannot be profiled still runs. */
int Agent_OnLoad(jni_interface java_vm, const char *options, void *reserved)
{
    struct error error;
    if (agent_command_parse(&given, options ? options : "", &error) < 0 ||
        start((*java_vm)[JNI_GET_ENV], false, &error) < 0)
        dprintf(STDERR_FILENO, "wick: not profiling: %s\n", error.message);
    return 0;
}

static int obey(jni_interface java_vm, struct error *error)
{
    if (given.action == ACTION_START || given.action == ACTION_NONE)
        return start((*java_vm)[JNI_GET_ENV], true, error);
    if (given.file[0] && agent_write(&given, error) < 0)
        return -1;
    return given.action == ACTION_STOP ? stop(error) : 0;
}

int Agent_OnAttach(jni_interface java_vm, const char *options, void *reserved)
{
    struct error error;
    options = options ? options : "";
    if (agent_command_parse(&given, options, &error) == 0 && obey(java_vm, &error) == 0)
        return JVM_ATTACH_STARTED;
    /* `wick attach` tells its user by itself; jcmd shows nothing but the number. */
    if (!strstr(options, ",session="))
        dprintf(STDERR_FILENO, "wick: %s\n", error.message);
    return session_is_running() ? JVM_ATTACH_BUSY : JVM_ATTACH_FAILED;
}
