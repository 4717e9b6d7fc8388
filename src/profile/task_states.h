/* In the time of suspended tasks, labels say why a task waits. */
#ifndef WICK_PROFILE_TASK_STATES_H
#define WICK_PROFILE_TASK_STATES_H

#define TASK_STATE_LABEL "task_state"
#define TASK_WAITING "waiting"
#define TASK_IDLE "idle" /* it waits for work, and holds nothing up */

#define TASK_REASON_LABEL "await_reason" /* in its runtime's words */

#endif
