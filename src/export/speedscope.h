/* speedscope's own format: samples in order of time, in one view or in one for each thread. */
#ifndef WICK_EXPORT_SPEEDSCOPE_H
#define WICK_EXPORT_SPEEDSCOPE_H

#include "export/export.h"

profile_writer speedscope_write;

#endif
