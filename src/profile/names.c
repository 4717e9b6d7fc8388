#include "profile/names.h"

#include "profile/languages.h"
#include "util/text.h"

char *name_of_string(const struct profile *profile, string_id string)
{
    return text_printable(string ? profile_string(profile, string) : NAME_UNKNOWN);
}

static char *name_at(const struct profile *profile, function_id id, struct identity place)
{
    string_id plain = profile_function(profile, id)->name;
    char *name = identity_name(&place, plain ? profile_string(profile, plain) : NAME_UNKNOWN);
    char *printable = text_printable(name);
    free(name);
    return printable;
}

char *name_of_function(const struct profile *profile, const struct identity *identities,
                       function_id id)
{
    return name_at(profile, id, identities ? identities[id] : (struct identity){0});
}

char *name_of_frame(const struct profile *profile, const struct identity *identities, frame_id id,
                    bool lines)
{
    const struct frame *frame = profile_frame(profile, id);
    struct identity place = identities ? identities[frame->function] : (struct identity){0};
    /* One line number means another line in each of many strings. */
    if (lines && frame->line && place.path_end != many_strings) {
        string_id file = profile_function(profile, frame->function)->file;
        place.path_end = place.path_end ?: lbasename(profile_string(profile, file));
        place.line = frame->line;
    }
    return name_at(profile, frame->function, place);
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

const char *const memory_cause_names[CAUSE_COUNT] = {
    [CAUSE_STATIC_DATA] = "[static data]",
    [CAUSE_STACKS] = "[stacks]",
    [CAUSE_WICK] = "[wick's tables]",
    [CAUSE_RUNTIME] = "[runtime's heap]",
    [CAUSE_ALLOCATOR] = "[allocator's free lists]",
    [CAUSE_UNKNOWN] = MARKER_UNTRACKED,
};

bool name_is_untracked(const char *name)
{
    for (enum memory_cause cause = 0; *name == '[' && cause < CAUSE_COUNT; cause++)
        if (strcmp(name, memory_cause_names[cause]) == 0)
            return true;
    return false;
}

bool name_is_marker(const char *name)
{
    return strcmp(name, MARKER_TRUNCATED) == 0 || strcmp(name, MARKER_SKIPPED) == 0 ||
           strcmp(name, MARKER_UNSAMPLED) == 0 || strcmp(name, MARKER_LOST) == 0 ||
           strcmp(name, MARKER_NO_OWN_CODE) == 0 || name_is_untracked(name);
}

enum { KEPT_BYTES = 15 };

bool name_is_abridged(const char *thread_name)
{
    return strlen(thread_name) == KEPT_BYTES + strlen("~123456") && thread_name[KEPT_BYTES] == '~';
}

char *name_abridged(const char *thread_name)
{
    uint32_t hash = 2166136261; /* FNV-1a, which saved profiles fix */
    for (const char *next = thread_name; *next; next++)
        hash = (hash ^ (uint8_t)*next) * 16777619;
    return strlen(thread_name) > KEPT_BYTES
               ? xasprintf("%.*s~%06x", KEPT_BYTES, thread_name, hash >> 8)
               : xstrdup(thread_name);
}
