#include "host/jvm/private_symbols.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct file {
    const char *bytes;
    size_t size;
};

static struct file map_file(const char *path)
{
    struct stat status;
    void *bytes = MAP_FAILED;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return (struct file){0};
    if (fstat(fd, &status) == 0)
        bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    return bytes == MAP_FAILED ? (struct file){0} : (struct file){bytes, status.st_size};
}

static const void *part_of(struct file file, uint64_t offset, uint64_t size)
{
    return offset <= file.size && size <= file.size - offset ? file.bytes + offset : NULL;
}

/* An upgrade may have replaced the file. The first page has the layout and the build ID. */
static bool is_loaded_file(struct file file, const struct link_map *map)
{
    enum { COMPARED_BYTES = 4096 };
    Dl_info loaded;
    return file.size >= COMPARED_BYTES && dladdr(map->l_ld, &loaded) &&
           memcmp(file.bytes, loaded.dli_fbase, COMPARED_BYTES) == 0;
}

static void search_table(struct file file, const Elf64_Shdr *table, const Elf64_Shdr *strings,
                         uint64_t bias, const struct private_symbol *wanted, size_t count)
{
    const Elf64_Sym *symbols = part_of(file, table->sh_offset, table->sh_size);
    const char *names = part_of(file, strings->sh_offset, strings->sh_size);
    if (!symbols || !names || !strings->sh_size || names[strings->sh_size - 1])
        return;
    for (const Elf64_Sym *symbol = symbols; symbol < symbols + table->sh_size / sizeof *symbols;
         symbol++) {
        if (ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT || symbol->st_name >= strings->sh_size ||
            (symbol->st_size != 4 && symbol->st_size != 8))
            continue;
        for (size_t i = 0; i < count; i++)
            if (strcmp(names + symbol->st_name, wanted[i].name) == 0)
                *wanted[i].field =
                    (struct vm_field){bias + symbol->st_value, symbol->st_size, false};
    }
}

void private_symbols_find(void *library, const struct private_symbol *symbols, size_t count)
{
    const struct link_map *map;
    if (dlinfo(library, RTLD_DI_LINKMAP, &map) < 0)
        return;
    struct file file = map_file(map->l_name);
    if (!file.bytes)
        return;
    const Elf64_Ehdr *header = (const void *)file.bytes;
    const Elf64_Shdr *sections =
        is_loaded_file(file, map)
            ? part_of(file, header->e_shoff, header->e_shnum * sizeof *sections)
            : NULL;
    for (int i = 0; sections && i < header->e_shnum; i++)
        if (sections[i].sh_type == SHT_SYMTAB && sections[i].sh_link < header->e_shnum)
            search_table(file, &sections[i], &sections[sections[i].sh_link], map->l_addr, symbols,
                         count);
    munmap((void *)file.bytes, file.size);
}
