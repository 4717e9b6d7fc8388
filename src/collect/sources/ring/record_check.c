#include "collect/sources/ring/record_check.h"

#include "wire/scripts.h"
#include "wire/turns.h"

static const struct {
    size_t fixed_size;
    bool has_text;
} layouts[RECORD_TYPE_COUNT] = {
    [RECORD_SAMPLE] = {sizeof(struct sample_record), false},
    [RECORD_MODULE] = {sizeof(struct module_record), true},
    [RECORD_FUNCTION] = {sizeof(struct function_record), true},
    [RECORD_SCRIPT] = {sizeof(struct script_record), true},
    [RECORD_SCRIPT_TEXT] = {sizeof(struct text_record), true},
    [RECORD_SCRIPT_FUNCTION] = {sizeof(struct script_function_record), true},
    [RECORD_THREAD_START] = {sizeof(struct thread_start_record), false},
    [RECORD_THREAD_NAME] = {sizeof(struct text_record), true},
    [RECORD_THREAD_END] = {sizeof(struct thread_end_record), false},
    [RECORD_PERF_PAUSE] = {sizeof(struct record), false},
    [RECORD_PERF_LEVEL] = {sizeof(struct record), false},
    [RECORD_TRACE] = {sizeof(struct trace_record), false},
    [RECORD_FREE] = {sizeof(struct record), false},
    [RECORD_SURVIVAL] = {sizeof(struct record), false},
    [RECORD_WAIT_END] = {sizeof(struct wait_end_record), false},
    [RECORD_MAPPING] = {sizeof(struct mapping_record), false},
    [RECORD_BLOCK_SIZE] = {sizeof(struct block_size_record), false},
    [RECORD_MEASURE] = {sizeof(struct record), false},
    [RECORD_TURN] = {sizeof(struct turn_record), false},
    [RECORD_LABELS] = {sizeof(struct labels_record), false},
    [RECORD_EXEC] = {sizeof(struct text_record), true},
    [RECORD_NOTE] = {sizeof(struct text_record), true},
    [RECORD_WRITE] = {sizeof(struct write_record), true},
};

static bool sample_is_valid(const struct sample_record *sample)
{
    size_t rest = sample->header.size - sizeof *sample;
    size_t frame_bytes = (size_t)sample->frame_count * sizeof *sample->frames;
    if ((uint64_t)sample->shared_count + sample->frame_count > MAX_FRAMES + 1 || frame_bytes > rest)
        return false;
    if (!(sample->header.flags & SAMPLE_COPY))
        return true;
    rest -= frame_bytes;
    const struct stack_copy *copy = (const void *)(sample->frames + sample->frame_count);
    return rest >= sizeof *copy && stack_copy_bytes(copy) <= rest && !sample->shared_count &&
           copy->first_frame <= sample->frame_count && copy->first_frame < MAX_FRAMES;
}

bool record_is_valid(const struct record *record, size_t available)
{
    if (available < sizeof *record || record->size > available || record->type >= RECORD_TYPE_COUNT)
        return false;
    bool has_text = layouts[record->type].has_text;
    if (record->size < layouts[record->type].fixed_size + has_text ||
        (has_text && ((const char *)record)[record->size - 1]))
        return false;

    switch (record->type) {
    case RECORD_SAMPLE:
        return sample_is_valid((const void *)record);
    case RECORD_BLOCK_SIZE:
        return record->id < FIRST_MAPPING_SLOT &&
               ((const struct block_size_record *)record)->resident_bytes > 0;
    case RECORD_RESIDENT:
        return false;
    case RECORD_TURN:
        return record->flags < TURN_GOES_ON;
    case RECORD_MODULE:
        return ((const struct module_record *)record)->build_id_size <= MAX_BUILD_ID_BYTES;
    case RECORD_LABELS:
        return !record->flags &&
               record->size <= sizeof(struct labels_record) + MAX_LABELS * sizeof(struct label);
    default:
        return true;
    }
}
