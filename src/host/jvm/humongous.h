/* Follows the objects that have regions of G1 to themselves. A young collection frees such an array
 * only if nothing refers to it, not even weakly, so the regions are watched instead. */
#ifndef WICK_HOST_JVM_HUMONGOUS_H
#define WICK_HOST_JVM_HUMONGOUS_H

#include "host/jvm/jni.h"

#include <stdbool.h>
#include <stdint.h>

/* Fails unless the VM runs G1 and describes its regions. */
bool humongous_open(const void *inside_vm);

/* The VM must call these around each pause. */
void humongous_begin_pause(jni_interface tool);
void humongous_end_pause(jni_interface tool);

/* Returns the block under which its sample is to be sent, or NULL if it is not humongous. */
const void *humongous_follow(jni_interface env, jni_object object, uint64_t size);

void humongous_drop_all(void);

#endif
