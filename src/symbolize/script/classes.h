/* Finds the classes of a JavaScript or TypeScript text, since V8 does not keep a method's. */
#ifndef WICK_SYMBOLIZE_SCRIPT_CLASSES_H
#define WICK_SYMBOLIZE_SCRIPT_CLASSES_H

#include "symbolize/script/words.h"
#include "util/vector.h"

/* A stretch of a class's body that is inside no further bracket. Its members are declared there. */
struct class_stretch {
    uint32_t start, end;
    struct word name;
};

typedef VECTOR(struct class_stretch) class_outline;

/* The text ends with a NUL after size bytes. The caller frees the vector. */
class_outline classes_find(const char *text, size_t size);

/* The name of the class that has a member at this byte, if any. */
struct word class_of_member(const class_outline *outline, uint32_t byte);

#endif
