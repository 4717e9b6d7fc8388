/* What the readers refuse. docs/formats.md states the same figures. */
#ifndef WICK_IMPORT_LIMITS_H
#define WICK_IMPORT_LIMITS_H

#include "common/error.h"
#include "profile/profile.h"

#define MIB (INT64_C(1) << 20)

#define MAX_INPUT_SIZE (8192 * MIB)
#define MAX_WHOLE_SIZE (1024 * MIB) /* of a format that is read into memory whole */
#define MAX_JSON_SIZE (256 * MIB)
#define MAX_DECODED_SIZE (1024 * MIB) /* of the structures that a pprof file unpacks to */
#define MAX_LINE_SIZE (64 * MIB)

/* Gzipped input may unpack to this much, plus so many times its own size. A line takes time
 * however short it is, so it counts as LINE_COST bytes more. */
#define FREE_EXPANSION (256 * MIB)
#define MAX_EXPANSION_RATIO 100
#define LINE_COST 64

/* Parsed JSON may take FREE_EXPANSION, plus so many times the size of its file. */
#define MAX_JSON_RATIO 40
#define MAX_PACKED_JSON_RATIO 1000
#define MAX_DECODED_JSON_SIZE (4096 * MIB)

#define MAX_DEPTH 100000
#define MAX_TREE_NODES 30000000

int limit_check_stack(const struct profile *profile, size_t depth, struct error *error);

#endif
