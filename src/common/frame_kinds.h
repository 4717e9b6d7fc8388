/* What an agent says of a frame, and a profile keeps. */
#ifndef WICK_COMMON_FRAME_KINDS_H
#define WICK_COMMON_FRAME_KINDS_H

#define ANONYMOUS_FUNCTION "(anonymous)"

/* FUNCTION_NATIVE, FUNCTION_MARKER, FUNCTION_JAVA and so on. Profiles store these numbers. */
enum function_kind {
#define KIND(id, ...) FUNCTION_##id,
#define LANGUAGE(...)
#include "common/languages.def"
    FUNCTION_KIND_COUNT,
};

/* Stored in profiles: add new flags at the end. */
enum frame_flag {
    FRAME_INLINED = 1,     /* into the frame before it */
    FRAME_INTERPRETED = 2, /* of a runtime that also compiles */
    /* The stack had that marker, until a report grouped or hid its frames: */
    FRAME_TRUNCATED = 4,
    FRAME_UNSAMPLED = 8,
    FRAME_LOST = 16,
    FRAME_SUSPENDED = 32, /* it awaits the frame after it, and is on no thread's stack */
};

#endif
