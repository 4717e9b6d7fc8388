/* The suspended tasks of asyncio, for event=await and dumps. */
#ifndef WICK_HOST_PYTHON_OUTSIDE_TASKS_H
#define WICK_HOST_PYTHON_OUTSIDE_TASKS_H

#include "wire/reader.h"

/* See struct outside_agent. */
uint32_t python_send_tasks(const struct reader_thread *request);

#endif
