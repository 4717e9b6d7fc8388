#include "symbolize/client/rename_frames.h"

void rename_frames(struct profile *profile, const frame_id *renamed, size_t count)
{
    uint32_t stack_count = profile->stacks.count;
    stack_id *moved = xcalloc(stack_count, sizeof *moved);
    for (stack_id id = 1; id < stack_count; id++) {
        struct stack stack = *profile_stack(profile, id);
        frame_id frame =
            stack.frame < count && renamed[stack.frame] ? renamed[stack.frame] : stack.frame;
        bool is_same = frame == stack.frame && moved[stack.caller] == stack.caller;
        moved[id] = is_same ? id : profile_add_stack(profile, moved[stack.caller], frame);
    }
    metrics_each (metric, profile) {
        struct table old = metric->samples;
        metric->samples = TABLE_MAP(struct sample, value);
        for (uint32_t i = 0; i < old.count; i++) {
            struct sample sample = *(struct sample *)table_at(&old, i);
            sample.stack = moved[sample.stack];
            profile_add_sample(profile, metric, sample);
        }
        table_clear(&old);
    }
    free(moved);
}
