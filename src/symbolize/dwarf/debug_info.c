#include "symbolize/dwarf/debug_info.h"

#include "symbolize/dwarf/attribute.h"
#include "symbolize/dwarf/sections.h"
#include "symbolize/dwarf/source_path.h"

#include <dwarf.h>

enum { MAX_INLINED_DEPTH = 256, MAX_ROWS_BACK = 256 };

struct known_unit {
    Dwarf_CU *key;
    struct unit_index *unit;
};

struct known_skeleton {
    Dwarf_CU *split;
    Dwarf_Die root;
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
                                   struct elf_file *file, const char *path, const char *binary_path)
{
    struct debug_info *info = xmalloc(sizeof *info);
    *info = (struct debug_info){
        .profile = profile,
        .split_units = {.search = search, .binary_path = binary_path},
        .units = TABLE_MAP(struct known_unit, unit),
        .skeletons = TABLE_MAP(struct known_skeleton, root),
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
    table_clear(&info->skeletons);
    table_clear(&info->paths);
    vector_free(&info->code_units);
    vector_free(&info->unit_ranges.ranges);
    vector_free(&info->frames);
    dwarf_end(info->dwarf);
    dwarf_end(info->shared_dwarf);
    package_close(info->split_units.package);
    elf_file_close(&info->shared_file);
    free(info);
}

static struct unit_index *unit_of(struct debug_info *info, Dwarf_Die *die)
{
    struct known_unit *known = table_find(&info->units, &die->cu);
    if (known)
        return known->unit;
    Dwarf_Die root;
    uint8_t type;
    if (dwarf_cu_info(die->cu, NULL, &type, &root, NULL, NULL, NULL, NULL) != 0)
        return NULL;
    Dwarf_Die full = root;
    bool is_found = type != DW_UT_skeleton || split_unit_open(&info->split_units, &full);
    struct unit_index *unit = is_found ? unit_new(&full) : NULL;
    if (unit && type == DW_UT_skeleton)
        table_intern(&info->skeletons, &(struct known_skeleton){full.cu, root});
    table_intern(&info->units, &(struct known_unit){die->cu, unit});
    return unit;
}

static Dwarf_Die declaration_of(Dwarf_Die die)
{
    Dwarf_Attribute link;
    Dwarf_Die next;
    for (int i = 0; i < MAX_NESTING; i++, die = next)
        if (!(dwarf_attr(&die, DW_AT_abstract_origin, &link) ||
              dwarf_attr(&die, DW_AT_specification, &link)) ||
            !dwarf_formref_die(&link, &next))
            break;
    return die;
}

bool debug_info_enclosing(struct debug_info *info, Dwarf_Die *die, Dwarf_Die *enclosing)
{
    Dwarf_Die declaration = declaration_of(*die);
    const struct known_skeleton *skeleton = table_find(&info->skeletons, &declaration.cu);
    Dwarf_Die member = skeleton ? skeleton->root : declaration;
    struct unit_index *unit = unit_of(info, &member);
    uint32_t scope = unit ? unit_scope_around(unit, &declaration) : NO_SCOPE;
    if (scope != NO_SCOPE)
        *enclosing = unit_scope_die(unit, scope);
    return scope != NO_SCOPE;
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
    char *path = source_path(string_attribute(root, DW_AT_comp_dir), file);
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
    Dwarf_Die root;
    Dwarf_Files *files;
    if (dwarf_formudata(attribute, &number) != 0 ||
        dwarf_cu_info(attribute->cu, &version, NULL, &root, NULL, NULL, NULL, NULL) != 0 ||
        (number == 0 && version < 5))
        return 0;
    const struct known_skeleton *skeleton = table_find(&info->skeletons, &attribute->cu);
    root = skeleton ? skeleton->root : root;
    if (dwarf_getsrcfiles(&root, &files, NULL) != 0)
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
    /* GCC gives a lambda no place of its own, so it takes that of the code around it. */
    struct source_place place = {0};
    Dwarf_Die die = *function;
    for (int i = 0; i < MAX_NESTING && dwarf_tag(&die) != DW_TAG_namespace; i++) {
        place = place_of(info, &die, DW_AT_decl_file, DW_AT_decl_line);
        if (place.file || !debug_info_enclosing(info, &die, &die))
            break;
    }
    return place;
}

static struct source_place place_of_row(struct debug_info *info, Dwarf_Die *root, Dwarf_Line *row)
{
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
    return place_of_row(info, &root, dwarf_getsrc_die(&root, elf_address));
}

uint32_t debug_info_earlier_line(struct debug_info *info, uint64_t elf_address,
                                 struct source_place definition)
{
    Dwarf_Die root;
    if (!find_code_unit(info, elf_address, &root))
        return 0;
    Dwarf_Addr start = elf_address;
    for (int i = 0; i < MAX_ROWS_BACK; i++, start--) {
        Dwarf_Line *row = dwarf_getsrc_die(&root, start);
        struct source_place place = place_of_row(info, &root, row);
        if (place.file == definition.file && place.line)
            return place.line >= definition.line ? place.line : 0;
        if (dwarf_lineaddr(row, &start) != 0)
            break;
    }
    return 0;
}

void debug_info_resolve(struct debug_info *info, uint64_t elf_address)
{
    info->frames.count = 0;
    Dwarf_Die root;
    if (!find_code_unit(info, elf_address, &root))
        return;
    struct source_place place = place_of_row(info, &root, dwarf_getsrc_die(&root, elf_address));
    struct unit_index *unit = unit_of(info, &root);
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
