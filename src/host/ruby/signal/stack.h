/* A tick in a Ruby process: the Ruby stack, and under it the native frames of its last method. */
#ifndef WICK_HOST_RUBY_SIGNAL_STACK_H
#define WICK_HOST_RUBY_SIGNAL_STACK_H

#include "host/ruby/signal/vm.h"
#include "host/signal/runtime.h"

extern struct runtime ruby_runtime;

/* Says that waiting threads are missing, if the VM of this thread has several Ractors. */
void ruby_note_ractors(VALUE thread);

#endif
