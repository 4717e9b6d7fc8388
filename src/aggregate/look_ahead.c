#include "aggregate/look_ahead.h"

#include "aggregate/image/shipped_stack.h"

struct shipment {
    struct message *message;
    struct unwinding *unwinding;
};

typedef VECTOR(struct shipment) shipment_list;

static void add_image(struct aggregation *aggregation, struct image_handle *handle)
{
    handle->image = image_new(&aggregation->recording, &handle->source, handle->ring);
    handle->index = aggregation->images.count;
    vector_push(&aggregation->images, handle);
}

static void finish_unwinding(struct recording *recording, shipment_list *shipments)
{
    bool must_flush = false;
    symbolizer_flush(recording->symbolizer);
    vector_each (shipment, shipments)
        must_flush |= shipped_stack_request_again(image_frame_map(shipment->message->image->image),
                                                  shipment->unwinding);
    if (must_flush)
        symbolizer_flush(recording->symbolizer);
    vector_each (shipment, shipments) {
        struct message *message = shipment->message;
        struct frame_map *map = image_frame_map(message->image->image);
        struct sample_record *sample = shipped_stack_finish(
            map, (const void *)message->body, shipment->unwinding, &recording->counts);
        message->unwound = &sample->header;
        message->image->awaits_unwinding = false;
        frame_map_request(map, sample);
    }
    shipments->count = 0;
}

/* Tells the host whether to stop shipping the stacks that start in a module. */
static void hint(const struct image_handle *handle, uint32_t module, bool is_needless)
{
    uint32_t index = module % MODULE_HINT_BITS;
    _Atomic uint64_t *word = &handle->ring.control->lacks_debug_frame[index / 64];
    uint64_t bit = UINT64_C(1) << index % 64;
    if (((*word & bit) != 0) != is_needless)
        *word ^= bit;
}

static void look_at_sample(struct message *message, shipment_list *shipments)
{
    struct image_handle *handle = message->image;
    const struct sample_record *sample = (const void *)message->body;
    struct frame_map *map = image_frame_map(handle->image);
    if (handle->ring.control && map->jit && jit_symbols_has_answered(map->jit))
        hint(handle, GENERATED_CODE_HINT, !jit_symbols_has_frame_rules(map->jit));
    if (!(sample->header.flags & SAMPLE_COPY)) {
        frame_map_request(map, sample);
        return;
    }
    uint32_t id;
    if (handle->ring.control && shipped_stack_is_needless(map, sample, &id))
        hint(handle, id, true);
    vector_push(shipments, (struct shipment){message, shipped_stack_request(map, sample)});
    handle->awaits_unwinding = true;
}

static void look_at_record(struct message *message, shipment_list *shipments)
{
    const struct record *record = (const void *)message->body;
    if (record->type == RECORD_SAMPLE)
        look_at_sample(message, shipments);
    else if (record->type == RECORD_SCRIPT || record->type == RECORD_SCRIPT_TEXT ||
             record->type == RECORD_SCRIPT_FUNCTION)
        script_names_add_record(&image_frame_map(message->image->image)->scripts, record);
}

void look_ahead(struct aggregation *aggregation, const message_list *messages)
{
    struct recording *recording = &aggregation->recording;
    shipment_list shipments = {0};
    vector_each (entry, messages) {
        struct message *message = *entry;
        struct image_handle *handle = message->image;
        const void *body = message->body;
        bool changes_modules = message->type == MESSAGE_MODULE || message->type == MESSAGE_RIGHTS;
        if (changes_modules && handle->awaits_unwinding)
            finish_unwinding(recording, &shipments);

        if (message->type == MESSAGE_ADD_IMAGE)
            add_image(aggregation, handle);
        else if (message->type == MESSAGE_RIGHTS)
            frame_map_set_rights(image_frame_map(handle->image), body);
        else if (message->type == MESSAGE_MODULE)
            frame_map_add_module(image_frame_map(handle->image), body, message->file);
        else if (message->type == MESSAGE_RECORD)
            look_at_record(message, &shipments);
    }
    if (shipments.count)
        finish_unwinding(recording, &shipments);
    vector_free(&shipments);
    symbolizer_flush(recording->symbolizer);
}
