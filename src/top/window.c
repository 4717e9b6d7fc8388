#include "top/window.h"

#include "profile/copier.h"
#include "profile/merge.h"

void window_add(struct window *window, struct profile *period)
{
    pthread_mutex_lock(&window->lock);
    /* Levels, such as memory in use, do not add up over time. */
    size_t earlier = first_metric(period)->is_level ? 0 : window->length;
    struct profile **periods = window->periods.items;
    if (window->periods.count && window->periods.count >= earlier) {
        profile_free(periods[0]);
        memmove(periods, periods + 1, --window->periods.count * sizeof(struct profile *));
    }
    vector_push(&window->periods, period);
    window->has_changed = true;
    pthread_mutex_unlock(&window->lock);
}

static struct profile *copy_of(const struct profile *profile)
{
    struct profile *copy = profile_new();
    struct copier copier = copier_new(copy, profile);
    copier_add_description(&copier);
    metrics_each (metric, profile) {
        struct metric *to =
            metric == first_metric(profile) ? first_metric(copy) : profile_add_metric(copy);
        copier_describe_metric(&copier, to, metric);
        samples_each (sample, metric)
            copier_add_sample(&copier, to, *sample);
    }
    copier_free(&copier);
    return copy;
}

struct profile *window_sum(struct window *window)
{
    pthread_mutex_lock(&window->lock);
    struct profile *sum = NULL;
    vector_each (period, &window->periods) {
        struct error error;
        struct profile *more = sum ? profile_merge(sum, *period, &error) : copy_of(*period);
        if (!more) {
            profile_add_note(sum, "A second is left out: %s.", error.message);
            continue;
        }
        if (sum)
            profile_free(sum);
        sum = more;
    }
    window->has_changed = false;
    pthread_mutex_unlock(&window->lock);
    return sum;
}

void window_free(struct window *window)
{
    vector_each (period, &window->periods)
        profile_free(*period);
    vector_free(&window->periods);
}
