/* The labels that runtime/pprof has set for a goroutine. A set never changes once it is made. */
#ifndef WICK_COLLECT_SOURCES_GOROUTINES_GO_LABELS_H
#define WICK_COLLECT_SOURCES_GOROUTINES_GO_LABELS_H

#include "collect/sources/goroutines/go_runtime.h"

enum { MAX_GO_LABELS = MAX_TASK_LABELS - 2 };

/* Returns how many. They are sorted by key, and their unused bytes are 0. */
size_t go_labels_read(const struct go_runtime *runtime, uint64_t address,
                      struct label labels[MAX_GO_LABELS]);

#endif
