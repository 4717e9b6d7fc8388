/* Turns the records of one image into samples. They have passed record_is_valid, but their values
 * are whatever the host wrote. */
#ifndef WICK_AGGREGATE_IMAGE_IMAGE_H
#define WICK_AGGREGATE_IMAGE_IMAGE_H

#include "aggregate/feed.h"
#include "aggregate/image/frame_map.h"
#include "aggregate/image/hooked_events.h"

struct image *image_new(struct recording *recording, const struct image_source *source,
                        struct ring ring);

/* Modules are added to this. */
struct frame_map *image_frame_map(struct image *image);

/* Takes any record but a module's, or a sample with a copied stack. Those that are not about the
 * profile's content are ignored. */
void image_add_record(struct image *image, const struct record *record);

void image_end_threads(struct image *image, account_id account, int64_t time_ns);

/* Before a period ends: samples that have waited long for their names go into it without. */
void image_give_up_names(struct image *image);

/* Moves waiting samples into the profile, before it is written. */
void image_settle(struct image *image);

/* See hooked_events_visit_open. */
void image_visit_open(struct image *image, int64_t now_ns, value_visitor *visit, void *data);

/* These end a period, in this order, once the image has been settled. The first gives generated
 * code its final names; the last moves the image over to a fresh profile. */
void image_name_generated_code(struct image *image);
void image_end_period(struct image *image, int64_t end_ns);
void image_carry(struct image *image, struct compaction *compaction);

void image_free(struct image *image);

#endif
