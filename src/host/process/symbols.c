#include "host/process/symbols.h"

#include "common/bytes.h"
#include "host/process/dynamic.h"

struct search {
    enum symbol_scope scope;
    const void *beside; /* an address in the one module to search, or NULL */
    const char *name, *version;
    size_t length;
    bool is_past_executable, is_past_wick;
    void *found;
};

struct exports {
    const Elf64_Sym *symbols;
    const char *names;
    const Elf64_Half *versions;
    const Elf64_Verdef *definitions;
    const uint32_t *gnu_table, *old_table;
};

/* Not strcmp, which a sanitizer that is still starting may have replaced. */
static bool is_text(const char *text, const char *wanted, size_t length)
{
    return bytes_equal(text, wanted, length) && !text[length];
}

static bool has_version(const struct exports *exports, uint32_t index, const char *version)
{
    Elf64_Half number = exports->versions ? exports->versions[index] : VER_NDX_GLOBAL;
    if (!version || number <= VER_NDX_GLOBAL)
        return !(number & VERSION_IS_HIDDEN);
    for (const Elf64_Verdef *entry = exports->definitions; entry;
         entry = entry->vd_next ? (const void *)((const char *)entry + entry->vd_next) : NULL) {
        const Elf64_Verdaux *first = (const void *)((const char *)entry + entry->vd_aux);
        if (entry->vd_ndx == (number & ~VERSION_IS_HIDDEN))
            return is_text(exports->names + first->vda_name, version,
                           text_length(version, SIZE_MAX));
    }
    return false;
}

static bool matches(const struct exports *exports, uint32_t index, const struct search *search)
{
    const Elf64_Sym *symbol = &exports->symbols[index];
    return symbol->st_shndx != SHN_UNDEF &&
           is_text(exports->names + symbol->st_name, search->name, search->length) &&
           has_version(exports, index, search->version);
}

/* Both return the symbol's index, or 0. */
static uint32_t search_gnu_table(const uint32_t *table, const struct exports *exports,
                                 const struct search *search)
{
    uint32_t hash = 5381, bucket_count = table[0], first_index = table[1];
    for (size_t i = 0; i < search->length; i++)
        hash = hash * 33 + (uint8_t)search->name[i];
    const uint32_t *buckets = table + 4 + 2 * (size_t)table[2], *chain = buckets + bucket_count;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        uint32_t link = chain[index - first_index];
        if ((link | 1) == (hash | 1) && matches(exports, index, search))
            return index;
        if (link & 1)
            break;
    }
    return 0;
}

static uint32_t search_old_table(const uint32_t *table, const struct exports *exports,
                                 const struct search *search)
{
    uint32_t hash = 0, bucket_count = table[0];
    for (size_t i = 0; i < search->length; i++) {
        hash = (hash << 4) + (uint8_t)search->name[i];
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    uint32_t index = bucket_count ? table[2 + hash % bucket_count] : 0;
    while (index && !matches(exports, index, search))
        index = table[2 + bucket_count + index];
    return index;
}

static bool is_wick(const struct dl_phdr_info *module)
{
    return find_segment(module, PT_LOAD, (void *)is_wick);
}

/* The vDSO also exports some of the C library's names. The loader binds no call to those, and they
 * do not set errno. */
static bool is_alias_in_vdso(const struct dl_phdr_info *module, const char *name)
{
    static const char vdso[] = "linux-vdso.so.1";
    return *name != '_' && is_text(module->dlpi_name, vdso, sizeof vdso - 1);
}

/* In one pass, since a process's start looks up a hundred names. */
static struct exports find_exports(const struct dl_phdr_info *module)
{
    struct exports exports = {0};
    for (const Elf64_Dyn *entry = dynamic_entries(module); entry && entry->d_tag != DT_NULL;
         entry++) {
        if (entry->d_tag == DT_SYMTAB)
            exports.symbols = dynamic_address(module, entry->d_un.d_val);
        else if (entry->d_tag == DT_STRTAB)
            exports.names = dynamic_address(module, entry->d_un.d_val);
        else if (entry->d_tag == DT_VERSYM)
            exports.versions = dynamic_address(module, entry->d_un.d_val);
        else if (entry->d_tag == DT_VERDEF)
            exports.definitions = dynamic_address(module, entry->d_un.d_val);
        else if (entry->d_tag == DT_GNU_HASH)
            exports.gnu_table = dynamic_address(module, entry->d_un.d_val);
        else if (entry->d_tag == DT_HASH)
            exports.old_table = dynamic_address(module, entry->d_un.d_val);
    }
    return exports;
}

static int search_module(struct dl_phdr_info *module, size_t size, void *data)
{
    struct search *search = data;
    bool is_in_scope = search->scope == SYMBOLS_AFTER_WICK ? search->is_past_wick
                       : search->scope == SYMBOLS_ALL
                           ? true
                           : search->is_past_executable && !is_wick(module);
    search->is_past_executable = true;
    search->is_past_wick = search->is_past_wick || is_wick(module);
    if (!is_in_scope || is_alias_in_vdso(module, search->name) ||
        (search->beside && !find_segment(module, PT_LOAD, search->beside)))
        return 0;

    struct exports exports = find_exports(module);
    uint32_t index = 0;
    if (!exports.symbols || !exports.names)
        return 0;
    if (exports.gnu_table)
        index = search_gnu_table(exports.gnu_table, &exports, search);
    else if (exports.old_table)
        index = search_old_table(exports.old_table, &exports, search);
    if (!index)
        return 0;
    search->found = (void *)(module->dlpi_addr + exports.symbols[index].st_value);
    if (ELF64_ST_TYPE(exports.symbols[index].st_info) == STT_GNU_IFUNC)
        search->found = ((void *(*)(uint64_t capabilities))search->found)(0);
    return 1;
}

static void *find(struct search search)
{
    const char *name = search.name;
    while (name[search.length] && name[search.length] != '@')
        search.length++;
    search.version = name[search.length] ? name + search.length + 1 : NULL;
    dl_iterate_phdr(search_module, &search);
    return search.found;
}

static const struct adopted_symbol *adopted;

void symbols_adopt(const struct adopted_symbol *list)
{
    adopted = list;
}

void *symbol_find_in(enum symbol_scope scope, const char *name)
{
    const void *found = find((struct search){.scope = scope, .name = name});
    for (const struct adopted_symbol *one = adopted;
         !found && scope == SYMBOLS_ALL && one && one->name; one++)
        if (is_text(one->name, name, text_length(name, SIZE_MAX)))
            found = one->address;
    return (void *)found;
}

void *symbol_find_beside(const void *address, const char *name)
{
    return find((struct search){.scope = SYMBOLS_ALL, .beside = address, .name = name});
}

static int find_import(struct dl_phdr_info *module, size_t size, void *name)
{
    const Elf64_Sym *symbols = dynamic_pointer(module, DT_SYMTAB);
    const char *names = dynamic_pointer(module, DT_STRTAB);
    const Elf64_Rela *table = dynamic_pointer(module, DT_JMPREL);
    for (int pass = 0; pass < 2; pass++, table = dynamic_pointer(module, DT_RELA)) {
        size_t count = dynamic_value(module, pass ? DT_RELASZ : DT_PLTRELSZ) / sizeof *table;
        for (size_t i = 0; table && symbols && names && i < count; i++)
            if (ELF64_R_SYM(table[i].r_info) &&
                is_text(names + symbols[ELF64_R_SYM(table[i].r_info)].st_name, name,
                        text_length(name, SIZE_MAX)))
                return 1;
    }
    return -1;
}

bool symbol_is_imported_by_executable(const char *name)
{
    return dl_iterate_phdr(find_import, (void *)name) > 0;
}

static int note_own_path(struct dl_phdr_info *module, size_t size, void *path)
{
    *(const char **)path = module->dlpi_name;
    return is_wick(module);
}

const char *library_path(void)
{
    const char *path = NULL;
    dl_iterate_phdr(note_own_path, &path);
    return path ?: "";
}
