#include "collect/sources/goroutines/go_labels.h"

#include "common/macros.h"

struct reading {
    const struct go_runtime *runtime;
    struct label *labels;
    size_t count;
};

static void add_label(struct reading *reading, struct go_string key, struct go_string value)
{
    struct label *label = &reading->labels[reading->count];
    if (reading->count < MAX_GO_LABELS &&
        go_read_string(reading->runtime, key, label->key, sizeof label->key) &&
        go_read_string(reading->runtime, value, label->value, sizeof label->value))
        reading->count++;
}

static void read_list(struct reading *reading, uint64_t address)
{
    struct go_slice list;
    struct go_string pairs[MAX_GO_LABELS][2];
    if (!go_read(reading->runtime, address, &list, sizeof list))
        return;
    size_t count = MIN(list.length, MAX_GO_LABELS);
    if (go_read(reading->runtime, list.address, pairs, count * sizeof *pairs))
        for (size_t i = 0; i < count; i++)
            add_label(reading, pairs[i][0], pairs[i][1]);
}

static void read_buckets(struct reading *reading, uint64_t address, size_t count)
{
    enum { CELLS = 8, LEAST_HASH_IN_USE = 5, MAX_OVERFLOWS = 4 };
    struct {
        uint8_t hashes[CELLS];
        struct go_string keys[CELLS], values[CELLS];
        uint64_t overflow;
    } bucket;
    for (size_t i = 0; address && i < count; i++) {
        uint64_t next = address + i * sizeof bucket;
        for (int links = 0; next && links <= MAX_OVERFLOWS &&
                            go_read(reading->runtime, next, &bucket, sizeof bucket);
             links++, next = bucket.overflow)
            for (int cell = 0; cell < CELLS; cell++)
                if (bucket.hashes[cell] >= LEAST_HASH_IN_USE)
                    add_label(reading, bucket.keys[cell], bucket.values[cell]);
    }
}

/* A map that has doubled may have left some of its entries in its old buckets. */
static void read_map(struct reading *reading, uint64_t address)
{
    enum { MAX_BUCKET_BITS = 4 };
    struct {
        uint64_t count;
        uint8_t flags, bucket_bits;
        uint64_t buckets, old_buckets;
    } map;
    if (!go_read(reading->runtime, address, &address, sizeof address) ||
        !go_read(reading->runtime, address, &map, sizeof map) || map.bucket_bits > MAX_BUCKET_BITS)
        return;
    size_t count = (size_t)1 << map.bucket_bits;
    read_buckets(reading, map.buckets, count);
    read_buckets(reading, map.old_buckets, count / 2);
}

static int by_key(const void *left, const void *right)
{
    return strcmp(((const struct label *)left)->key, ((const struct label *)right)->key);
}

size_t go_labels_read(const struct go_runtime *runtime, uint64_t address,
                      struct label labels[MAX_GO_LABELS])
{
    struct reading reading = {runtime, labels, 0};
    if (address)
        (runtime->layout.labels_are_map ? read_map : read_list)(&reading, address);
    qsort(labels, reading.count, sizeof *labels, by_key);
    return reading.count;
}
