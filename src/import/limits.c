#include "import/limits.h"

int limit_check_stack(const struct profile *profile, size_t depth, struct error *error)
{
    if (depth > MAX_DEPTH)
        return fail(error, "a stack is deeper than the limit of %d frames", MAX_DEPTH);
    if (profile->stacks.count > MAX_TREE_NODES)
        return fail(error, "the call tree is larger than the limit of %d nodes", MAX_TREE_NODES);
    return 0;
}
