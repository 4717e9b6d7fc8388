#include "aggregate/memory/unseen_heaps.h"

#include "profile/languages.h"

void note_unseen_heaps(const struct profile *recorded, struct profile *copy)
{
    for (module_id id = 1; id < recorded->modules.count; id++) {
        const struct language *runtime =
            language_of_runtime_file(profile_string(recorded, profile_module(recorded, id)->path));
        if (runtime && runtime->has_unseen_heap)
            profile_add_note(copy, "The objects of %s are missing: it keeps them in its own heap.",
                             runtime->name);
    }
}
