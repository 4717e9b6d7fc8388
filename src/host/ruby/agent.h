/* The life of the Ruby agent. In a process that has Ruby, it is active from the moment the library
 * loads. The first tick that finds Ruby code running posts a job, which prepares the rest. */
#ifndef WICK_HOST_RUBY_AGENT_H
#define WICK_HOST_RUBY_AGENT_H

#include <stdbool.h>

/* Needs the GVL. Returns false if this is not a Ruby that the agent knows. */
bool ruby_agent_prepare(void);

#endif
