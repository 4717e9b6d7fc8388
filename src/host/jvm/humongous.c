#include "host/jvm/humongous.h"

#include "host/hooks/heap.h"
#include "host/jvm/vm_tables.h"
#include "host/signal/runtime.h"

#include <pthread.h>

enum { MAX_TRIES = 4 };

/* No allocator returns an address from here on, so these blocks are not taken for another's. */
#define FIRST_BLOCK (UINT64_C(1) << 62)

struct region {
    const void *block; /* of the sampled object that starts here, or NULL */
    uint64_t shape;    /* as the latest pause began */
    bool is_vacated;
};

static struct {
    pthread_mutex_t lock; /* a pause takes it, so no call into the VM may be made under it */
    struct region *_Atomic regions;
    const uintptr_t *vm_regions;
    size_t count, first, followed;
    unsigned shift;
    struct vm_field tag;
    uint64_t starts_humongous, blocks_made;
    bool is_paused;
} g1 = {.lock = PTHREAD_MUTEX_INITIALIZER};

bool humongous_open(const void *inside_vm)
{
    struct vm_tables tables;
    if (g1.regions)
        return true;
    if (!vm_tables_open(&tables, inside_vm))
        return false;
#define FIELD(names) vm_tables_field(&tables, names)
    uintptr_t heap = vm_static(FIELD("Universe::_collectedHeap"));
    struct vm_field manager = FIELD("G1CollectedHeap::_hrm"),
                    table = FIELD("HeapRegionManager::_regions G1HeapRegionManager::_regions"),
                    base = FIELD("G1HeapRegionTable::_base"),
                    length = FIELD("G1HeapRegionTable::_length"),
                    bias = FIELD("G1HeapRegionTable::_bias"),
                    shift = FIELD("G1HeapRegionTable::_shift_by"),
                    type = FIELD("HeapRegion::_type G1HeapRegion::_type");
    g1.tag = FIELD("HeapRegionType::_tag G1HeapRegionType::_tag");
#undef FIELD
    g1.starts_humongous = vm_tables_constant(&tables, "HeapRegionType::StartsHumongousTag") |
                          vm_tables_constant(&tables, "G1HeapRegionType::StartsHumongousTag");
    if (!vm_tables_is_set(&tables, "UseG1GC") || !heap || !manager.size || !table.size ||
        !base.size || !length.size || !bias.size || !shift.size || !type.size || !g1.tag.size ||
        !g1.starts_humongous)
        return false;
    uintptr_t at =
        table.offset + (manager.is_pointer ? vm_read(heap, manager) : heap + manager.offset);
    g1.tag = (struct vm_field){.offset = type.offset + g1.tag.offset, .size = sizeof(int)};
    g1.vm_regions = (const uintptr_t *)vm_read(at, base);
    g1.count = vm_read(at, length);
    g1.first = vm_read(at, bias);
    g1.shift = vm_read(at, shift);
    g1.regions = runtime_map_table(g1.count * sizeof(struct region));
    return g1.regions;
}

static uintptr_t start_of(size_t index)
{
    return (g1.first + index) << g1.shift;
}

/* From the header's second word, which has an array's class or length. It is 0 where no humongous
 * object starts. */
static uint64_t shape_at(size_t index)
{
    uintptr_t region = g1.vm_regions[index];
    if (!region || vm_read(region, g1.tag) != g1.starts_humongous)
        return 0;
    return vm_word(start_of(index) + sizeof(uintptr_t)) | UINT64_C(1) << 63;
}

static void drop(struct region *region)
{
    if (!region->block)
        return;
    live_blocks_forget(region->block);
    region->block = NULL;
    g1.followed--;
}

void humongous_begin_pause(jni_interface tool)
{
    pthread_mutex_lock(&g1.lock);
    g1.is_paused = true;
    for (size_t i = 0; g1.followed && i < g1.count; i++)
        g1.regions[i].shape = shape_at(i);
    pthread_mutex_unlock(&g1.lock);
}

/* From JDK 21, the last collection before an OutOfMemoryError slides these objects down. */
static void find_origin(size_t index, uint64_t shape)
{
    for (struct region *from = g1.regions + index + 1; from < g1.regions + g1.count; from++)
        if (from->is_vacated && from->shape == shape) {
            g1.regions[index].block = from->block;
            *from = (struct region){.is_vacated = true};
            return;
        }
}

void humongous_end_pause(jni_interface tool)
{
    pthread_mutex_lock(&g1.lock);
    size_t count = g1.followed ? g1.count : 0;
    for (size_t i = 0; i < count; i++)
        g1.regions[i].is_vacated = shape_at(i) != g1.regions[i].shape;
    for (size_t i = 0; i < count; i++) {
        if (!g1.regions[i].is_vacated)
            continue;
        drop(&g1.regions[i]);
        if (shape_at(i))
            find_origin(i, shape_at(i));
    }
    g1.is_paused = false;
    pthread_mutex_unlock(&g1.lock);
}

/* A local reference points at its object's address. */
static const void *add(jni_object object)
{
    uintptr_t address = vm_word((uintptr_t)object);
    size_t index = (address >> g1.shift) - g1.first;
    if (index >= g1.count || address != start_of(index) || !shape_at(index))
        return NULL;
    drop(&g1.regions[index]);
    g1.followed++;
    return g1.regions[index].block = (const void *)(FIRST_BLOCK + 256 * g1.blocks_made++);
}

const void *humongous_follow(jni_interface env, jni_object object, uint64_t size)
{
    if (!g1.regions || size < (UINT64_C(1) << g1.shift) / 2)
        return NULL;
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        pthread_mutex_lock(&g1.lock);
        bool is_paused = g1.is_paused;
        const void *block = is_paused ? NULL : add(object);
        pthread_mutex_unlock(&g1.lock);
        if (!is_paused)
            return block;
        /* Any call into the VM waits for the pause to end. */
        JNI_CALL(env, JNI_IS_SAME_OBJECT, uint8_t, jni_object, jni_object)(env, object, NULL);
    }
    return NULL;
}

void humongous_drop_all(void)
{
    pthread_mutex_lock(&g1.lock);
    for (size_t i = 0; g1.followed && i < g1.count; i++)
        drop(&g1.regions[i]);
    pthread_mutex_unlock(&g1.lock);
}
