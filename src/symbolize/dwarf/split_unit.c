#include "symbolize/dwarf/split_unit.h"

#include "common/macros.h"
#include "symbolize/dwarf/attribute.h"

#include <dwarf.h>
#include <stdio.h>
#include <unistd.h>

/* libdw joins a split unit to its skeleton only if it opens the file itself, by the name in the
 * skeleton, and checks its ID. So for the moment that name is our descriptor's. */
static bool join_split_unit(Dwarf_Die *root, char *name, int fd)
{
    char link[32], saved[sizeof link];
    size_t size = snprintf(link, sizeof link, "/proc/self/fd/%d", fd) + 1;
    Dwarf_Die split = {0};
    memcpy(saved, name, size);
    memcpy(name, link, size);
    dwarf_cu_info(root->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
    memcpy(name, saved, size);
    if (!split.addr || split.cu == root->cu)
        return false;
    *root = split;
    /* No compiler writes this link into a .dwo file, and libdw would follow it. */
    struct elf_file file = {.elf = dwarf_getelf(dwarf_cu_getdwarf(split.cu))};
    return !elf_file_section(&file, ".gnu_debugaltlink") &&
           !elf_file_section(&file, ".gnu_debugaltlink.dwo");
}

static int find_in_package(struct split_units *units, Dwarf_Die *skeleton)
{
    if (!units->sought_package) {
        units->sought_package = true;
        struct elf_file file = {0};
        int fd = debug_search_open(units->search, "%s.dwp", units->binary_path);
        if (fd >= 0 && elf_file_map(&file, fd))
            elf_file_parse(&file);
        if (fd >= 0)
            close(fd);
        units->package = package_open(&file);
    }
    uint64_t id;
    return units->package &&
                   dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL) == 0
               ? package_unit_fd(units->package, id)
               : -1;
}

static int open_own_file(const struct split_units *units, Dwarf_Die *skeleton, const char *name)
{
    const char *folder = name[0] == '/' ? "" : string_attribute(skeleton, DW_AT_comp_dir) ?: "";
    const char *path = units->binary_path;
    int fd = debug_search_open(units->search, "%s/%s", folder, name);
    return fd >= 0 ? fd
                   : debug_search_open(units->search, "%.*s%s", (int)(lbasename(path) - path), path,
                                       lbasename(name));
}

bool split_unit_open(struct split_units *units, Dwarf_Die *root)
{
    char *name = (char *)(string_attribute(root, DW_AT_dwo_name)
                              ?: string_attribute(root, DW_AT_GNU_dwo_name));
    int packed_fd = name ? find_in_package(units, root) : -1;
    int own_fd = name && packed_fd < 0 ? open_own_file(units, root, name) : -1;
    bool is_joined =
        (packed_fd >= 0 || own_fd >= 0) && join_split_unit(root, name, MAX(packed_fd, own_fd));
    if (own_fd >= 0)
        close(own_fd);
    if (!is_joined)
        units->search->context->add_note(
            "Some .dwo files are not where the compiler wrote them, or are "
            "of another build: their inlined functions are not shown.");
    return is_joined;
}
