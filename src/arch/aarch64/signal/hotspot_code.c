/* No guesses yet, so the agent does not walk Java frames on this CPU; see WALKS_HOTSPOT. */
#include "arch/hotspot_code.h"

bool guess_from_compiled(const struct registers *registers, const struct code_shape *shape,
                         struct guesses *guesses)
{
    return false;
}

void guess_from_frameless(const struct registers *registers, struct guesses *guesses)
{
}

struct java_frame guess_from_frame_pointer(uint64_t fp)
{
    return (struct java_frame){0};
}

void guess_from_adapter(const struct registers *registers, struct guesses *guesses)
{
}

void guess_from_adapter_call(struct java_frame frame, struct guesses *guesses)
{
}

uint64_t direct_call_target(uint64_t return_address)
{
    return 0;
}

uint32_t argument_bytes_popped(uint64_t return_address)
{
    return 0;
}

uint64_t guess_from_interpreter_entry(const struct registers *registers, uint64_t start,
                                      uint64_t end, struct guesses *guesses)
{
    return 0;
}

void guess_from_interpreter_exit(const struct registers *registers, struct guesses *guesses)
{
}

uint32_t continuation_entry_offset(uint64_t return_barrier)
{
    return 0;
}

uint64_t uncolor_reference(uint64_t reference)
{
    return reference >> 16;
}
