/* The in-process reader of unwind tables, and the interpreter of seccomp filters beside it. */
#include "host/signal/unwind/rule_cache.h"
#include "wire/bpf.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct cfi_scratch scratch;

static void step(const struct unwind_entry *entry, uint64_t address)
{
    static struct memory memory;
    static uint64_t stack[64];
    memory.tid = gettid();
    struct registers registers = {.known = ~UINT64_C(8)};
    for (int i = 0; i < REGISTER_COUNT; i++)
        registers.value[i] = stack[i] = (uintptr_t)&stack[i];
    if (!cfi_compute_row(entry, address, &scratch))
        return;
    /* The rule cache takes the row to hold for this range. */
    if (address < scratch.row.start ||
        (address >= scratch.row.end && entry->start + entry->size > address))
        abort();
    cfi_apply_row(&scratch.row, &registers, &memory);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* As a whole module whose first bytes are .eh_frame_hdr. */
    Elf64_Phdr segment = {.p_type = PT_LOAD, .p_flags = PF_R, .p_filesz = size};
    struct eh_frame tables = {(uintptr_t)data, (uintptr_t)data, &segment, 1};
    struct unwind_entry entry;
    uint64_t address = tables.bias + size;
    if (eh_frame_find(&tables, address, &entry))
        step(&entry, address);
    static uint64_t new_key;
    rule_find_shared(&tables, address, new_key += 4099, &scratch);

    /* As the instructions of one entry. */
    struct dwarf_reader program = {data, data + size, false};
    entry = (struct unwind_entry){0, 200, 1, -8, REGISTER_RA, false, {data, data, false}, program};
    step(&entry, 100);

    struct sock_filter *code = memcpy(malloc(size + 1), data, size);
    bpf_run(code, size / sizeof *code, &(struct seccomp_data){.nr = 1});
    free(code);
    return 0;
}
