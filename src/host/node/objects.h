/* Samples the objects of V8's heap, in each thread that runs JavaScript. */
#ifndef WICK_HOST_NODE_OBJECTS_H
#define WICK_HOST_NODE_OBJECTS_H

void v8_objects_hook(const void *inside_v8);

#endif
