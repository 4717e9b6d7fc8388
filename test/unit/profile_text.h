/* Compares profiles by meaning, whatever their ids, and takes them through a format. */
#ifndef WICK_TEST_PROFILE_TEXT_H
#define WICK_TEST_PROFILE_TEXT_H

#include "suite.h"

#include "export/export.h"
#include "import/import.h"
#include "profile/metrics.h"

#include <inttypes.h>

#define TEXT(id) profile_string(profile, id)

static inline void describe_stack(FILE *out, const struct profile *profile, stack_id stack)
{
    for (; stack; stack = profile_stack(profile, stack)->caller) {
        const struct frame *frame = profile_frame(profile, profile_stack(profile, stack)->frame);
        const struct function *function = profile_function(profile, frame->function);
        const struct module *module = profile_module(profile, function->module);
        fprintf(out, " {%s|%s|%s:%u:%u|%s|%s|%" PRIx64 "|%u|%u}", TEXT(function->name),
                TEXT(function->full_name), TEXT(function->file), function->start_line, frame->line,
                TEXT(module->path), TEXT(module->build_id), function->elf_address, function->kind,
                frame->flags);
    }
}

static inline void describe_origin(FILE *out, const struct profile *profile, origin_id id)
{
    const struct origin *origin = profile_origin(profile, id);
    fprintf(out, " %s|%s|%u|%u", TEXT(origin->program), TEXT(origin->thread_name), origin->pid,
            origin->tid);
    for (labels_id labels = origin->labels; labels; labels = profile_labels(profile, labels)->rest)
        fprintf(out, "|%s=%s", TEXT(profile_labels(profile, labels)->key),
                TEXT(profile_labels(profile, labels)->value));
}

static inline void describe_metric(FILE *out, const struct profile *profile,
                                   const struct metric *metric)
{
    fputs(metric->is_level ? "level " : "", out);
    fprintf(out, "%s|%s|%s|%d|%" PRId64 "|%" PRId64 "|%" PRId64 "|%" PRId64 "\n",
            TEXT(profile->command), TEXT(metric->name), TEXT(profile->engine), metric->unit,
            metric->interval, profile->start_unix_ns, profile->duration_ns, profile->time_step_ns);
    for (size_t i = 0; i < profile->notes.count; i++)
        fprintf(out, "note %s\n", TEXT(profile->notes.items[i]));
    for (uint32_t i = 0; i < metric->samples.count; i++) {
        const struct sample *sample = metric_sample(metric, i);
        fprintf(out, "%" PRId64 " %" PRId64 " at %" PRId64, sample->value, sample->count,
                sample->time_ns);
        describe_origin(out, profile, sample->origin);
        describe_stack(out, profile, sample->stack);
        fputc('\n', out);
    }
}

static inline char *describe_profile(const struct profile *profile)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    metrics_each (metric, profile)
        describe_metric(out, profile, metric);
    fclose(out);
    return text;
}

#undef TEXT

static inline void assert_same_profile(const struct profile *found, const struct profile *wanted)
{
    char *left = describe_profile(found), *right = describe_profile(wanted);
    size_t same = 0;
    while (left[same] && left[same] == right[same])
        same++;
    size_t from = same > 100 ? same - 100 : 0;
    ck_assert_msg(left[same] == right[same], "found\n%.200s\nwanted\n%.200s", left + from,
                  right + from);
    free(left);
    free(right);
}

static inline char *written_as(const char *format, const struct profile *profile, size_t *size)
{
    char *bytes;
    struct error error;
    FILE *out = open_memstream(&bytes, size);
    ck_assert_int_eq(
        export_writer_named(format, &error)(out, profile, &(struct export_options){0}, &error), 0);
    fclose(out);
    return bytes;
}

static inline struct profile *read_from(const char *bytes, size_t size, struct error *error)
{
    FILE *file = fmemopen((void *)bytes, size, "r");
    struct profile *profile =
        import_stream(file, "profile", &(struct import_options){.may_be_empty = true}, error);
    fclose(file);
    return profile;
}

static inline struct profile *through_format(const char *format, const struct profile *profile)
{
    size_t size;
    struct error error;
    char *bytes = written_as(format, profile, &size);
    struct profile *copy = read_from(bytes, size, &error);
    ck_assert_msg(copy, "%s", error.message);
    free(bytes);
    return copy;
}

#endif
