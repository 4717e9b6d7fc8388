/* Samples a JVM's objects through JVMTI, which is set up for no other event. */
#ifndef WICK_HOST_JVM_OBJECTS_H
#define WICK_HOST_JVM_OBJECTS_H

/* Begins now if the VM runs Java, and otherwise before it loads the program's first class. */
void objects_hook(const void *inside_vm);

#endif
