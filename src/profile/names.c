#include "profile/names.h"

#include "profile/languages.h"
#include "util/text.h"

char *name_of_string(const struct profile *profile, string_id string)
{
    return text_printable(string ? profile_string(profile, string) : NAME_UNKNOWN);
}

char *name_of_frame(const struct profile *profile, frame_id id, bool lines)
{
    const struct frame *frame = profile_frame(profile, id);
    const struct function *function = profile_function(profile, frame->function);
    char *name = name_of_string(profile, function->name);
    if (!lines || !frame->line)
        return name;
    char *file = text_printable(lbasename(profile_string(profile, function->file)));
    char *placed = xasprintf("%s (%s:%u)", name, file, frame->line);
    free(name);
    free(file);
    return placed;
}

char *name_of_thread(const struct profile *profile, origin_id id)
{
    const struct origin *origin = profile_origin(profile, id);
    if (origin->thread_name)
        return name_of_string(profile, origin->thread_name);
    return origin->tid ? xasprintf("thread %u", origin->tid) : NULL;
}

const char *name_of_kind(enum function_kind kind)
{
    return language_of_kind(kind)->key;
}

bool name_is_marker(const char *name)
{
    return strcmp(name, MARKER_TRUNCATED) == 0 || strcmp(name, MARKER_SKIPPED) == 0 ||
           strcmp(name, MARKER_UNSAMPLED) == 0 || strcmp(name, MARKER_LOST) == 0;
}

char *name_abridged(const char *thread_name)
{
    enum { KEPT_BYTES = 15 };
    uint32_t hash = 2166136261; /* FNV-1a, which saved profiles fix */
    for (const char *next = thread_name; *next; next++)
        hash = (hash ^ (uint8_t)*next) * 16777619;
    return strlen(thread_name) > KEPT_BYTES
               ? xasprintf("%.*s~%06x", KEPT_BYTES, thread_name, hash >> 8)
               : xstrdup(thread_name);
}
