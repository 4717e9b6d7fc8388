/* The functions of interpose/notifications.c. glibc 2.34 moved them into libc, which gave each a
 * second version. An even older version of some has another meaning, and is left alone. */
#ifndef WICK_HOST_PROCESS_THREAD_STARTERS_H
#define WICK_HOST_PROCESS_THREAD_STARTERS_H

#include <aio.h>
#include <mqueue.h>
#include <signal.h>
#include <time.h>

#ifdef __x86_64__
#define SINCE(version) "GLIBC_" version
#else
#define SINCE(version) "GLIBC_2.17"
#endif

/* clang-format off */
#define AIO_STARTERS(X, data, suffix) \
    X(data, aio_read##suffix, SINCE("2.2.5"), (struct aiocb *request), (sampled_request(request))) \
    X(data, aio_write##suffix, SINCE("2.2.5"), (struct aiocb *request), (sampled_request(request))) \
    X(data, aio_fsync##suffix, SINCE("2.2.5"), (int operation, struct aiocb *request), \
      (operation, sampled_request(request))) \
    X(data, lio_listio##suffix, SINCE("2.4"), \
      (int mode, struct aiocb *const *requests, int count, struct sigevent *event), \
      (mode, sampled_requests(requests, count), count, SAMPLED(event)))

/* X gets data, a name, its first version, its parameters, and the arguments to pass on. */
#define THREAD_STARTERS(X, data) \
    AIO_STARTERS(X, data, ) AIO_STARTERS(X, data, 64) \
    X(data, timer_create, SINCE("2.3.3"), \
      (clockid_t clock, struct sigevent *event, timer_t *timer), (clock, SAMPLED(event), timer)) \
    X(data, mq_notify, SINCE("2.3.4"), (mqd_t queue, const struct sigevent *event), \
      (queue, SAMPLED(event))) \
    X(data, getaddrinfo_a, SINCE("2.2.5"), \
      (int mode, void *requests, int count, struct sigevent *event), \
      (mode, requests, count, SAMPLED(event)))

#define BOTH_VERSIONS(VERSIONED, name, first_version, ...) \
    VERSIONED(name##_in_librt, #name "@" first_version) \
    VERSIONED(name##_in_libc, #name "@GLIBC_2.34")
/* clang-format on */

#define DECLARE_STARTER(unused, name, first_version, parameters, arguments) \
    int name##_in_librt parameters, name##_in_libc parameters;
THREAD_STARTERS(DECLARE_STARTER, )

#endif
