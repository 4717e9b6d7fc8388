#include "aggregate/aggregator.h"

#include "aggregate/dispatch.h"
#include "aggregate/mailbox.h"
#include "util/clock.h"

#include <stdarg.h>

#define BATCH_NS (100 * NS_PER_MS)

enum { BATCH_BYTES = 256 << 10, MAX_BACKLOG_BYTES = 256 << 20 };

struct aggregator {
    struct mailbox mailbox;
    pthread_t thread;
    bool has_thread, has_had_sample;
    int64_t flushed_ns;
    struct aggregation aggregation; /* the thread's, once it runs */
};

static void *run(void *data)
{
    struct aggregator *aggregator = data;
    message_batch batch = {0};
    do
        mailbox_receive(&aggregator->mailbox, &batch);
    while (dispatch(&aggregator->aggregation, &batch));
    vector_free(&batch);
    return NULL;
}

struct aggregator *aggregator_start(const struct aggregator_settings *settings)
{
    struct aggregator *aggregator = xcalloc(1, sizeof *aggregator);
    aggregator->mailbox = MAILBOX_INIT;
    aggregator->flushed_ns = clock_ns(CLOCK_MONOTONIC);
    aggregation_init(&aggregator->aggregation, settings);
    return aggregator;
}

static struct message *post(struct aggregator *aggregator, enum message_type type,
                            struct image_handle *image, const void *body, size_t size)
{
    struct message *message = mailbox_compose(&aggregator->mailbox, sizeof *message + size);
    *message = (struct message){.type = type, .image = image};
    if (size)
        memcpy(message->body, body, size);
    return message;
}

void aggregator_flush(struct aggregator *aggregator, bool urgent)
{
    message_batch *draft = &aggregator->mailbox.draft;
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (!urgent && now_ns - aggregator->flushed_ns < BATCH_NS &&
        draft->count * sizeof *draft->items < BATCH_BYTES)
        return;
    aggregator->flushed_ns = now_ns;

    if (!aggregator->has_thread)
        aggregator->has_thread = pthread_create(&aggregator->thread, NULL, run, aggregator) == 0;
    if (aggregator->has_thread) {
        mailbox_send(&aggregator->mailbox);
    } else { /* at a limit on processes, the work is done here */
        dispatch(&aggregator->aggregation, draft);
        draft->count = 0;
    }
}

/* A run that ends before the first batch is due should not take longer to name than to run. */
static void hurry_if_brief(struct aggregator *aggregator)
{
    struct recording *recording = &aggregator->aggregation.recording;
    if (!aggregator->has_thread && !aggregator->aggregation.settings.outputs->options.lines &&
        !aggregator->aggregation.settings.outputs->options.source &&
        clock_ns(CLOCK_MONOTONIC) - recording->start_ns < BATCH_NS)
        symbolizer_hurry(recording->symbolizer);
}

bool aggregator_is_behind(const struct aggregator *aggregator)
{
    return aggregator->mailbox.sent_bytes > MAX_BACKLOG_BYTES;
}

struct image_handle *aggregator_add_image(struct aggregator *aggregator,
                                          const struct image_source *source, struct ring ring)
{
    struct image_handle *image = xmalloc(sizeof *image);
    *image = (struct image_handle){
        .source = *source, .ring = ring, .rights = rights_of_process(&source->user)};
    post(aggregator, MESSAGE_ADD_IMAGE, image, NULL, 0);
    post(aggregator, MESSAGE_RIGHTS, image, &image->rights, sizeof image->rights);
    return image;
}

void aggregator_end_image(struct aggregator *aggregator, struct image_handle *image)
{
    post(aggregator, MESSAGE_END_IMAGE, image, NULL, 0);
}

/* A daemon that started as root may have left it before it named a library or a script. */
static void follow_rights(struct aggregator *aggregator, struct image_handle *image)
{
    if (rights_follow_process(&image->rights, image->source.pid))
        post(aggregator, MESSAGE_RIGHTS, image, &image->rights, sizeof image->rights);
}

void aggregator_add_module(struct aggregator *aggregator, struct image_handle *image,
                           const struct module_record *record, struct module_file *file)
{
    follow_rights(aggregator, image);
    post(aggregator, MESSAGE_MODULE, image, record, record->header.size)->file = file;
}

void aggregator_drop_file(struct aggregator *aggregator, struct module_file *file)
{
    post(aggregator, MESSAGE_DROP_FILE, NULL, NULL, 0)->file = file;
}

void aggregator_add_record(struct aggregator *aggregator, struct image_handle *image,
                           const struct record *record)
{
    if (record->type == RECORD_SCRIPT)
        follow_rights(aggregator, image);
    /* From the first sample the symbolizer starts beside the program, so that a brief run does not
     * wait for it at the end. A run without samples needs none. */
    if (record->type == RECORD_SAMPLE && !aggregator->has_had_sample) {
        aggregator->has_had_sample = true;
        if (!aggregator->has_thread)
            symbolizer_prepare(aggregator->aggregation.recording.symbolizer, &image->rights);
    }
    post(aggregator, MESSAGE_RECORD, image, record, record->size);
}

void aggregator_end_threads(struct aggregator *aggregator, struct image_handle *image,
                            account_id account)
{
    post(aggregator, MESSAGE_END_THREADS, image, &(int64_t){clock_ns(CLOCK_MONOTONIC)},
         sizeof(int64_t))
        ->number = account;
}

void aggregator_report(struct aggregator *aggregator, const struct process_report *report)
{
    post(aggregator, MESSAGE_REPORT, NULL, report, sizeof *report);
}

void aggregator_review(struct aggregator *aggregator, int64_t total_ns, const char *unseen_program)
{
    struct process_report tree = {.time_ns = clock_ns(CLOCK_MONOTONIC), .cpu_ns = total_ns};
    snprintf(tree.program, sizeof tree.program, "%s", unseen_program);
    post(aggregator, MESSAGE_REVIEW, NULL, &tree, sizeof tree);
}

void aggregator_note_perf(struct aggregator *aggregator)
{
    aggregator->aggregation.has_perf_events = true;
}

void aggregator_note_itimer(struct aggregator *aggregator)
{
    aggregator->aggregation.has_itimer = true;
}

void aggregator_add_note(struct aggregator *aggregator, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    post(aggregator, MESSAGE_NOTE, NULL, text, strlen(text) + 1);
    free(text);
}

void aggregator_add_figure(struct aggregator *aggregator, struct figure figure)
{
    post(aggregator, MESSAGE_FIGURE, NULL, &figure, sizeof figure);
}

void aggregator_mark_paced(struct aggregator *aggregator, struct paced_thread_id thread)
{
    post(aggregator, MESSAGE_PACED_THREAD, NULL, &thread, sizeof thread);
}

void aggregator_answer(struct aggregator *aggregator, struct image_handle *image,
                       const struct write_record *record, const char *refusal)
{
    if (!record->path[0])
        hurry_if_brief(aggregator);
    post(aggregator, MESSAGE_ANSWER, image, record, record->header.size)->refusal = refusal;
    aggregator_flush(aggregator, true);
}

void aggregator_checkpoint(struct aggregator *aggregator)
{
    post(aggregator, MESSAGE_CHECKPOINT, NULL, NULL, 0);
}

void aggregator_write(struct aggregator *aggregator)
{
    post(aggregator, MESSAGE_WRITE, NULL, NULL, 0);
    aggregator_flush(aggregator, true);
}

void aggregator_end_period(struct aggregator *aggregator, int64_t end_ns)
{
    post(aggregator, MESSAGE_END_PERIOD, NULL, NULL, 0)->number = end_ns;
    aggregator_flush(aggregator, true);
}

struct profile *aggregator_finish(struct aggregator *aggregator, struct recording_counts *counts)
{
    hurry_if_brief(aggregator);
    post(aggregator, MESSAGE_FINISH, NULL, NULL, 0);
    if (aggregator->has_thread) {
        mailbox_send(&aggregator->mailbox);
        pthread_join(aggregator->thread, NULL);
    } else {
        dispatch(&aggregator->aggregation, &aggregator->mailbox.draft);
    }
    struct profile *profile = aggregator->aggregation.last_profile;
    *counts = aggregator->aggregation.recording.counts;
    table_clear(&aggregator->aggregation.paced_threads);
    mailbox_free(&aggregator->mailbox);
    free(aggregator);
    return profile;
}
