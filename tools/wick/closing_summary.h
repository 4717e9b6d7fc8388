#ifndef WICK_TOOLS_CLOSING_SUMMARY_H
#define WICK_TOOLS_CLOSING_SUMMARY_H

#include "aggregate/image/recording.h"
#include "aggregate/output/outputs.h"

/* Tells on stderr what a recording saw and missed, and where it went. If quiet, only failures.
 * Returns whether every output was written. */
bool print_closing_summary(const struct profile *profile, const struct recording_counts *counts,
                           const struct outputs *outputs, bool quiet);

#endif
