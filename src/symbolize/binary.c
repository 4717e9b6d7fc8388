#include "symbolize/binary.h"

#include "symbolize/dwarf/sections.h"
#include "symbolize/elf/dynamic_symbols.h"
#include "symbolize/go/go_binary.h"
#include "symbolize/guard.h"

#include <unistd.h>

/* Inflating and indexing this much takes under a millisecond. */
enum { MAX_HURRIED_DWARF_BYTES = 256 << 10 };

struct reading {
    struct binary *binary;
    void (*work)(void *);
    void *argument;
    bool is_intact;
};

static void open_file(struct binary *binary)
{
    binary->opened_file = true;
    if (binary->is_vdso && !binary->file.bytes)
        elf_file_copy_vdso(&binary->file);
    elf_file_parse(&binary->file);
    unwind_entries_open(&binary->unwind_entries, &binary->file);
}

static void read_if_intact(void *argument)
{
    struct reading *reading = argument;
    struct binary *binary = reading->binary;
    if (elf_file_changed(&binary->file) || elf_file_changed(&binary->debug_file))
        return;
    if (!binary->opened_file)
        open_file(binary);
    reading->work(reading->argument);
    reading->is_intact = true;
}

bool binary_read(struct binary *binary, void (*work)(void *), void *argument)
{
    if (binary->is_broken)
        return false;
    struct reading reading = {binary, work, argument, false};
    if (guard_run(read_if_intact, &reading) && reading.is_intact)
        return true;
    profile_add_note(binary->symbolizer->profile,
                     "%s or its debug info is corrupt, or was overwritten while in use: some "
                     "frames have no names or no lines.",
                     binary->path);
    binary->is_broken = binary->gave_up_dwarf;
    if (binary->is_broken)
        return false;
    /* DWARF is by far the likeliest to be at fault, and symbols can do without it. */
    binary->gave_up_dwarf = true;
    return binary_read(binary, work, argument);
}

struct elf_file *binary_dwarf_file(struct binary *binary)
{
    if (!binary->sought_debug_file) {
        binary->sought_debug_file = true;
        if (binary->file.elf && !has_dwarf_section(&binary->file, "info"))
            binary->debug_path =
                debug_file_find(&binary->search, &binary->file, binary->path, &binary->debug_file);
    }
    return binary->debug_file.elf ? &binary->debug_file : &binary->file;
}

const struct symbol_table *binary_symbols(struct binary *binary)
{
    struct symbol_table *symbols = &binary->symbols;
    if (binary->opened_symbols)
        return symbols;
    binary->opened_symbols = true;
    binary->lists_local_symbols =
        symbol_table_add(symbols, binary_dwarf_file(binary), SHT_SYMTAB) ||
        symbol_table_add(symbols, &binary->file, SHT_SYMTAB);
    if (!binary->lists_local_symbols) {
        if (!symbol_table_add(symbols, &binary->file, SHT_DYNSYM))
            dynamic_symbols_add(symbols, &binary->file);
        if (debug_file_unpack_mini(&binary->file, &binary->mini_file))
            symbol_table_add(symbols, &binary->mini_file, SHT_SYMTAB);
        binary->lists_local_symbols = go_add_symbols(&binary->file, symbols);
    }
    symbol_table_sort(symbols);
    return symbols;
}

static bool is_too_slow_for_a_hurry(struct binary *binary)
{
    struct elf_file *file = &binary->debug_file;
    return file->elf && strncmp(binary->debug_path, DEBUG_FOLDER "/", sizeof DEBUG_FOLDER) == 0 &&
           !has_dwarf_section(file, "frame") && packed_dwarf_bytes(file) > MAX_HURRIED_DWARF_BYTES;
}

struct debug_info *binary_debug_info(struct binary *binary)
{
    if (binary->gave_up_dwarf)
        return NULL;
    if (binary->opened_debug_info)
        return binary->debug_info;
    binary->opened_debug_info = true;
    struct elf_file *file = binary_dwarf_file(binary);
    if (!has_dwarf_section(file, "info") && !has_dwarf_section(file, "frame"))
        return NULL;
    if (binary->symbolizer->is_hurried && is_too_slow_for_a_hurry(binary))
        return NULL;
    binary->debug_info = debug_info_open(binary->symbolizer->profile, &binary->search, file,
                                         binary->debug_path ?: binary->path, binary->path);
    return binary->debug_info;
}

static void close_files(void *argument)
{
    struct binary *binary = argument;
    debug_info_close(binary->debug_info);
    unwind_entries_close(&binary->unwind_entries);
    elf_file_close(&binary->mini_file);
    elf_file_close(&binary->debug_file);
    elf_file_close(&binary->file);
}

void binary_free(struct binary *binary)
{
    guard_run(close_files, binary);
    symbol_table_free(&binary->symbols);
    rule_cache_free(&binary->rules);
    table_clear(&binary->spans);
    table_clear(&binary->functions);
    vector_free(&binary->frames);
    if (binary->search.root_fd >= 0)
        close(binary->search.root_fd);
    free(binary->debug_path);
    free(binary->path);
    free(binary);
}

struct placing {
    const struct elf_file *file;
    uint64_t offset, elf_address;
    bool is_found;
};

static void place_offset(void *argument)
{
    struct placing *placing = argument;
    GElf_Phdr segment;
    for (int i = 0;
         placing->file->elf && !placing->is_found && gelf_getphdr(placing->file->elf, i, &segment);
         i++) {
        placing->is_found =
            segment.p_type == PT_LOAD && placing->offset - segment.p_offset < segment.p_filesz;
        placing->elf_address = placing->offset - segment.p_offset + segment.p_vaddr;
    }
}

bool binary_address_of_offset(struct binary *binary, uint64_t file_offset, uint64_t *elf_address)
{
    struct placing placing = {.file = &binary->file, .offset = file_offset};
    bool is_read = binary_read(binary, place_offset, &placing);
    *elf_address = placing.elf_address;
    return is_read && placing.is_found;
}
