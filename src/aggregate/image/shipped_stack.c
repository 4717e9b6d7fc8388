#include "aggregate/image/shipped_stack.h"

#include "common/macros.h"

static const struct stack_copy *copy_of(const struct sample_record *sample)
{
    return (const void *)(sample->frames + sample->frame_count);
}

static bool starts_in_generated_code(const struct sample_record *sample)
{
    size_t first = copy_of(sample)->first_frame;
    return first < sample->frame_count && word_kind(sample->frames[first]) == WORD_ADDRESS;
}

bool shipped_stack_is_needless(const struct frame_map *map, const struct sample_record *sample,
                               uint32_t *id)
{
    size_t first = copy_of(sample)->first_frame;
    if (sample->header.flags & SAMPLE_REFERENCE || first >= sample->frame_count ||
        starts_in_generated_code(sample))
        return false;
    *id = word_module_id(sample->frames[first]);
    const struct mapped_module *module = frame_map_module(map, *id);
    return module && !symbol_file_has_offline_rules(module->symbols);
}

static void request_unwinding(struct frame_map *map, struct unwinding *unwinding)
{
    /* The request for a name has the symbolizer read what the runtime has described by then. */
    unwinding->jit = map->jit;
    if (map->jit)
        jit_symbols_request(map->jit, 0, unwinding->time_ns);
    symbolizer_request_unwinding(map->symbolizer, &map->rights, unwinding);
}

static bool has_generated_code(const struct frame_map *map, const struct unwinding *unwinding)
{
    for (uint32_t i = 0; unwinding->addresses && i < unwinding->count; i++)
        if (unwinding->addresses[i] && !frame_map_module_at(map, unwinding->addresses[i]))
            return true;
    return false;
}

bool shipped_stack_request_again(struct frame_map *map, struct unwinding *unwinding)
{
    if (unwinding->jit || !has_generated_code(map, unwinding))
        return false;
    free(unwinding->addresses);
    unwinding->addresses = NULL;
    frame_map_jit(map);
    request_unwinding(map, unwinding);
    return true;
}

struct unwinding *shipped_stack_request(struct frame_map *map, const struct sample_record *sample)
{
    struct unwinding *unwinding = xmalloc(sizeof *unwinding);
    *unwinding = (struct unwinding){.copy = copy_of(sample),
                                    .space = frame_map_address_space(map),
                                    .time_ns = sample->time_ns,
                                    .uses_libunwind = sample->header.flags & SAMPLE_REFERENCE,
                                    .capacity = MAX_FRAMES - copy_of(sample)->first_frame};
    if (starts_in_generated_code(sample))
        frame_map_jit(map);
    request_unwinding(map, unwinding);
    return unwinding;
}

/* Without an answer from the symbolizer, the copy's own pc is all that is known. */
static size_t unwound_words(const struct frame_map *map, const struct unwinding *unwinding,
                            uint64_t *words)
{
    const struct stack_copy *copy = unwinding->copy;
    uint64_t pc = copy->registers.value[REGISTER_PC] - (copy->pc_is_return_address != 0);
    size_t count = unwinding->addresses ? unwinding->count : 1;
    for (size_t i = 0; i < count; i++) {
        uint64_t address = unwinding->addresses ? unwinding->addresses[i] : pc;
        const struct mapped_module *module = frame_map_module_at(map, address);
        words[i] = module          ? word_of_module(module->id, address - module->bias)
                   : address || !i ? word_of_address(address)
                                   : WORD_SKIPPED;
    }
    if (!unwinding->reached_root)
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

/* For a stack that is deeper than its copy. The host's walk went on by frame pointers, which may
 * have left out callers, so a mark stands before its further frames. */
static size_t continue_with_own(const struct sample_record *sample, uint64_t *words, size_t count)
{
    size_t own = 0, unwound = count - 1;
    for (size_t i = 0; i < unwound; i++)
        for (size_t ahead = own; ahead < MIN(own + 2, sample->frame_count); ahead++)
            if (sample->frames[ahead] == words[i]) {
                own = ahead + 1;
                break;
            }
    size_t rest = MIN(sample->frame_count - own, MAX_FRAMES + 1 - count);
    if (!rest || sample->frames[own] == WORD_TRUNCATED)
        return count;
    words[unwound] = WORD_SKIPPED;
    memcpy(words + count, sample->frames + sample->frame_count - rest, rest * sizeof *words);
    return count + rest;
}

/* Stores the sample's frames, leaf first, and returns how many. */
static size_t choose_words(const struct frame_map *map, const struct sample_record *sample,
                           const struct unwinding *unwinding, uint64_t words[MAX_FRAMES + 1],
                           struct recording_counts *counts)
{
    const struct stack_copy *copy = copy_of(sample);
    size_t kept = copy->first_frame, own_count = sample->frame_count;
    memcpy(words, sample->frames, kept * sizeof *words);
    size_t count = kept + unwound_words(map, unwinding, words + kept);
    if (unwinding->uses_libunwind && unwinding->addresses) {
        counts->compared++;
        counts->agreed +=
            count == own_count && memcmp(words, sample->frames, count * sizeof *words) == 0;
        return count;
    }

    bool own_is_whole = own_count && sample->frames[own_count - 1] != WORD_TRUNCATED;
    if (starts_in_generated_code(sample) && !copy->runtime_module) {
        if (jit_symbols_has_frame_rules(map->jit))
            return unwinding->reached_root || copy->size < GAP_COPY_BYTES
                       ? count
                       : continue_with_own(sample, words, count);
    } else if (copy->runtime_module
                   ? (count = splice(sample, copy, words, count)) != 0
                   : words[count - 1] != WORD_TRUNCATED || (!own_is_whole && count > own_count)) {
        return count;
    }
    memcpy(words, sample->frames, own_count * sizeof *words);
    return own_count;
}

struct sample_record *shipped_stack_finish(const struct frame_map *map,
                                           const struct sample_record *sample,
                                           struct unwinding *unwinding,
                                           struct recording_counts *counts)
{
    uint64_t words[MAX_FRAMES + 1];
    size_t count = choose_words(map, sample, unwinding, words, counts);
    free(unwinding->addresses);
    free(unwinding);
    struct sample_record *plain = xmalloc(sizeof *plain + count * sizeof *words);
    *plain = *sample;
    plain->header.size = sizeof *plain + count * sizeof *words;
    plain->header.flags &= ~(SAMPLE_COPY | SAMPLE_REFERENCE);
    plain->frame_count = count;
    memcpy(plain->frames, words, count * sizeof *words);
    return plain;
}
