#include "wick.h"

#include "host/process/optional.h"
#include "host/sampling/threads.h"
#include "host/session/session.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Allocated on a thread's first error, since static TLS is carved out of every stack. */
static SIGNAL_SAFE_TLS char *last_error;
static pthread_key_t error_key;

static void free_error(void *unused)
{
    free(last_error);
    last_error = NULL;
}

static void make_error_key(void)
{
    pthread_key_create(&error_key, free_error);
}

static int outcome(int result, const struct error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (result >= 0)
        return result;
    free(last_error);
    last_error = strdup(error->message);
    if (pthread_once && pthread_once(&once, make_error_key) == 0)
        pthread_setspecific(error_key, last_error);
    return result;
}

const char *wick_error(void)
{
    return last_error ?: "";
}

int wick_start(const char *options)
{
    struct error error;
    return outcome(session_start(options ? options : "", &error), &error);
}

int wick_stop(void)
{
    struct error error;
    return outcome(session_stop(&error), &error);
}

int wick_pause(void)
{
    struct error error;
    return outcome(session_set_paused(true, &error), &error);
}

int wick_resume(void)
{
    struct error error;
    return outcome(session_set_paused(false, &error), &error);
}

int wick_write(const char *path)
{
    struct error error;
    return outcome(path && *path ? session_write(path, &error) : fail(&error, "no path was given"),
                   &error);
}

static int set_label(struct thread_labels *labels, const char *key, const char *value,
                     struct error *error)
{
    size_t key_size = key ? strlen(key) + 1 : 0, value_size = value ? strlen(value) + 1 : 0;
    if (key_size < 2 || key_size > LABEL_KEY_BYTES || value_size > LABEL_VALUE_BYTES)
        return fail(error, "a label's key takes 1 to %d bytes, and its value at most %d",
                    LABEL_KEY_BYTES - 1, LABEL_VALUE_BYTES - 1);
    uint32_t index = 0;
    while (index < labels->count && strcmp(labels->items[index].key, key) != 0)
        index++;
    if (value && index == MAX_LABELS)
        return fail(error, "a thread can have at most %d labels", MAX_LABELS);

    /* Only this thread writes its labels, so a relaxed load is enough. */
    uint32_t version = atomic_load_explicit(&labels->version, memory_order_relaxed);
    atomic_store_explicit(&labels->version, version + 1, memory_order_relaxed);
    atomic_thread_fence(memory_order_release);
    if (value) {
        memcpy(labels->items[index].key, key, key_size);
        memcpy(labels->items[index].value, value, value_size);
        labels->count += index == labels->count;
    } else if (index < labels->count) {
        labels->items[index] = labels->items[--labels->count];
    }
    atomic_thread_fence(memory_order_release);
    atomic_store_explicit(&labels->version, version + 2, memory_order_relaxed);
    return 0;
}

int wick_set_label(const char *key, const char *value)
{
    struct error error;
    struct thread *thread = threads_self();
    return outcome(thread ? set_label(&thread->labels, key, value, &error)
                          : fail(&error, "no memory for this thread's labels"),
                   &error);
}
