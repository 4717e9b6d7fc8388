#include "profile/paced.h"

#include <string.h>

size_t paced_plain_length(const char *name)
{
    size_t length = strlen(name), mark = strlen(PACED_MARK);
    return length > mark && strcmp(name + length - mark, PACED_MARK) == 0 ? length - mark : length;
}

static string_id mark_name(struct profile *profile, string_id name)
{
    if (!name)
        return 0;
    char *text = concat(profile_string(profile, name), PACED_MARK, NULL);
    name = profile_add_string(profile, text);
    free(text);
    return name;
}

static frame_id mark_frame(struct profile *profile, frame_id id)
{
    struct frame frame = *profile_frame(profile, id);
    struct function function = *profile_function(profile, frame.function);
    if (function.kind == FUNCTION_MARKER)
        return id;
    function.name = mark_name(profile, function.name);
    function.full_name = mark_name(profile, function.full_name);
    frame.function = profile_add_function(profile, function);
    return profile_add_frame(profile, frame);
}

stack_id paced_mark_stack(struct profile *profile, paced_stacks *marked, stack_id stack)
{
    VECTOR(stack_id) path = {0};
    vector_extend(marked, stack + 1);
    for (; stack && !marked->items[stack]; stack = profile_stack(profile, stack)->caller)
        vector_push(&path, stack);
    stack_id result = marked->items[stack];
    while (path.count) {
        stack = path.items[--path.count];
        frame_id frame = mark_frame(profile, profile_stack(profile, stack)->frame);
        result = marked->items[stack] = profile_add_stack(profile, result, frame);
    }
    vector_free(&path);
    return result;
}

bool *paced_functions(const struct profile *profile)
{
    size_t count = profile->functions.count;
    struct string_table names = {0};
    uint32_t *name_ids = XNEWVEC(uint32_t, count);
    bool *by_name = XCNEWVEC(bool, count), *by_function = XNEWVEC(bool, count);
    for (function_id id = 0; id < count; id++) {
        const char *name = profile_string(profile, profile_function(profile, id)->name);
        size_t length = paced_plain_length(name);
        name_ids[id] = string_table_intern(&names, name, length);
        by_name[name_ids[id]] |= name[length] != '\0';
    }
    for (function_id id = 0; id < count; id++)
        by_function[id] = by_name[name_ids[id]];
    string_table_free(&names);
    free(name_ids);
    free(by_name);
    return by_function;
}
