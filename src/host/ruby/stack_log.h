/* Stacks taken on the spot, outside any signal handler and any recording: at allocations, or when
 * the program asks. They serve stackprof's object and custom modes. These are methods of
 * Wick::Native; see tools/gem/sig/wick/native.rbs. */
#ifndef WICK_HOST_RUBY_STACK_LOG_H
#define WICK_HOST_RUBY_STACK_LOG_H

#include "host/ruby/signal/vm.h"

void stack_log_prepare(void);

VALUE stack_log_start(VALUE self, VALUE allocation_interval, VALUE keeps_times);
VALUE stack_log_stop(VALUE self);
VALUE stack_log_sample(VALUE self);
VALUE stack_log_take(VALUE self);

#endif
