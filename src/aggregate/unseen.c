#include "aggregate/unseen.h"

#include "profile/languages.h"

static const struct language *runtime_of(const struct profile *profile, module_id id)
{
    return language_of_runtime_file(profile_string(profile, profile_module(profile, id)->path));
}

void note_unseen_heaps(const struct profile *recorded, struct profile *copy)
{
    for (module_id id = 1; id < recorded->modules.count; id++) {
        const struct language *runtime = runtime_of(recorded, id);
        if (runtime && runtime->has_unseen_heap)
            profile_add_note(copy, "The objects of %s are missing: it keeps them in its own heap.",
                             runtime->name);
    }
}

void note_unseen_locks(const struct profile *recorded, struct profile *copy)
{
    for (module_id id = 1; id < recorded->modules.count; id++) {
        const struct language *runtime = runtime_of(recorded, id);
        if (runtime && runtime->has_unseen_locks)
            profile_add_note(copy,
                             "Waits for the locks of %s are missing. To see them, record -e wall.",
                             runtime->name);
    }
}
