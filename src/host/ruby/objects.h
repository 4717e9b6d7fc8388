/* Ruby keeps its objects in pages of its own, which malloc never sees. */
#ifndef WICK_HOST_RUBY_OBJECTS_H
#define WICK_HOST_RUBY_OBJECTS_H

/* Counts new objects, for as long as the recording samples the heap. Needs the GVL. */
void objects_follow_recording(void);

#endif
