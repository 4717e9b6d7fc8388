#include "host/jvm/signal/call_sites.h"

struct call_sites *call_sites;

static struct site_slot *slot_of(uint64_t pc)
{
    return &call_sites->slots[pc * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SITE_BITS)];
}

/* Code is freed and its address used again, but each compilation has a number of its own. */
static uint64_t identity_of(uint64_t blob)
{
    if (!vm_read(blob - vm.heap.block_size, vm.heap.block_used))
        return 0;
    return vm_read(blob, vm.nmethod.compile_id) << 32 | vm_read(blob, vm.blob.size);
}

/* A site's words hold function ids, which mean nothing to the worker once either has changed. */
static uint32_t mixed_epochs(void)
{
    return channel.epoch + channel.names_epoch * 0x9e3779b1;
}

uint32_t call_site_push(struct walk *walk, uint64_t pc)
{
    const struct site_slot *slot = slot_of(pc);
    uint32_t version = atomic_load_explicit(&slot->version, memory_order_acquire);
    uint32_t count = MIN(slot->count, MAX_SITE_WORDS);
    if (slot->site.pc != pc || version % 2)
        return 0;
    struct site site;
    copy_bytes(&site, &slot->site, offsetof(struct site, words) + count * sizeof *site.words);
    atomic_thread_fence(memory_order_acquire);
    if (slot->version != version || site.epochs != mixed_epochs() ||
        site.identity != identity_of(site.blob))
        return 0;
    for (uint32_t i = 0; i < count; i++)
        walk_push(walk, site.words[i]);
    return site.frame_bytes;
}

void call_site_remember(const struct walk *walk, uint32_t first_depth, const struct blob *blob,
                        uint64_t pc)
{
    struct site_slot *slot = slot_of(pc);
    uint32_t count = walk->depth - first_depth, version = slot->version;
    uint64_t identity = identity_of(blob->address);
    if (count > MAX_SITE_WORDS || walk->depth > MAX_FRAMES || !identity || version % 2 ||
        !atomic_compare_exchange_strong(&slot->version, &version, version + 1))
        return;
    slot->count = count;
    slot->site.pc = pc;
    slot->site.blob = blob->address;
    slot->site.identity = identity;
    slot->site.epochs = mixed_epochs();
    slot->site.frame_bytes = blob->frame_bytes;
    copy_bytes(slot->site.words, walk->frames + first_depth, count * sizeof *walk->frames);
    atomic_store_explicit(&slot->version, version + 2, memory_order_release);
}
