/* What only a whole profile tells of suspended tasks. */
#ifndef WICK_AGGREGATE_TASK_REVIEW_H
#define WICK_AGGREGATE_TASK_REVIEW_H

#include "profile/profile.h"

/* Labels the tasks that their stacks show to be idle, and notes the places where the number of
 * tasks keeps growing. A profile of wall time without tasks gets a note if it has an event loop. */
void review_tasks(struct profile *profile);

#endif
