#include "aggregate/image/shipped_stack.h"

#include "symbolize/copied_stack.h"

static struct binary *find_binary(void *map, uint64_t address, uint64_t *bias)
{
    const struct mapped_module *module = frame_map_module_at(map, address);
    if (!module)
        return NULL;
    *bias = module->bias;
    return module->binary;
}

static size_t unwind_copy(struct frame_map *map, const struct stack_copy *copy,
                          enum copy_unwinder unwinder, uint64_t *words, size_t capacity)
{
    struct copied_stack stack = {copy->registers,
                                 copy->pc_is_return_address,
                                 copy->address,
                                 copy->bytes,
                                 copy->size,
                                 find_binary,
                                 map,
                                 copy->is_32_bit};
    bool reached_root;
    size_t count = copied_stack_unwind(&stack, unwinder, words, capacity, &reached_root);
    for (size_t i = 0; i < count; i++) {
        const struct mapped_module *module = frame_map_module_at(map, words[i]);
        words[i] = module ? word_of_module(module->id, words[i] - module->bias)
                          : word_of_address(words[i]);
    }
    if (!reached_root)
        words[count++] = WORD_TRUNCATED;
    return count;
}

/* Puts the runtime's frames above the native ones that were unwound. Returns 0 if they do not meet.
 */
static size_t splice(const struct sample_record *sample, const struct stack_copy *copy,
                     uint64_t *words, size_t count)
{
    size_t end = copy->first_frame + 1, own = end;
    while (end < count && word_kind(words[end]) == WORD_MODULE &&
           word_module_id(words[end]) != copy->runtime_module)
        end++;
    while (own < sample->frame_count && word_kind(sample->frames[own]) != WORD_FUNCTION)
        own++;
    if (end >= count || words[end] == WORD_TRUNCATED || own >= sample->frame_count ||
        end + sample->frame_count - own > MAX_FRAMES + 1)
        return 0;
    memcpy(words + end, sample->frames + own, (sample->frame_count - own) * sizeof *words);
    return end + sample->frame_count - own;
}

size_t unwind_shipped_stack(struct frame_map *map, const struct sample_record *sample,
                            uint64_t words[MAX_FRAMES + 1], struct recording_counts *counts)
{
    const struct stack_copy *copy = (const void *)(sample->frames + sample->frame_count);
    bool is_reference = sample->header.flags & SAMPLE_REFERENCE;
    size_t kept = copy->first_frame, own_count = sample->frame_count;
    memcpy(words, sample->frames, kept * sizeof *words);
    size_t count =
        kept + unwind_copy(map, copy, is_reference ? COPY_UNWINDER_LIBUNWIND : COPY_UNWINDER_LIBDW,
                           words + kept, MAX_FRAMES - kept);
    if (is_reference) {
        counts->compared++;
        counts->agreed +=
            count == own_count && memcmp(words, sample->frames, count * sizeof *words) == 0;
        return count;
    }

    bool own_is_whole = own_count && sample->frames[own_count - 1] != WORD_TRUNCATED;
    if (copy->runtime_module
            ? (count = splice(sample, copy, words, count)) != 0
            : words[count - 1] != WORD_TRUNCATED || (!own_is_whole && count > own_count))
        return count;
    memcpy(words, sample->frames, own_count * sizeof *words);
    return own_count;
}
