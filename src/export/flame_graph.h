/* A profile as an SVG flame graph, coloured by the kind of code. */
#ifndef WICK_EXPORT_FLAME_GRAPH_H
#define WICK_EXPORT_FLAME_GRAPH_H

#include "export/export.h"

profile_writer flame_graph_write;

#endif
