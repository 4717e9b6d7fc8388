/* The thread that traces one process: it answers the stops of the process's threads. */
#ifndef WICK_TRACE_HELPER_STOPS_H
#define WICK_TRACE_HELPER_STOPS_H

#include "trace/helper/traced_process.h"

/* Ends the tracer's wait, so that it sees what the server has asked for. */
#define WAKE_SIGNAL SIGURG

void *stops_serve(void *traced_process);

#endif
