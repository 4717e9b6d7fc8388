#include "wick.h"

#include "host/sampling/threads.h"
#include "host/session/session.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Allocated on a thread's first error, since static TLS is carved out of every stack. */
static pthread_key_t error_key;
static pthread_once_t error_key_once = PTHREAD_ONCE_INIT;

static void make_error_key(void)
{
    pthread_key_create(&error_key, free);
}

static int outcome(int result, const struct error *error)
{
    if (result < 0) {
        pthread_once(&error_key_once, make_error_key);
        free(pthread_getspecific(error_key));
        pthread_setspecific(error_key, strdup(error->message));
    }
    return result;
}

const char *wick_error(void)
{
    pthread_once(&error_key_once, make_error_key);
    const char *message = pthread_getspecific(error_key);
    return message ? message : "";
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

    /* Only this thread's own signal handler reads them, so no atomic step is needed. */
    uint32_t version = atomic_load_explicit(&labels->version, memory_order_relaxed);
    atomic_store_explicit(&labels->version, version + 1, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    if (value) {
        memcpy(labels->items[index].key, key, key_size);
        memcpy(labels->items[index].value, value, value_size);
        labels->count += index == labels->count;
    } else if (index < labels->count) {
        labels->items[index] = labels->items[--labels->count];
    }
    atomic_signal_fence(memory_order_seq_cst);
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
