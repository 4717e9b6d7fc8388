/* V8 exports no way to add an observer but its sampling heap profiler. That knows neither inlined
 * functions nor lines, is read by a call that allocates in the heap, and exists once, so a
 * program's own would fail. It is therefore started only for its observer, which is given other
 * functions, and V8 is then made to forget the profiler. */
#include "host/node/observer.h"

#include "common/macros.h"
#include "host/signal/runtime.h"

enum { HEAP_PROFILER_WORDS = 24, SAMPLING_INTERVAL = 1 };

/* The start of V8's SamplingHeapProfiler. */
struct sampler {
    struct isolate *isolate;
    uint64_t heap, last_sample_id, last_node_id;
    const struct allocation_observer *functions;
    uint64_t observer_fields[3];
};

/* Its observer points back at it. */
static bool is_sampler(const struct sampler *address, const struct isolate *isolate)
{
    struct sampler copy;
    if (runtime_peek(&copy, (uint64_t)address, sizeof copy) != sizeof copy ||
        copy.isolate != isolate)
        return false;
    for (size_t i = 0; i < COUNT_OF(copy.observer_fields); i++)
        if (copy.observer_fields[i] == (uint64_t)address)
            return true;
    return false;
}

/* The field in which the HeapProfiler keeps its sampler, or NULL if it has none. */
static struct sampler **find_sampler(void *profiler, const struct isolate *isolate)
{
    struct sampler *words[HEAP_PROFILER_WORDS];
    size_t count = runtime_peek(words, (uint64_t)profiler, sizeof words) / sizeof(void *);
    for (size_t i = 0; i < count; i++)
        if (words[i] && is_sampler(words[i], isolate))
            return (struct sampler **)profiler + i;
    return NULL;
}

bool observer_add(struct isolate *isolate, const struct allocation_observer *observer)
{
    void *profiler = v8_api.heap_profiler(isolate);
    bool is_started = v8_api.start_sampling(profiler, SAMPLING_INTERVAL, 0, 0);
    struct sampler **field = find_sampler(profiler, isolate), *programs_own = NULL;
    if (!field) {
        if (is_started)
            v8_api.stop_sampling(profiler);
        return false;
    }
    if (!is_started) {
        programs_own = *field;
        *field = NULL;
        v8_api.start_sampling(profiler, SAMPLING_INTERVAL, 0, 0);
    }
    struct sampler *sampler = *field;
    if (sampler)
        sampler->functions = observer;
    *field = programs_own;
    return sampler;
}
