/* Reads a file of /proc inside a host, where there may be little stack and no allocator. */
#ifndef WICK_WIRE_LINE_STARTS_H
#define WICK_WIRE_LINE_STARTS_H

#include "wire/foreign_program.h"

enum { LINE_START_BYTES = 40 };

typedef void line_visitor(const char *start, void *data);

/* Visits each line, cut to fit LINE_START_BYTES. Returns false if the file cannot be read. */
bool visit_line_starts(const char *path, system_caller *call, line_visitor *visit, void *data);

#endif
