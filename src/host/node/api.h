/* The functions of V8's and Node's public C++ interface that the agent calls, outside signal
 * context. A member function takes its object first, and a Local is one word. */
#ifndef WICK_HOST_NODE_API_H
#define WICK_HOST_NODE_API_H

#include <stdbool.h>
#include <stdint.h>

struct isolate;

struct weak_callback_info {
    struct isolate *isolate;
    void *parameter;
};

typedef void collection_callback(struct isolate *isolate, int type, int flags);

struct v8_api {
    struct isolate *(*current_isolate)(void);
    void (*request_interrupt)(struct isolate *, void (*)(struct isolate *, void *), void *data);
    void (*call_before_collection)(struct isolate *, collection_callback *, int types);
    void (*call_after_collection)(struct isolate *, collection_callback *, int types);

    void *(*heap_profiler)(struct isolate *);
    bool (*start_sampling)(void *profiler, uint64_t interval, int stack_depth, int flags);
    void (*stop_sampling)(void *profiler);

    /* A handle is a word that the collector keeps pointing at its object. V8 11 has the first of
     * these two, and later versions the second. */
    uint64_t *(*new_handle_from_slot)(struct isolate *, const uint64_t *object);
    uint64_t *(*new_handle)(struct isolate *, uint64_t object);
    void (*make_weak)(uint64_t *handle, void *parameter,
                      void (*)(const struct weak_callback_info *), int type);
    void (*dispose_handle)(uint64_t *handle);

    void *(*current_context)(struct isolate *);
    void *(*environment_of)(void *context);
    void *(*loop_of)(struct isolate *);
    void (*at_exit)(void *environment, void (*)(void *), void *data);
};
extern struct v8_api v8_api;

/* Fails if one is missing from the module that holds the address. */
bool v8_api_find(const void *inside_v8);

#endif
