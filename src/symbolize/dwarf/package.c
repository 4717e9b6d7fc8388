#include "symbolize/dwarf/package.h"

#include "common/macros.h"

#include <sys/mman.h>
#include <unistd.h>

/* By their numbers in the index. The strings have none: all units share them. */
enum { STRINGS = 0, RANGE_LISTS = 8, SECTION_COUNT };
static const char *const section_names[SECTION_COUNT] = {
    [STRINGS] = ".debug_str.dwo",   [1] = ".debug_info.dwo",
    [3] = ".debug_abbrev.dwo",      [4] = ".debug_line.dwo",
    [6] = ".debug_str_offsets.dwo", [RANGE_LISTS] = ".debug_rnglists.dwo",
};

/* The sections are copied once. Each unit then gets section headers of its own after them. */
struct package {
    int fd;
    off_t end;
    Elf64_Ehdr header;
    Elf64_Shdr sections[SECTION_COUNT], names;
    VECTOR(uint32_t) index;
};

static off_t append(struct package *package, const void *bytes, size_t size)
{
    off_t start = roundup(package->end, 8);
    package->end = start + MAX(pwrite(package->fd, bytes, size, start), 0);
    return start;
}

static Elf_Data *read_section(struct elf_file *file, const char *name)
{
    for (struct section section = {0}; elf_file_next_section(file, &section);) {
        if (strcmp(section.name, name) == 0) {
            elf_file_inflate(file, &section);
            Elf_Data *data = elf_rawdata(section.handle, NULL);
            return data && data->d_buf ? data : NULL;
        }
    }
    return NULL;
}

static void copy_sections(struct package *package, struct elf_file *file)
{
    char names[256] = "";
    size_t names_size = 1;
    for (int i = 0; i < SECTION_COUNT; i++) {
        Elf_Data *data = section_names[i] ? read_section(file, section_names[i]) : NULL;
        if (!data)
            continue;
        package->sections[i] = (Elf64_Shdr){.sh_name = names_size,
                                            .sh_type = SHT_PROGBITS,
                                            .sh_offset = append(package, data->d_buf, data->d_size),
                                            .sh_size = data->d_size};
        names_size = stpcpy(names + names_size, section_names[i]) + 1 - names;
    }
    package->names = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                  .sh_offset = append(package, names, names_size),
                                  .sh_size = names_size};
}

struct package *package_open(struct elf_file *file)
{
    Elf_Data *index = read_section(file, ".debug_cu_index");
    struct package *package = NULL;
    if (index && gelf_getclass(file->elf) == ELFCLASS64) {
        package = xcalloc(1, sizeof *package);
        package->fd = memfd_create("wick-dwp", MFD_CLOEXEC);
        package->end = sizeof package->header;
        gelf_getehdr(file->elf, &package->header);
        vector_extend(&package->index, MAX(index->d_size / sizeof(uint32_t), 4));
        memcpy(package->index.items, index->d_buf, index->d_size & -sizeof(uint32_t));
        copy_sections(package, file);
    }
    elf_file_close(file);
    return package;
}

void package_close(struct package *package)
{
    if (!package)
        return;
    close(package->fd);
    vector_free(&package->index);
    free(package);
}

/* The index is a header, a hash table of ids and one of rows, then a table of offsets under a row
 * of section numbers, and one of sizes. Returns how many sections the unit has. */
static size_t find_unit(const struct package *package, uint64_t unit_id, Elf64_Shdr *found)
{
    const uint32_t *words = package->index.items;
    uint64_t columns = words[1], units = words[2], slots = words[3];
    if (columns > SECTION_COUNT || 4 + 3 * slots + (2 * units + 1) * columns > package->index.count)
        return 0;
    const uint32_t *ids = words + 4, *rows = ids + 2 * slots, *numbers = rows + slots;
    uint64_t row = 0, slot = unit_id, stride = unit_id >> 32 | 1;
    for (uint64_t probes = 0; probes < slots && !row; probes++, slot += stride)
        if (memcmp(ids + 2 * (slot & (slots - 1)), &unit_id, sizeof unit_id) == 0)
            row = rows[slot & (slots - 1)];

    size_t count = 0;
    for (uint64_t column = 0; row && row <= units && column < columns; column++) {
        uint32_t number = numbers[column];
        uint64_t offset = numbers[row * columns + column];
        uint64_t size = numbers[(units + row) * columns + column];
        bool is_macros = number == RANGE_LISTS && (words[0] & 0xffff) < 5;
        if (number == STRINGS || number >= SECTION_COUNT || is_macros || !size ||
            offset + size > package->sections[number].sh_size)
            continue;
        found[count] = package->sections[number];
        found[count].sh_offset += offset;
        found[count++].sh_size = size;
    }
    return count;
}

int package_unit_fd(struct package *package, uint64_t unit_id)
{
    enum { COMMON = 3 };
    Elf64_Shdr sections[COMMON + SECTION_COUNT] = {{0}, package->names, package->sections[STRINGS]};
    size_t count = find_unit(package, unit_id, sections + COMMON);
    if (!count)
        return -1;
    Elf64_Ehdr header = package->header;
    header.e_phnum = header.e_phoff = 0;
    header.e_shnum = COMMON + count;
    header.e_shstrndx = 1;
    header.e_shoff = append(package, sections, header.e_shnum * sizeof *sections);
    return pwrite(package->fd, &header, sizeof header, 0) == sizeof header ? package->fd : -1;
}
