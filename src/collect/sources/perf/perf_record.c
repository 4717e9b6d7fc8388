#include "collect/sources/perf/perf_record.h"

#include "common/macros.h"
#include "perf_registers.h"

#include <string.h>

struct words {
    const uint64_t *next, *end;
    bool ran_out;
};

static const uint64_t *take_words(struct words *words, uint64_t count)
{
    words->ran_out |= count > (uint64_t)(words->end - words->next);
    if (words->ran_out)
        return NULL;
    words->next += count;
    return words->next - count;
}

static uint64_t take_word(struct words *words)
{
    const uint64_t *word = take_words(words, 1);
    return word ? *word : 0;
}

static void take_pair(struct words *words, uint32_t *first, uint32_t *second)
{
    uint32_t halves[2];
    memcpy(halves, &(uint64_t){take_word(words)}, sizeof halves);
    *first = halves[0];
    *second = halves[1];
}

static const char *take_text(struct words *words)
{
    words->ran_out |= !memchr(words->next, '\0', (words->end - words->next) * sizeof(uint64_t));
    return (const char *)words->next;
}

/* The kernel's frames come first. Those of user mode follow a marker, and start with the pc. */
static void parse_call_chain(struct perf_sample *sample, struct words *words)
{
    uint64_t count = take_word(words), kernel_count = 0;
    const uint64_t *frames = take_words(words, count);
    while (frames && kernel_count < count && frames[kernel_count] != PERF_CONTEXT_USER)
        kernel_count++;
    *sample = (struct perf_sample){.kernel_frames = frames, .kernel_frame_count = kernel_count};
    if (frames && count > kernel_count + 2) {
        sample->chain = frames + kernel_count + 2;
        sample->chain_count = count - kernel_count - 2;
    }
}

static void parse_sample(struct perf_sample *sample, struct words *words)
{
    parse_call_chain(sample, words);
    uint64_t abi = take_word(words);
    for (int i = 0; abi != PERF_SAMPLE_REGS_ABI_NONE && i < REGISTER_COUNT; i++) {
        sample->registers.value[perf_register_number(i)] = take_word(words);
        sample->registers.known |= UINT64_C(1) << perf_register_number(i);
    }
    uint64_t room = take_word(words) / sizeof(uint64_t);
    sample->stack = (const uint8_t *)take_words(words, room);
    uint64_t filled = room ? take_word(words) : 0;
    sample->stack_size = MIN(filled, room * sizeof(uint64_t));
    sample->is_32_bit = abi == PERF_SAMPLE_REGS_ABI_32;
}

static void parse_mapping(struct mapping *mapping, struct words *words)
{
    mapping->start = take_word(words);
    mapping->end = mapping->start + take_word(words);
    mapping->offset = take_word(words);
    take_word(words); /* the device */
    mapping->inode = take_word(words);
    take_words(words, 2); /* the inode's generation; protection and flags */
    mapping->path = take_text(words);
    mapping->is_executable = true; /* no others were asked for */
}

bool perf_record_parse(struct perf_record *record, const struct perf_event_header *raw)
{
    if (raw->size < sizeof *raw + 2 * sizeof(uint64_t))
        return false;
    struct words words = {(const uint64_t *)raw + 1,
                          (const uint64_t *)raw + raw->size / sizeof(uint64_t), false};
    /* The ids and the time start a sample, and end any other record. */
    struct words trailer = {words.end - 2, words.end, false};
    struct words *stamp = raw->type == PERF_RECORD_SAMPLE ? &words : &trailer;
    record->type = raw->type;
    take_pair(stamp, &record->pid, &record->tid);
    record->time_ns = (int64_t)take_word(stamp);

    switch (raw->type) {
    case PERF_RECORD_SAMPLE:
        parse_sample(&record->sample, &words);
        break;
    case PERF_RECORD_MMAP2:
        take_pair(&words, &record->pid, &record->tid);
        parse_mapping(&record->mapping, &words);
        break;
    case PERF_RECORD_COMM:
        take_pair(&words, &record->pid, &record->tid);
        record->comm.name = take_text(&words);
        record->comm.is_exec = raw->misc & PERF_RECORD_MISC_COMM_EXEC;
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        take_pair(&words, &record->pid, &record->parent.pid);
        take_pair(&words, &record->tid, &record->parent.tid);
        break;
    case PERF_RECORD_LOST:
        take_word(&words); /* the event's id */
        record->lost = take_word(&words);
        break;
    case PERF_RECORD_THROTTLE:
        break;
    default:
        return false;
    }
    return !words.ran_out;
}
