/* Turns the VM's internal names into those of a profile, which are the same in every run. */
#ifndef WICK_HOST_JVM_SPELLING_H
#define WICK_HOST_JVM_SPELLING_H

#include "host/signal/runtime.h"

/* Room for a result. A longer one is cut. */
struct spelling {
    size_t length;
    char bytes[1024];
};

/* "java/util/HashMap" and "get" give "java.util.HashMap.get". */
struct text spell_method(struct spelling *out, struct text holder, struct text name);

/* "java/util/HashMap$Node" and "HashMap.java" give "java/util/HashMap.java". */
struct text spell_source_path(struct spelling *out, struct text holder, struct text file);

/* "[Ljava/lang/String;" gives "java.lang.String[]". */
struct text spell_type(struct spelling *out, struct text signature);

/* From UTF-16 to the VM's modified UTF-8, and from that to the real one. */
struct text spell_as_vm(struct spelling *out, const uint16_t *characters, size_t count);
struct text spell_as_utf8(struct spelling *out, struct text text);

#endif
