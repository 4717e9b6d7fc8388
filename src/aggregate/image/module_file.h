/* The aggregator's side of a struct module_file. */
#ifndef WICK_AGGREGATE_IMAGE_MODULE_FILE_H
#define WICK_AGGREGATE_IMAGE_MODULE_FILE_H

#include "aggregate/feed.h"
#include "symbolize/symbolizer.h"

/* Names the file after the first module that uses it. */
void module_file_describe(struct module_file *file, const struct module_record *record);

/* Returns the file as read with a process's rights. root_fd is that process's "/", or -1. */
struct symbol_file *module_file_view(struct module_file *file, struct symbolizer *symbolizer,
                                     const struct rights *rights, int root_fd);

void module_file_free(struct module_file *file);

#endif
