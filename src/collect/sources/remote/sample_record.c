#include "collect/sources/remote/sample_record.h"

#include "common/macros.h"

static void add_kernel_frames(struct sample_record *out, const struct perf_sample *sample,
                              const struct kernel_symbols *kernel)
{
    for (size_t i = 0; i < sample->kernel_frame_count && out->frame_count < MAX_FRAMES / 2; i++) {
        uint64_t address = sample->kernel_frames[i], is_caller = out->frame_count > 0;
        if (address < PERF_CONTEXT_MAX)
            out->frames[out->frame_count++] =
                word_of_function(kernel_symbols_find(kernel, address - is_caller), 0, 0);
    }
}

/* Perf copies nothing below the stack pointer, but in an epilogue the unwind rules still point
 * there for what has been popped. Of that, only the frame pointer matters, and it is back in its
 * register. */
static void fill_red_zone(struct stack_copy *copy)
{
    size_t word = copy->is_32_bit ? sizeof(uint32_t) : sizeof(uint64_t);
    for (size_t at = 0; at != RED_ZONE_BYTES; at += word)
        memcpy(copy->bytes + at, &copy->registers.value[REGISTER_FP], word);
}

size_t goroutine_stack_size(const struct perf_sample *sample, bool has_no_c)
{
    /* A smaller copy has met the end of a thread's own stack. There C code may run, which keeps
     * anything in the frame pointer's register. */
    enum { LEAST_BYTES = 32 << 10, LEAST_LINKS = 2, SPARE_BYTES = 2 << 10 };
    uint64_t sp = sample->registers.value[REGISTER_SP], fp = sample->registers.value[REGISTER_FP];
    size_t size = sample->stack_size, end = 0, links = 0;
    if (size < LEAST_BYTES || sample->is_32_bit)
        return size;
    for (; fp; links++) {
        bool leaves = fp - sp > size - sizeof fp;
        if (leaves && has_no_c) /* for another stack, or a frame whose end was not copied */
            break;
        if (leaves || fp - sp < end)
            return size;
        end = fp - sp + sizeof fp;
        memcpy(&fp, sample->stack + (fp - sp), sizeof fp);
    }
    return links < LEAST_LINKS ? size : MIN(roundup(end, sizeof fp) + SPARE_BYTES, size);
}

void sample_record_make(struct sample_record *out, const struct perf_record *record,
                        const struct kernel_symbols *kernel, int64_t weight)
{
    const struct perf_sample *sample = &record->sample;
    *out = (struct sample_record){
        .header = {.type = RECORD_SAMPLE, .id = record->tid},
        .time_ns = record->time_ns,
        .weight_ns = weight,
    };
    add_kernel_frames(out, sample, kernel);
    out->frames[out->frame_count++] = WORD_TRUNCATED; /* until the copy says more */
    out->header.size = sizeof *out + out->frame_count * sizeof *out->frames;
    if (!sample->registers.known)
        return;

    struct stack_copy *copy = (void *)(out->frames + out->frame_count);
    *copy = (struct stack_copy){
        .registers = sample->registers,
        .address = sample->registers.value[REGISTER_SP] - RED_ZONE_BYTES,
        .size = RED_ZONE_BYTES + sample->stack_size,
        .first_frame = out->frame_count - 1,
        .is_32_bit = sample->is_32_bit,
        .chain_count = MIN(sample->chain_count, MAX_CHAIN_LINKS),
    };
    fill_red_zone(copy);
    memcpy(copy->bytes + RED_ZONE_BYTES, sample->stack, sample->stack_size);
    if (copy->chain_count)
        memcpy(copy->bytes + stack_copy_chain_offset(copy), sample->chain,
               copy->chain_count * sizeof *sample->chain);
    out->header.flags |= SAMPLE_COPY;
    out->header.size += stack_copy_bytes(copy);
}
