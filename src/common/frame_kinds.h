/* What an agent says of a frame, and a profile keeps. */
#ifndef WICK_COMMON_FRAME_KINDS_H
#define WICK_COMMON_FRAME_KINDS_H

#define ANONYMOUS_FUNCTION "(anonymous)"

/* Stored in profiles: add new kinds at the end. */
enum function_kind {
    FUNCTION_NATIVE,
    FUNCTION_KERNEL,
    FUNCTION_JIT, /* generated code of a runtime that has no agent, and VM stubs */
    FUNCTION_JAVA,
    FUNCTION_RUBY,
    FUNCTION_GC,
    FUNCTION_MARKER, /* not code: see MARKER_* in profile/profile.h */
    FUNCTION_PYTHON,
    FUNCTION_JAVASCRIPT,
    FUNCTION_COMPILER, /* a runtime's just-in-time compiler at work */
    FUNCTION_KIND_COUNT,
};

/* Stored in profiles: add new flags at the end. */
enum frame_flag {
    FRAME_INLINED = 1,     /* into the frame before it */
    FRAME_INTERPRETED = 2, /* of a runtime that also compiles */
};

#endif
