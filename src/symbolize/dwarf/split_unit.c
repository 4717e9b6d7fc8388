/* libdw opens a .dwo file by itself and checks its ID, so the path is vetted beforehand. */
#include "symbolize/dwarf/split_unit.h"

#include "symbolize/dwarf/attribute.h"
#include "symbolize/guard.h"

#include <dwarf.h>

static bool is_safe_to_open(const struct debug_search *search, Dwarf_Die *skeleton)
{
    const char *folder = string_attribute(skeleton, DW_AT_comp_dir) ?: "";
    const char *file = string_attribute(skeleton, DW_AT_dwo_name)
                           ?: string_attribute(skeleton, DW_AT_GNU_dwo_name);
    if (!file)
        return false;
    char *path = file[0] == '/' ? xstrdup(file) : concat(folder, "/", file, NULL);
    struct stat status;
    bool is_safe = stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
                   debug_search_may_read(search, &status);
    free(path);
    return is_safe;
}

static void follow_skeleton(void *argument)
{
    Dwarf_Die *root = argument, split = {0};
    dwarf_cu_info(root->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
    *root = split;
}

bool split_unit_open(const struct debug_search *search, struct profile *profile, Dwarf_Die *root)
{
    Dwarf_CU *skeleton = root->cu;
    /* The file could still be swapped for a FIFO before libdw opens it. */
    if (is_safe_to_open(search, root))
        guard_interrupt(follow_skeleton, root);
    if (root->addr && root->cu != skeleton) {
        /* No compiler writes this link into a .dwo file, and libdw would follow it. */
        struct elf_file file = {.elf = dwarf_getelf(dwarf_cu_getdwarf(root->cu))};
        if (!elf_file_section(&file, ".gnu_debugaltlink") &&
            !elf_file_section(&file, ".gnu_debugaltlink.dwo"))
            return true;
    }
    profile_add_note(profile, "Some .dwo files are not where the compiler wrote them, or are of "
                              "another build: their inlined functions are not shown.");
    return false;
}
