#include "trace/hazards.h"

#include "trace/timers.h"
#include "trace/tracee.h"

unsigned trace_hazards(pid_t pid)
{
    return (timers_are_allowed(pid) ? 0 : TRACE_HAZARD_SECCOMP) |
           (tracee_is_safe(pid) ? 0 : TRACE_HAZARD_LOST_CALLS);
}
