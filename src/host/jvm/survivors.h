/* Follows sampled objects by weak references, to tell which of them collections have spared. It
 * forces no collection. */
#ifndef WICK_HOST_JVM_SURVIVORS_H
#define WICK_HOST_JVM_SURVIVORS_H

#include "host/jvm/jni.h"

#include <stdint.h>

/* Must come before any object is followed. */
void survivors_learn_collector(const void *inside_vm);

/* Begins a thread that sweeps while nothing is allocated, and ends with the recording. */
void survivors_watch(jni_interface java_vm);

/* Returns the block under which its sample is to be sent, or NULL. */
const void *survivors_follow(jni_interface env, jni_object object, uint64_t size);

/* If there has been a collection since the last call, tells the worker what it freed. */
void survivors_sweep(jni_interface env);

#endif
