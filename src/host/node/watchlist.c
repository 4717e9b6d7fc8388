#include "host/node/watchlist.h"

#include "host/hooks/heap.h"
#include "host/node/signal/heap.h"

#include <stdlib.h>
#include <sys/queue.h>

enum { SITE_BITS = 10, SITE_MEMORY = 32 };
enum { MAP_INSTANCE_WORDS = 8 };

struct watched {
    LIST_ENTRY(watched) link;
    struct watchlist *owner;
    uint64_t *handle;
    uint64_t size, weight;
    uint32_t born_at; /* the count of collections */
    uint16_t site;
    bool is_large;
};

/* What became of a site's recent objects in their first collection. */
struct site {
    uint8_t survived, died;
};

struct watchlist {
    struct isolate *isolate;
    LIST_HEAD(, watched) newest_first;
    uint32_t collections;
    int free_space_type, filler_type; /* 0 until they are known */
    struct site sites[1 << SITE_BITS];
};

struct watchlist *watchlist_new(struct isolate *isolate)
{
    struct watchlist *list = calloc(1, sizeof *list);
    if (list)
        list->isolate = isolate;
    return list;
}

static bool is_untried(const struct watched *watched)
{
    return watched && watched->born_at == watched->owner->collections;
}

static void count_fate(const struct watched *watched, bool has_survived)
{
    struct site *site = &watched->owner->sites[watched->site];
    if (site->survived + site->died == SITE_MEMORY)
        *site = (struct site){site->survived / 2, site->died / 2};
    site->survived += has_survived;
    site->died += !has_survived;
}

static void drop(struct watched *watched)
{
    live_blocks_forget(watched_key(watched));
    v8_api.dispose_handle(watched->handle);
    LIST_REMOVE(watched, link);
    free(watched);
}

static void on_death(const struct weak_callback_info *info)
{
    if (is_untried(info->parameter))
        count_fate(info->parameter, false);
    drop(info->parameter);
}

static int type_of_map(uint64_t map, int words)
{
    uint8_t bytes[MAP_TYPE + 2];
    bool fits = is_object(map) && runtime_peek(bytes, map - 1, sizeof bytes) == sizeof bytes &&
                bytes[MAP_INSTANCE_WORDS] == words;
    return fits ? bytes[MAP_TYPE] | bytes[MAP_TYPE + 1] << 8 : 0;
}

/* V8 exports neither type. An object that is not yet filled in is free space, and among the
 * isolate's roots the map of that is followed by those of fillers of one word and of two. */
static void learn_filler_types(struct watchlist *list, uint64_t free_space_map)
{
    enum { ISOLATE_WORDS = 1024 };
    const uint64_t *roots = (const uint64_t *)list->isolate;
    for (int i = 0; i < ISOLATE_WORDS && !list->filler_type; i++)
        if (roots[i] == free_space_map &&
            type_of_map(roots[i + 1], 1) == type_of_map(roots[i + 2], 2))
            list->filler_type = type_of_map(roots[i + 1], 1);
    list->free_space_type = type_of_map(free_space_map, 0);
}

struct watched *watchlist_follow(struct watchlist *list, uint64_t address, uint64_t size,
                                 uint64_t weight)
{
    enum { LARGEST_FILLER = 16, WITH_PARAMETER = 0 };
    uint64_t object = address + 1;
    if (!list->free_space_type && size > LARGEST_FILLER)
        learn_filler_types(list, raw_field(object, 0));
    struct watched *watched = list->filler_type ? malloc(sizeof *watched) : NULL;
    if (!watched)
        return NULL;
    *watched = (struct watched){.owner = list,
                                .handle = v8_api.new_handle
                                              ? v8_api.new_handle(list->isolate, object)
                                              : v8_api.new_handle_from_slot(list->isolate, &object),
                                .size = size,
                                .weight = weight,
                                .born_at = list->collections,
                                .is_large = size > LARGEST_REGULAR_OBJECT};
    v8_api.make_weak(watched->handle, watched, on_death, WITH_PARAMETER);
    LIST_INSERT_HEAD(&list->newest_first, watched, link);
    return watched;
}

/* The address of the struct itself may be a sampled block of malloc's. */
const void *watched_key(const struct watched *watched)
{
    return &watched->handle;
}

void watched_set_site(struct watched *watched, uint64_t site)
{
    watched->site = site * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SITE_BITS);
}

/* Returns 0 for any other kind of object. */
static uint64_t elements_bytes(uint64_t object)
{
    int type = type_of(object);
    bool is_elements = type == v8.type.elements || type == v8.type.double_elements;
    return is_elements ? ARRAY_DATA + sizeof(uint64_t) * (uint32_t)length_of(object) : 0;
}

/* V8 cuts an array's elements in place when its length is lowered. An array may also be allocated
 * in one piece with its first elements, and outlive them. */
static uint64_t bytes_left(const struct watched *watched)
{
    enum { ELEMENTS = 16 };
    if (type_of(*watched->handle) != v8.type.array)
        return elements_bytes(*watched->handle) ?: watched->size;
    uint8_t words = int_field(raw_field(*watched->handle, 0), MAP_INSTANCE_WORDS);
    uint64_t own_bytes = words * sizeof(uint64_t);
    uint64_t bytes = own_bytes + elements_bytes(field(*watched->handle, ELEMENTS));
    return bytes > watched->size ? own_bytes : bytes;
}

static void follow_size(struct watched *watched)
{
    uint64_t size = bytes_left(watched);
    if (size >= watched->size)
        return;
    watched->weight = howmany((__uint128_t)watched->weight * size, watched->size);
    watched->size = size;
    live_blocks_reweigh(watched_key(watched), watched->weight);
}

/* Array.prototype.shift moves an array's start, and leaves a filler there. A collection would not
 * update a handle to that, so it is dropped first. Only a full one moves old objects. */
void watchlist_before_collection(struct watchlist *list, int type)
{
    enum { SCAVENGE = 1, MAX_YOUNG_AGE = 3 };
    for (struct watched *watched = LIST_FIRST(&list->newest_first), *next; watched;
         watched = next) {
        if (type == SCAVENGE && list->collections - watched->born_at > MAX_YOUNG_AGE)
            break;
        next = LIST_NEXT(watched, link);
        int found = type_of(*watched->handle);
        if (found == list->filler_type || found == list->free_space_type)
            drop(watched);
        else
            follow_size(watched);
    }
}

static void send_survival(void)
{
    if (channel_enter()) {
        channel_send(&(struct record){.type = RECORD_SURVIVAL}, sizeof(struct record), NULL);
        channel_leave();
    }
}

void watchlist_after_collection(struct watchlist *list)
{
    struct watched *watched = LIST_FIRST(&list->newest_first);
    if (is_untried(watched))
        send_survival();
    for (; is_untried(watched); watched = LIST_NEXT(watched, link))
        count_fate(watched, true);
    list->collections++;
}

/* A last collection would cost the program time, and free all that only its finished main script
 * held. So an object stays with the chance that its site's earlier ones had. */
void watchlist_settle(struct watchlist *list)
{
    for (struct watched *left = LIST_FIRST(&list->newest_first); left; left = LIST_NEXT(left, link))
        follow_size(left);
    for (struct watched *watched = LIST_FIRST(&list->newest_first), *next; is_untried(watched);
         watched = next) {
        next = LIST_NEXT(watched, link);
        struct site site = list->sites[watched->site];
        uint32_t tried = site.survived + site.died;
        if (tried ? byte_sampler_random(&heap_sampler, tried) >= site.survived : !watched->is_large)
            drop(watched);
    }
    send_survival();
}

void watchlist_free(struct watchlist *list)
{
    for (struct watched *watched = LIST_FIRST(&list->newest_first), *next; watched;
         watched = next) {
        next = LIST_NEXT(watched, link);
        drop(watched);
    }
    free(list);
}
