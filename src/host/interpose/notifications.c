/* Calls for which glibc starts threads of its own, without going through pthread_create. With its
 * first thread it takes the spare signal back, and with SIGEV_THREAD the host's callback runs in
 * one. Each symbol has a version, so a program's own function of such a name is left alone. */
#include "host/process/next.h"
#include "host/process/signals.h"
#include "host/sampling/threads.h"
#include "host/signal/unknown_filter.h"

#include <errno.h>

typedef void callback(union sigval value);

/* A callback's value may be anything, and must outlive its timer. So the value is passed on as it
 * is, and each distinct callback gets a function of its own that stands in for it. */
#define EACH_OF_8(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define EACH_STAND_IN(X) /* in octal */ \
    EACH_OF_8(X, 00)                    \
    EACH_OF_8(X, 01)                    \
    EACH_OF_8(X, 02)                    \
    EACH_OF_8(X, 03) EACH_OF_8(X, 04) EACH_OF_8(X, 05) EACH_OF_8(X, 06) EACH_OF_8(X, 07)

enum { STAND_INS = 64 };

static _Atomic(callback *) callbacks[STAND_INS];

__attribute__((noinline)) static void run_callback(union sigval value, int index)
{
    callback *function = callbacks[index];
    int saved_errno = errno;
    unknown_filter_check_first();
    threads_begin_unseen((void *)function);
    errno = saved_errno;
    function(value); /* a tail call, which leaves no frame of ours */
}

#define DEFINE_STAND_IN(index)                       \
    static void stand_in_##index(union sigval value) \
    {                                                \
        run_callback(value, index);                  \
    }
EACH_STAND_IN(DEFINE_STAND_IN)

#define NAME_STAND_IN(index) stand_in_##index,
static callback *const stand_ins[STAND_INS] = {EACH_STAND_IN(NAME_STAND_IN)};

static void put_in_stand_in(struct sigevent *event)
{
    callback *function = event->sigev_notify == SIGEV_THREAD ? event->sigev_notify_function : NULL;
    for (int i = 0; function && i < STAND_INS && function != stand_ins[i]; i++) {
        callback *taken = NULL;
        if (atomic_compare_exchange_strong(&callbacks[i], &taken, function) || taken == function) {
            event->sigev_notify_function = stand_ins[i];
            return;
        }
    }
}

/* For the calls that copy the event. glibc reads it too, so a bad pointer is as fatal alone. */
static struct sigevent *sampled_event(const struct sigevent *event, struct sigevent *copy)
{
    if (!event || event->sigev_notify != SIGEV_THREAD)
        return (struct sigevent *)event;
    *copy = *event;
    put_in_stand_in(copy);
    return copy;
}
#define SAMPLED(event) sampled_event(event, &(struct sigevent){0})

/* glibc reads a request's event only when the request is done, so that one is changed in place. */
static struct aiocb *sampled_request(struct aiocb *request)
{
    if (request)
        put_in_stand_in(&request->aio_sigevent);
    return request;
}

static struct aiocb *const *sampled_requests(struct aiocb *const *requests, int count)
{
    for (int i = 0; i < count; i++)
        if (requests[i] && requests[i]->aio_lio_opcode != LIO_NOP)
            sampled_request(requests[i]);
    return requests;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own */
#define DEFINE_VERSION(function, symbol, parameters, arguments) \
    int function parameters                                     \
    {                                                           \
        int result = NEXT(function) arguments;                  \
        signals_reclaim_spare();                                \
        return result;                                          \
    }                                                           \
    __asm__(".symver " #function ", " symbol);

/* NOLINTEND(bugprone-macro-parentheses) */

#define DEFINE(unused, name, first_version, parameters, arguments)                  \
    DEFINE_VERSION(name##_in_librt, #name "@" first_version, parameters, arguments) \
    DEFINE_VERSION(name##_in_libc, #name "@GLIBC_2.34", parameters, arguments)

THREAD_STARTERS(DEFINE, )
