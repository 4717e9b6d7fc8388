/* What functions, frames and threads are called in every output. Each result is printable (see
 * util/text.h) and never empty, and the caller frees it. */
#ifndef WICK_PROFILE_NAMES_H
#define WICK_PROFILE_NAMES_H

#include "common/memory_causes.h"
#include "profile/identity.h"

/* Follows the name of a suspended frame in text that no program reads back. */
#define SUSPENDED_MARK " [suspended]"

char *name_of_string(const struct profile *profile, string_id string);

/* These two take the result of identities_of, or NULL for plain names. */
char *name_of_function(const struct profile *profile, const struct identity *identities,
                       function_id function);

/* With lines, "parse (lexer.c:42)". */
char *name_of_frame(const struct profile *profile, const struct identity *identities,
                    frame_id frame, bool lines);

/* NULL if the origin is no thread. */
char *name_of_thread(const struct profile *profile, origin_id origin);

/* A runtime's thread name may hold a URL or a user's name. This keeps what the kernel would, and a
 * hash of the whole, by which it can still be chosen. Not made printable. */
char *name_abridged(const char *thread_name);
bool name_is_abridged(const char *thread_name);

/* A constant such as "native" or "java". */
const char *name_of_kind(enum function_kind kind);

/* Runtimes give such a function a description in place of a name: "<lambda>", "block in <main>". */
static inline bool name_is_anonymous(const char *name)
{
    return strpbrk(name, "<(");
}

/* For formats that do not store a function's kind. */
bool name_is_marker(const char *name);

/* Whether a line of collapsed stacks that starts so is a comment. Ruby has "#<Class:A>#run". */
static inline bool name_starts_comment(const char *name)
{
    return name[0] == '#' && name[1] != '<';
}

/* The frames below MARKER_UNTRACKED. That of CAUSE_UNKNOWN is that marker itself. */
extern const char *const memory_cause_names[CAUSE_COUNT];
bool name_is_untracked(const char *name);

#endif
