/* Asks Ruby what a frame is called. */
#ifndef WICK_HOST_RUBY_DESCRIPTION_H
#define WICK_HOST_RUBY_DESCRIPTION_H

#include "host/ruby/signal/vm.h"

enum { MAX_DESCRIPTION_BYTES = 2048 };

struct frame_description {
    VALUE name, file; /* strings, or nil */
    uint32_t line;
};

/* The first allocates, and may raise. */
struct frame_description describe_frame(VALUE frame);
struct frame_description describe_frame_without_class(VALUE frame);

/* Strings that are evaluated without a file name share one such as "(eval)" or "(erb)". For those
 * this gives a hash of the frame's code that is the same in every run, and for others 0. */
uint32_t hash_of_evaluated(VALUE frame, const char *file);

/* "#<Class:0x00007f4d878d1720>#call" would be another function in each run. Returns the length. */
size_t copy_without_addresses(char out[MAX_DESCRIPTION_BYTES], const char *name);

#endif
