/* rb_profile_frames gives a string that is evaluated in a method, such as a template, as that
 * method, but with the string's lines. Those would be taken for lines of the method's file. */
#ifndef WICK_HOST_RUBY_SIGNAL_EVALUATED_H
#define WICK_HOST_RUBY_SIGNAL_EVALUATED_H

#include "host/ruby/signal/vm.h"

/* Puts the running code in the place of each such method. frames are the thread's, leaf first.
 * May fault. */
void restore_evaluated_frames(VALUE thread, VALUE *frames, int count);

#endif
