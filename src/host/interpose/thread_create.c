#include "host/process/next.h"
#include "host/process/optional.h"
#include "host/process/signals.h"
#include "host/sampling/thread_records.h"
#include "host/sampling/threads.h"
#include "host/session/session.h"
#include "host/signal/unknown_filter.h"

#include <errno.h>

static void *run_thread(void *record)
{
    struct thread *thread = record;
    void *(*start)(void *) = thread->start;
    void *argument = thread->argument;
    threads_begin_new(thread);
    return start(argument); /* a tail call, which leaves no frame of ours */
}

static size_t stack_size_of(const pthread_attr_t *attributes)
{
    pthread_attr_t defaults;
    size_t size = 0;
    pthread_attr_init(&defaults);
    if (pthread_attr_getstacksize)
        pthread_attr_getstacksize(attributes ? attributes : &defaults, &size);
    pthread_attr_destroy(&defaults);
    return size;
}

static struct thread *prepare(void *start, void *argument, const pthread_attr_t *attributes)
{
    int saved_errno = errno;
    session_start_from_environment(); /* another library's constructor may be calling */
    unknown_filter_check_first();
    struct thread *thread = threads_prepare(start, argument, stack_size_of(attributes));
    errno = saved_errno;
    return thread;
}

static void finish(struct thread *thread, bool has_started)
{
    if (thread && !has_started)
        thread_record_release(thread);
    signals_reclaim_spare();
}

int pthread_create(pthread_t *handle, const pthread_attr_t *attributes, void *(*start)(void *),
                   void *argument)
{
    struct thread *thread = prepare((void *)start, argument, attributes);
    int error = thread ? NEXT(pthread_create)(handle, attributes, run_thread, thread)
                       : NEXT(pthread_create)(handle, attributes, start, argument);
    finish(thread, !error);
    return error;
}

static int run_c11_thread(void *record)
{
    struct thread *thread = record;
    thrd_start_t start = (void *)thread->start;
    void *argument = thread->argument;
    threads_begin_new(thread);
    return start(argument);
}

int thrd_create(thrd_t *handle, thrd_start_t start, void *argument)
{
    struct thread *thread = prepare((void *)start, argument, NULL);
    int result = thread ? NEXT(thrd_create)(handle, run_c11_thread, thread)
                        : NEXT(thrd_create)(handle, start, argument);
    finish(thread, result == thrd_success);
    return result;
}
