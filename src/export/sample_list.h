/* Every sample with its thread and time, as JSON, for programs that cannot read pprof. */
#ifndef WICK_EXPORT_SAMPLE_LIST_H
#define WICK_EXPORT_SAMPLE_LIST_H

#include "export/export.h"

profile_writer sample_list_write;

#endif
