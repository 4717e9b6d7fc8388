/* The aggregator's side of a struct module_file. */
#ifndef WICK_AGGREGATE_IMAGE_MODULE_FILE_H
#define WICK_AGGREGATE_IMAGE_MODULE_FILE_H

#include "aggregate/feed.h"
#include "symbolize/symbolizer.h"

/* Its first module gives it a name. */
void module_file_describe(struct module_file *file, const struct module_record *record);

/* Made on first use. root_fd is the "/" of a process that has the file mapped, or -1. */
struct binary *module_file_binary(struct module_file *file, struct symbolizer *symbolizer,
                                  const struct jit_source *process);

void module_file_free(struct module_file *file, struct symbolizer *symbolizer);

#endif
