#include "host/process/next.h"
#include "host/sampling/thread_records.h"
#include "host/sampling/threads.h"
#include "host/session/session.h"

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
    pthread_attr_getstacksize(attributes ? attributes : &defaults, &size);
    pthread_attr_destroy(&defaults);
    return size;
}

static struct thread *prepare(void *start, void *argument, const pthread_attr_t *attributes)
{
    int saved_errno = errno;
    session_start_from_environment(); /* another library's constructor may be calling */
    struct thread *thread = threads_prepare(start, argument, stack_size_of(attributes));
    errno = saved_errno;
    return thread;
}

int pthread_create(pthread_t *handle, const pthread_attr_t *attributes, void *(*start)(void *),
                   void *argument)
{
    struct thread *thread = prepare((void *)start, argument, attributes);
    if (!thread)
        return NEXT(pthread_create)(handle, attributes, start, argument);
    int error = NEXT(pthread_create)(handle, attributes, run_thread, thread);
    if (error)
        thread_record_release(thread);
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
    if (!thread)
        return NEXT(thrd_create)(handle, start, argument);
    int result = NEXT(thrd_create)(handle, run_c11_thread, thread);
    if (result != thrd_success)
        thread_record_release(thread);
    return result;
}
