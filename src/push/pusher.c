#include "push/pusher.h"

#include "push/otlp.h"
#include "push/pyroscope.h"
#include "util/clock.h"
#include "util/text.h"

#include <pthread.h>

#define FIRST_PAUSE_NS (500 * NS_PER_MS)
#define FINISH_NS (3 * NS_PER_S)

enum { MAX_ATTEMPTS = 6, MAX_BACKLOG = 8 };
enum { BYTES_A_SECOND = 3 << 20 }; /* unpacked; Pyroscope takes 4 MiB */

struct pusher {
    struct push_settings settings;
    struct http_client *client; /* the thread's, as are the next two */
    int64_t rest_until_ns;
    int64_t closed_until_ns; /* by the server's Retry-After */
    pthread_t thread;
    bool has_thread;
    _Atomic int64_t deadline_ns; /* INT64_MAX until the recording is over */

    pthread_mutex_t lock; /* over the rest */
    pthread_cond_t changed;
    request_list backlog[MAX_BACKLOG]; /* a profile each */
    uint64_t head, tail;
    struct push_counts counts;
};

struct pusher *pusher_new(const char *url, struct error *error)
{
    struct pusher *pusher = xmalloc(sizeof *pusher);
    *pusher = (struct pusher){.deadline_ns = INT64_MAX, .lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&pusher->changed, &attributes);
    if (push_settings_read(&pusher->settings, url, error) == 0 &&
        (pusher->client = http_client_new(&pusher->settings, &pusher->deadline_ns, error)))
        return pusher;
    free(pusher);
    return NULL;
}

static void report_drop(struct pusher *pusher, const char *reason)
{
    pusher->counts.dropped++;
    text_report("dropped a profile that was to be pushed: ", reason);
}

static bool is_finishing(const struct pusher *pusher)
{
    return pusher->deadline_ns != INT64_MAX;
}

/* Returns false if no time is left for another attempt. */
static bool pause_before_retry(struct pusher *pusher, int64_t pause_ns)
{
    int64_t until_ns = clock_ns(CLOCK_MONOTONIC) + pause_ns;
    struct timespec until = {until_ns / NS_PER_S, until_ns % NS_PER_S};
    bool was_finishing = is_finishing(pusher);
    if (until_ns >= pusher->deadline_ns)
        return false;
    while (is_finishing(pusher) == was_finishing &&
           pthread_cond_timedwait(&pusher->changed, &pusher->lock, &until) == 0)
        continue;
    return true;
}

static enum http_outcome post_paced(struct pusher *pusher, const struct http_request *request,
                                    struct error *error)
{
    for (int64_t left_ns; (left_ns = pusher->closed_until_ns - clock_ns(CLOCK_MONOTONIC)) > 0;) {
        if (!pause_before_retry(pusher, left_ns)) {
            fail(error, "the server asked for a pause that had not ended when wick did");
            return HTTP_REFUSED;
        }
    }
    pthread_mutex_unlock(&pusher->lock);
    struct timespec until = {pusher->rest_until_ns / NS_PER_S, pusher->rest_until_ns % NS_PER_S};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
    enum http_outcome outcome = http_post(pusher->client, request, error);
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    pthread_mutex_lock(&pusher->lock);
    if (outcome == HTTP_TRY_AGAIN)
        pusher->closed_until_ns = now_ns + http_asked_pause_ns(pusher->client);
    if (outcome == HTTP_ACCEPTED) {
        pusher->rest_until_ns = now_ns + (int64_t)request->plain_size * NS_PER_S / BYTES_A_SECOND;
        if (is_finishing(pusher))
            pusher->deadline_ns = now_ns + FINISH_NS;
    }
    return outcome;
}

static void deliver(struct pusher *pusher, const request_list *requests)
{
    struct error error, failure = {""};
    enum http_outcome outcome = HTTP_ACCEPTED;
    for (size_t i = 0; i < requests->count && outcome != HTTP_TRY_AGAIN; i++) {
        int attempts = 0;
        do
            outcome = post_paced(pusher, &requests->items[i], &error);
        while (outcome == HTTP_TRY_AGAIN && ++attempts < MAX_ATTEMPTS &&
               pause_before_retry(pusher, FIRST_PAUSE_NS << (attempts - 1)));
        if (outcome != HTTP_ACCEPTED)
            failure = error;
    }
    if (failure.message[0])
        report_drop(pusher, failure.message);
    else
        pusher->counts.sent++;
}

static void *run(void *data)
{
    struct pusher *pusher = data;
    pthread_mutex_lock(&pusher->lock);
    while (pusher->tail < pusher->head || !is_finishing(pusher)) {
        if (pusher->tail == pusher->head) {
            pthread_cond_wait(&pusher->changed, &pusher->lock);
            continue;
        }
        request_list requests = pusher->backlog[pusher->tail++ % MAX_BACKLOG];
        deliver(pusher, &requests);
        request_list_free(&requests);
    }
    pthread_mutex_unlock(&pusher->lock);
    return NULL;
}

void pusher_send(struct pusher *pusher, const struct profile *profile, bool with_threads)
{
    request_list requests =
        requests_for(profile, with_threads, &pusher->settings,
                     pusher->settings.is_otlp ? otlp_request : pyroscope_request);
    if (!requests.count)
        return;
    pthread_mutex_lock(&pusher->lock);
    if (pusher->head - pusher->tail == MAX_BACKLOG) {
        request_list_free(&pusher->backlog[pusher->tail++ % MAX_BACKLOG]);
        report_drop(pusher, "the server has fallen too far behind");
    }
    pusher->backlog[pusher->head++ % MAX_BACKLOG] = requests;
    pthread_cond_signal(&pusher->changed);
    pthread_mutex_unlock(&pusher->lock);
    if (!pusher->has_thread)
        pusher->has_thread = pthread_create(&pusher->thread, NULL, run, pusher) == 0;
}

struct push_counts pusher_counts(struct pusher *pusher)
{
    pthread_mutex_lock(&pusher->lock);
    struct push_counts counts = pusher->counts;
    pthread_mutex_unlock(&pusher->lock);
    return counts;
}

struct push_counts pusher_finish(struct pusher *pusher)
{
    pthread_mutex_lock(&pusher->lock);
    pusher->deadline_ns = clock_ns(CLOCK_MONOTONIC) + FINISH_NS;
    pthread_cond_signal(&pusher->changed);
    pthread_mutex_unlock(&pusher->lock);
    if (pusher->has_thread)
        pthread_join(pusher->thread, NULL);
    else /* at a limit on processes, the work is done here */
        run(pusher);
    struct push_counts counts = pusher->counts;
    http_client_free(pusher->client);
    free(pusher);
    return counts;
}
