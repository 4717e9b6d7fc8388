/* What the worker and its helper `wick inject PID` say to each other, over a socket that is the
 * helper's standard input. Both are the same executable, so structs travel as they are.
 *
 * The helper sends a finding. If that names a route, the worker may send an order, and the helper
 * then sends an outcome. The helper ends as soon as the worker shuts the socket down or is gone. */
#ifndef WICK_COLLECT_SOURCES_INJECTION_H
#define WICK_COLLECT_SOURCES_INJECTION_H

#include "collect/policy.h"
#include "wire/session_key.h"

#define INJECT_COMMAND "inject"
/* After the pid, if stalls are wanted of a process that has a loop. It then needs no runtime. */
#define INJECT_LOOP_WORD "loop"

struct injection_finding {
    enum agent_route route;
    bool is_optional;
};

struct injection_order {
    struct sampling_options sampling;
    struct session_key key;
};

struct injection_outcome {
    bool has_loaded;
    struct error why;
};

#endif
