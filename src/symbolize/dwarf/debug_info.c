#include "symbolize/dwarf/debug_info.h"

#include "symbolize/dwarf/sections.h"
#include "symbolize/dwarf/source_path.h"
#include "symbolize/dwarf/split_unit.h"

#include <dwarf.h>

enum { MAX_INLINED_DEPTH = 256 };

struct known_unit {
    Dwarf_CU *key;
    struct unit_index *unit;
};

struct known_path {
    const char *key; /* libdw's string, which belongs to one line table */
    string_id path;
};

static void add_listed_ranges(struct debug_info *info)
{
    Dwarf_Aranges *list;
    size_t count;
    if (dwarf_getaranges(info->dwarf, &list, &count) != 0)
        return;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Addr start;
        Dwarf_Word size;
        Dwarf_Off root;
        if (dwarf_getarangeinfo(dwarf_onearange(list, i), &start, &size, &root) != 0)
            continue;
        range_index_add(&info->unit_ranges, start, start + size, info->code_units.count);
        vector_push(&info->code_units, root);
    }
    range_index_sort(&info->unit_ranges);
}

/* Clang writes no .debug_aranges, so that section may cover only some units, or none. */
static void add_all_unit_ranges(struct debug_info *info)
{
    info->read_all_unit_ranges = true;
    Dwarf_Die root;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(info->dwarf, cu, &cu, NULL, NULL, &root, NULL) == 0;)
        if (root.addr && range_index_add_die(&info->unit_ranges, &root, info->code_units.count))
            vector_push(&info->code_units, dwarf_dieoffset(&root));
    range_index_sort(&info->unit_ranges);
}

struct debug_info *debug_info_open(struct profile *profile, const struct debug_search *search,
                                   struct elf_file *file, const char *path)
{
    struct debug_info *info = xmalloc(sizeof *info);
    *info = (struct debug_info){
        .profile = profile,
        .search = search,
        .units = TABLE_MAP(struct known_unit, unit),
        .paths = TABLE_MAP(struct known_path, path),
    };
    if (debug_file_find_shared(search, file, path, &info->shared_file))
        info->shared_dwarf = open_dwarf(&info->shared_file);
    info->dwarf = open_dwarf(file);
    if (!info->dwarf) {
        debug_info_close(info);
        return NULL;
    }
    if (info->shared_dwarf)
        dwarf_setalt(info->dwarf, info->shared_dwarf);
    add_listed_ranges(info);
    return info;
}

void debug_info_close(struct debug_info *info)
{
    if (!info)
        return;
    for (uint32_t i = 0; i < info->units.count; i++)
        unit_free(((struct known_unit *)table_at(&info->units, i))->unit);
    table_clear(&info->units);
    table_clear(&info->paths);
    vector_free(&info->code_units);
    vector_free(&info->unit_ranges.ranges);
    vector_free(&info->frames);
    dwarf_end(info->dwarf);
    dwarf_end(info->shared_dwarf);
    elf_file_close(&info->shared_file);
    free(info);
}

struct unit_index *debug_info_unit(struct debug_info *info, Dwarf_Die *die)
{
    struct known_unit *known = table_find(&info->units, &die->cu);
    if (known)
        return known->unit;
    Dwarf_Die root;
    uint8_t type;
    if (dwarf_cu_info(die->cu, NULL, &type, &root, NULL, NULL, NULL, NULL) != 0)
        return NULL;
    struct unit_index *unit = NULL;
    if (type == DW_UT_skeleton && split_unit_open(info->search, info->profile, &root))
        unit = unit_new(&root);
    if (type != DW_UT_skeleton)
        unit = unit_new(&root);
    table_intern(&info->units, &(struct known_unit){die->cu, unit});
    return unit;
}

static bool find_code_unit(struct debug_info *info, uint64_t elf_address, Dwarf_Die *root)
{
    const struct range *range = range_index_find(&info->unit_ranges, elf_address);
    if (!range && !info->read_all_unit_ranges) {
        add_all_unit_ranges(info);
        range = range_index_find(&info->unit_ranges, elf_address);
    }
    return range && dwarf_offdie(info->dwarf, info->code_units.items[range->value], root);
}

static string_id intern_path(struct debug_info *info, Dwarf_Die *root, const char *file)
{
    if (!file)
        return 0;
    struct known_path *known = table_find(&info->paths, &file);
    if (known)
        return known->path;
    Dwarf_Attribute attribute;
    char *path = source_path(dwarf_formstring(dwarf_attr(root, DW_AT_comp_dir, &attribute)), file);
    string_id id = profile_add_string(info->profile, path);
    free(path);
    table_intern(&info->paths, &(struct known_path){file, id});
    return id;
}

/* The file's number counts in the unit of the attribute, which need not be that of the DIE. */
static string_id file_of(struct debug_info *info, Dwarf_Attribute *attribute)
{
    Dwarf_Word number;
    Dwarf_Half version;
    uint8_t type;
    Dwarf_Die root;
    Dwarf_Files *files;
    if (dwarf_formudata(attribute, &number) != 0 ||
        dwarf_cu_info(attribute->cu, &version, &type, &root, NULL, NULL, NULL, NULL) != 0 ||
        (number == 0 && version < 5))
        return 0;
    if (type == DW_UT_split_compile) /* its skeleton has the line table */
        dwarf_cu_info(attribute->cu, NULL, NULL, NULL, &root, NULL, NULL, NULL);
    if (!root.addr || dwarf_getsrcfiles(&root, &files, NULL) != 0)
        return 0;
    return intern_path(info, &root, dwarf_filesrc(files, number, NULL, NULL));
}

static struct source_place place_of(struct debug_info *info, Dwarf_Die *die, int file, int line)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr_integrate(die, line, &attribute), &number);
    return (struct source_place){file_of(info, dwarf_attr_integrate(die, file, &attribute)),
                                 number};
}

struct source_place debug_info_definition(struct debug_info *info, Dwarf_Die *function)
{
    return place_of(info, function, DW_AT_decl_file, DW_AT_decl_line);
}

static struct source_place line_in_unit(struct debug_info *info, Dwarf_Die *root, uint64_t address)
{
    Dwarf_Line *row = dwarf_getsrc_die(root, address);
    int line;
    if (dwarf_lineno(row, &line) != 0)
        return (struct source_place){0};
    return (struct source_place){intern_path(info, root, dwarf_linesrc(row, NULL, NULL)), line};
}

struct source_place debug_info_line(struct debug_info *info, uint64_t elf_address)
{
    Dwarf_Die root;
    if (!find_code_unit(info, elf_address, &root))
        return (struct source_place){0};
    return line_in_unit(info, &root, elf_address);
}

void debug_info_resolve(struct debug_info *info, uint64_t elf_address)
{
    info->frames.count = 0;
    Dwarf_Die root;
    if (!find_code_unit(info, elf_address, &root))
        return;
    struct source_place place = line_in_unit(info, &root, elf_address);
    struct unit_index *unit = debug_info_unit(info, &root);
    for (uint32_t scope = unit ? unit_scope_at(unit, elf_address) : NO_SCOPE; scope != NO_SCOPE;
         scope = unit->scopes.items[scope].parent) {
        Dwarf_Die die = unit_scope_die(unit, scope);
        bool is_inlined = dwarf_tag(&die) == DW_TAG_inlined_subroutine;
        if (!is_inlined || info->frames.count < MAX_INLINED_DEPTH)
            vector_push(&info->frames, (struct source_frame){die, place});
        if (!is_inlined)
            return;
        place = place_of(info, &die, DW_AT_call_file, DW_AT_call_line);
    }
    vector_push(&info->frames, (struct source_frame){.place = place});
}
