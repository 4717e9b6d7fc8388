#include "host/jvm/signal/code_cache.h"

#include "common/macros.h"
#include "host/signal/runtime.h"

#include <stdatomic.h>

enum { FREE_SEGMENT = 0xff, MAX_STUBS = 4096 };

struct vm_layout vm;

static void add_heap(struct code_cache *cache, uint64_t heap)
{
    uint64_t memory = heap + vm.heap.memory.offset, low = vm_read(memory, vm.heap.low);
    cache->heaps[cache->heap_count++] = (struct code_heap){
        .range = {low, vm_read(memory, vm.heap.high) - low},
        .segment_map = (const uint8_t *)vm_read(heap + vm.heap.segment_map.offset, vm.heap.low),
        .segment_shift = vm_read(heap, vm.heap.segment_shift),
    };
}

void code_cache_open(struct code_cache *cache)
{
    uint64_t only = vm_static(vm.heap.only), all = vm_static(vm.heap.all);
    uint64_t count = all ? vm_read(all, vm.heap.count) : 0;
    cache->heap_count = 0;
    if (only)
        add_heap(cache, only);
    for (uint64_t i = 0; i < count && cache->heap_count < MAX_CODE_HEAPS; i++)
        add_heap(cache, vm_word(vm_read(all, vm.heap.items) + i * sizeof(uint64_t)));

    uint64_t queue = vm_static(vm.interpreter.queue);
    cache->interpreter.start = queue ? vm_read(queue, vm.interpreter.buffer) : 0;
    cache->interpreter.size = queue ? vm_read(queue, vm.interpreter.used) : 0;
    cache->call_stub_return = vm_static(vm.stubs.call_return_address);
    cache->return_barrier = vm_static(vm.continuation.return_barrier);
}

const struct code_heap *code_cache_heap(const struct code_cache *cache, uint64_t address)
{
    for (uint32_t i = 0; i < cache->heap_count; i++)
        if (range_holds(cache->heaps[i].range, address))
            return &cache->heaps[i];
    return NULL;
}

static enum blob_kind kind_named(const char *name)
{
    if (vm_word((uintptr_t)name) == *(const unaligned_word *)"nmethod")
        return BLOB_METHOD;
    return text_starts_with(name, "native nmethod") ? BLOB_NATIVE_WRAPPER : BLOB_STUB;
}

bool code_cache_find(const struct code_cache *cache, uint64_t address, struct blob *blob)
{
    const struct code_heap *heap = code_cache_heap(cache, address);
    if (!heap)
        return false;
    /* Each byte of the map says how many segments to go back towards the start of the block. */
    uint64_t segment = (address - heap->range.start) >> heap->segment_shift;
    for (uint8_t hop; (hop = heap->segment_map[segment]) != 0; segment -= hop)
        if (hop == FREE_SEGMENT || hop > segment)
            return false;
    uint64_t block = heap->range.start + (segment << heap->segment_shift);
    if (!vm_read(block, vm.heap.block_used))
        return false;

    blob->address = block + vm.heap.block_size;
    blob->code = vm_section(blob->address, &vm.blob.code);
    if (address < blob->code || address - blob->address > vm_read(blob->address, vm.blob.size))
        return false;
    blob->kind = kind_named((const char *)vm_read(blob->address, vm.blob.name));
    int64_t frame_words = (int64_t)vm_read(blob->address, vm.blob.frame_size);
    blob->frame_bytes = MAX(frame_words, 0) * sizeof(uint64_t);
    return true;
}

/* HotSpot's StubCodeDesc. Older versions have a serial number before the bounds. */
struct stub_description {
    const struct stub_description *next;
    const char *group, *name;
    uint64_t words[3];
};

const char *stub_name(const struct blob *blob, uint64_t address)
{
    const char *name = (const char *)vm_read(blob->address, vm.blob.name);
    if (!text_starts_with(name, "StubRoutines"))
        return name;
    const struct stub_description *stub = (const void *)vm_static(vm.stubs.descriptions);
    for (int i = 0; stub && i < MAX_STUBS; i++, stub = stub->next) {
        const uint64_t *bounds = stub->words + (vm.version == 8);
        if (address >= bounds[0] && address < bounds[1])
            return stub->name;
    }
    return name;
}

static struct code_range codelet_at(uint64_t address)
{
    return (struct code_range){address, vm_read(address, vm.interpreter.codelet_size)};
}

static bool enters_methods(uint64_t codelet)
{
    const char *description = (const char *)vm_read(codelet, vm.interpreter.codelet_description);
    return description && (text_starts_with(description, "method entry point") ||
                           text_starts_with(description, "native method entry point"));
}

struct code_range interpreter_entry_at(const struct code_cache *cache, uint64_t address)
{
    /* The entries lie together, and never change once the interpreter runs. */
    static _Atomic uint64_t first, end;
    struct code_range codelet = {cache->interpreter.start, 0};
    if (!end) {
        uint64_t found_first = 0, found_end = 0;
        while (range_holds(cache->interpreter, codelet.start + codelet.size) &&
               (codelet = codelet_at(codelet.start + codelet.size)).size) {
            if (enters_methods(codelet.start)) {
                found_first = found_first ? found_first : codelet.start;
                found_end = codelet.start + codelet.size;
            }
        }
        first = found_first;
        end = found_end;
    }
    if (address < first || address >= end)
        return (struct code_range){0};
    for (codelet = codelet_at(first); codelet.size && !range_holds(codelet, address);)
        codelet = codelet_at(codelet.start + codelet.size);
    return codelet;
}

uint64_t code_cache_last_compilation(const struct code_cache *cache, uint32_t tid)
{
    enum { BLOB_BYTES = 512 };
    uint64_t last = 0, copy[BLOB_BYTES / sizeof(uint64_t)], name;
    for (const struct code_heap *heap = cache->heaps; heap < cache->heaps + cache->heap_count;
         heap++) {
        for (uint64_t segment = 0; segment < heap->range.size >> heap->segment_shift; segment++) {
            /* From a copy, since the VM may be freeing the block. */
            uint64_t block = (uintptr_t)copy, blob = block + vm.heap.block_size;
            if (heap->segment_map[segment] == 0 &&
                memory_copy(tid, copy, heap->range.start + (segment << heap->segment_shift),
                            sizeof copy) == sizeof copy &&
                vm_read(block, vm.heap.block_used) &&
                memory_copy(tid, &name, vm_read(blob, vm.blob.name), sizeof name) == sizeof name &&
                name == *(const unaligned_word *)"nmethod")
                last = MAX(last, vm_read(blob, vm.nmethod.compile_id));
        }
    }
    return last;
}
