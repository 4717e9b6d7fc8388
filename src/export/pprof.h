/* Gzipped pprof, which keeps everything in the model: see profile/pprof.proto. */
#ifndef WICK_EXPORT_PPROF_H
#define WICK_EXPORT_PPROF_H

#include "export/export.h"

profile_writer pprof_write;

#endif
