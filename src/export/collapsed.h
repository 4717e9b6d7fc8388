/* Collapsed stacks: "program;root;...;leaf COUNT" lines in byte order, counting whole intervals. */
#ifndef WICK_EXPORT_COLLAPSED_H
#define WICK_EXPORT_COLLAPSED_H

#include "export/export.h"

profile_writer collapsed_write;

#endif
