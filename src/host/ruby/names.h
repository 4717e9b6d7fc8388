/* Names the frames that ticks have put in the frame table, and keeps the table right across garbage
 * collections. All of this needs the GVL. */
#ifndef WICK_HOST_RUBY_NAMES_H
#define WICK_HOST_RUBY_NAMES_H

#include "host/ruby/description.h"

/* Strings, or nil. */
void names_send(void);

/* Before the first tick. It alone needs no GVL. */
bool names_map_table(void);

/* The GC's callbacks. */
void names_mark(void *unused);
void names_follow_compaction(void *unused);

/* Returns once no tick uses the table or the VM, and none will. */
void names_close_table(void);

void names_follow_fork(void);

#endif
