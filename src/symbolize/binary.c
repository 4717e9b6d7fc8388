#include "symbolize/binary.h"

#include "symbolize/dwarf/sections.h"
#include "symbolize/elf/dynamic_symbols.h"
#include "symbolize/go/go_binary.h"

#include <unistd.h>

/* Inflating and indexing this much takes under a millisecond. */
enum { MAX_HURRIED_DWARF_BYTES = 256 << 10 };

struct binary *binary_new(const struct reading_context *context, uint32_t id, const char *path,
                          int fd, int root_fd)
{
    struct binary *binary = xmalloc(sizeof *binary);
    *binary = (struct binary){.id = id,
                              .path = xstrdup(path),
                              .is_vdso = strcmp(path, "[vdso]") == 0,
                              .search = {context, root_fd},
                              .names = profile_new()};
    if (fd >= 0)
        elf_file_map(&binary->file, fd);
    binary_init_frames(binary);
    rule_cache_init(&binary->rules);
    return binary;
}

static void open_file(struct binary *binary)
{
    binary->opened_file = true;
    if (binary->is_vdso && !binary->file.bytes)
        elf_file_copy_vdso(&binary->file);
    elf_file_parse(&binary->file);
    unwind_entries_open(&binary->unwind_entries, &binary->file);
    go_find_table(&binary->file, &binary->go_table);
}

bool binary_begin_reading(struct binary *binary)
{
    const struct reading_context *context = binary->search.context;
    if (binary->is_broken)
        return false;
    atomic_store_explicit(&context->activity->subject, binary->id, memory_order_relaxed);
    atomic_store_explicit(&context->activity->bytes, binary->file.size + binary->debug_file.size,
                          memory_order_relaxed);
    binary->is_broken = binary->was_replaced || elf_file_changed(&binary->file) ||
                        elf_file_changed(&binary->debug_file);
    if (binary->is_broken) {
        char *note = xasprintf("%s or its debug file was overwritten while in use: some of its "
                               "frames have no names.",
                               binary->path);
        context->add_note(note);
        free(note);
    } else if (!binary->opened_file) {
        open_file(binary);
    }
    return !binary->is_broken;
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
        binary->lists_local_symbols = go_add_symbols(&binary->go_table, symbols);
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
    if (binary->skips_dwarf)
        return NULL;
    if (binary->opened_debug_info)
        return binary->debug_info;
    binary->opened_debug_info = true;
    struct elf_file *file = binary_dwarf_file(binary);
    if (!has_dwarf_section(file, "info") && !has_dwarf_section(file, "frame"))
        return NULL;
    if (binary->search.context->is_hurried && is_too_slow_for_a_hurry(binary))
        return NULL;
    binary->debug_info = debug_info_open(binary->names, &binary->search, file,
                                         binary->debug_path ?: binary->path, binary->path);
    return binary->debug_info;
}

void binary_free(struct binary *binary)
{
    debug_info_close(binary->debug_info);
    unwind_entries_close(&binary->unwind_entries);
    elf_file_close(&binary->mini_file);
    elf_file_close(&binary->debug_file);
    elf_file_close(&binary->file);
    symbol_table_free(&binary->symbols);
    vector_free(&binary->namesakes.links);
    crates_free(&binary->crates);
    rule_cache_free(&binary->rules);
    profile_free(binary->names);
    table_clear(&binary->functions);
    vector_free(&binary->frames);
    if (binary->search.root_fd >= 0)
        close(binary->search.root_fd);
    free(binary->debug_path);
    free(binary->path);
    free(binary);
}

bool binary_address_of_offset(struct binary *binary, uint64_t file_offset, uint64_t *elf_address)
{
    if (!binary_begin_reading(binary))
        return false;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(binary->file.elf, i, &segment); i++) {
        *elf_address = file_offset - segment.p_offset + segment.p_vaddr;
        if (segment.p_type == PT_LOAD && file_offset - segment.p_offset < segment.p_filesz)
            return true;
    }
    return false;
}
