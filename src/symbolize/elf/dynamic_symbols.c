#include "symbolize/elf/dynamic_symbols.h"

#include "common/macros.h"

static uint64_t dynamic_value(const struct elf_file *file, int64_t tag)
{
    GElf_Phdr segment;
    Elf64_Dyn entry;
    if (!elf_file_segment(file, PT_DYNAMIC, &segment) || segment.p_offset > file->size)
        return 0;
    size_t count = MIN(segment.p_filesz, file->size - segment.p_offset) / sizeof entry;
    for (size_t i = 0; i < count; i++) {
        memcpy(&entry, file->bytes + segment.p_offset + i * sizeof entry, sizeof entry);
        if (entry.d_tag == tag || entry.d_tag == DT_NULL)
            return entry.d_tag == tag ? entry.d_un.d_val : 0;
    }
    return 0;
}

static bool read_item(const struct elf_file *file, uint64_t array, uint64_t index, void *item,
                      size_t size)
{
    const uint8_t *bytes = array ? elf_file_loaded(file, array + index * size, size) : NULL;
    return bytes && memcpy(item, bytes, size);
}

/* Only the hash tables tell. GNU's ends with the last link of the chain that starts last. */
static uint32_t count_symbols(const struct elf_file *file)
{
    uint32_t header[4], word, last = 0;
    if (read_item(file, dynamic_value(file, DT_HASH), 1, &word, sizeof word))
        return word;
    uint64_t table = dynamic_value(file, DT_GNU_HASH);
    if (!read_item(file, table, 0, header, sizeof header))
        return 0;
    uint64_t buckets = table + sizeof header + header[2] * sizeof(uint64_t);
    for (uint32_t i = 0; i < header[0] && read_item(file, buckets, i, &word, sizeof word); i++)
        last = MAX(last, word);
    while (last >= header[1] &&
           read_item(file, buckets, (uint64_t)header[0] + last - header[1], &word, sizeof word) &&
           !(word & 1))
        last++;
    return last + 1;
}

void dynamic_symbols_add(struct symbol_table *table, const struct elf_file *file)
{
    if (!file->elf || gelf_getclass(file->elf) != ELFCLASS64)
        return;
    uint64_t symbols = dynamic_value(file, DT_SYMTAB), versions = dynamic_value(file, DT_VERSYM);
    size_t names_size = dynamic_value(file, DT_STRSZ);
    const char *names = (void *)elf_file_loaded(file, dynamic_value(file, DT_STRTAB), names_size);
    if (!names || !names_size || names[names_size - 1])
        return;
    Elf64_Sym entry;
    uint32_t count = count_symbols(file);
    for (uint32_t i = 1; i < count && read_item(file, symbols, i, &entry, sizeof entry); i++) {
        Elf64_Versym version = 0;
        int type = ELF64_ST_TYPE(entry.st_info);
        read_item(file, versions, i, &version, sizeof version);
        if ((type == STT_FUNC || type == STT_GNU_IFUNC) && entry.st_shndx != SHN_UNDEF &&
            entry.st_size && entry.st_name < names_size)
            vector_push(&table->symbols, (struct symbol){
                                             .start = entry.st_value,
                                             .end = entry.st_value + entry.st_size,
                                             .name = names + entry.st_name,
                                             .is_sized = true,
                                             .is_weak = ELF64_ST_BIND(entry.st_info) == STB_WEAK,
                                             .has_hidden_version = version & VERSION_HIDDEN,
                                         });
    }
}
