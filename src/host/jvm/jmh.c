/* JMH's `-prof async`. It sends "start" and "stop" for the warm-up and again for the measurement,
 * and only then names its files, one command for each. */
#include "common/macros.h"
#include "host/jvm/agent.h"
#include "host/jvm/jni.h"
#include "host/session/session.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct {
    pthread_mutex_t lock;
    struct agent_command command;
    /* A recording must have an output, so it gets one that nobody sees. */
    char folder[PATH_MAX - 32], output[PATH_MAX];
    pid_t pid;
} jmh LARGE_VARIABLE = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void discard_recording(void)
{
    struct error ignored;
    if (jmh.pid != getpid())
        return;
    session_stop(&ignored);
    unlink(jmh.output);
    rmdir(jmh.folder);
    jmh.pid = 0;
}

static int start(jni_interface env, struct error *error)
{
    static bool discards_at_exit;
    if (!discards_at_exit)
        discards_at_exit = atexit(discard_recording) == 0;
    discard_recording();

    const char *parent = getenv("TMPDIR");
    snprintf(jmh.folder, sizeof jmh.folder, "%s/wick-XXXXXX", parent && *parent ? parent : "/tmp");
    if (!mkdtemp(jmh.folder))
        return fail(error, "cannot make %s: %m", jmh.folder);
    snprintf(jmh.output, sizeof jmh.output, "%s/unused.txt", jmh.folder);
    if (agent_command_add_output(&jmh.command, jmh.output, error) < 0 ||
        agent_start_late((*env)[JNI_FIND_CLASS], jmh.command.options, error) < 0) {
        rmdir(jmh.folder);
        return -1;
    }
    jmh.pid = getpid();
    return 0;
}

static int execute(jni_interface env, const char *text, struct error *error)
{
    if (agent_command_parse(&jmh.command, text, error) < 0)
        return -1;
    if (jmh.command.action == ACTION_START)
        return start(env, error);
    if (jmh.command.action == ACTION_STOP && session_set_paused(true, error) < 0)
        return -1;
    return jmh.command.file[0] ? agent_write(&jmh.command, error) : 0;
}

static void throw_error(jni_interface env, const struct error *error)
{
    char message[sizeof error->message + 8];
    snprintf(message, sizeof message, "wick: %s", error->message);
    jni_object type = JNI_CALL(env, JNI_FIND_CLASS, jni_object,
                               const char *)(env, "java/lang/IllegalStateException");
    if (type)
        JNI_CALL(env, JNI_THROW_NEW, int, jni_object, const char *)(env, type, message);
}

jni_object JMH_EXECUTE(jni_interface env, jni_object self, jni_object text)
{
    const char *command = text ? JNI_CALL(env, JNI_GET_STRING_UTF_CHARS, const char *, jni_object,
                                          void *)(env, text, NULL)
                               : NULL;
    if (!command)
        return NULL;
    struct error error;
    pthread_mutex_lock(&jmh.lock);
    int result = execute(env, command, &error);
    /* JMH takes a version that starts with "1." for an async-profiler that knows no HTML. */
    const char *reply = jmh.command.action == ACTION_VERSION ? "wick " WICK_VERSION : "OK";
    pthread_mutex_unlock(&jmh.lock);
    JNI_CALL(env, JNI_RELEASE_STRING_UTF_CHARS, void, jni_object, const char *)(env, text, command);

    if (result == 0)
        return JNI_CALL(env, JNI_NEW_STRING_UTF, jni_object, const char *)(env, reply);
    throw_error(env, &error);
    return NULL;
}
