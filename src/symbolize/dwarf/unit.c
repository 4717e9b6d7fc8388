#include "symbolize/dwarf/unit.h"

#include "symbolize/search.h"

#include <dwarf.h>

static bool is_scope(int tag)
{
    return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine ||
           tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
           tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

static uint8_t *unit_end(Dwarf_Die *root)
{
    Dwarf_Off offset = dwarf_dieoffset(root), next;
    Dwarf *dwarf = dwarf_cu_getdwarf(root->cu);
    Dwarf_Die same;
    /* A unit of .debug_types counts its offsets in that section, and holds no code. */
    if (!dwarf_offdie(dwarf, offset, &same) || same.addr != root->addr ||
        dwarf_next_unit(dwarf, offset - dwarf_cuoffset(root), &next, NULL, NULL, NULL, NULL, NULL,
                        NULL, NULL) != 0)
        return root->addr;
    return (uint8_t *)root->addr + (next - offset);
}

/* Returns the scope that the DIE's children are in. */
static uint32_t visit(struct unit_index *unit, Dwarf_Die *die, uint32_t parent, bool has_children)
{
    int tag = dwarf_tag(die);
    if (!is_scope(tag))
        return parent;
    uint32_t scope = unit->scopes.count;
    bool has_code = tag == DW_TAG_subprogram && !dwarf_hasattr(die, DW_AT_declaration) &&
                    range_index_add_die(&unit->functions, die, scope);
    if (!has_code && !has_children && tag != DW_TAG_inlined_subroutine)
        return parent;
    uint8_t *start = die->addr;
    vector_push(&unit->scopes, (struct scope){start, start + 1, parent, 0});
    return scope;
}

/* Steps through the DIEs in file order. Asking for the sibling of a DIE with children would read
 * them again at each level, since only GCC writes DW_AT_sibling. */
static void index_scopes(struct unit_index *unit)
{
    VECTOR(uint32_t) outer = {0}; /* for each open list of children, the scope around it */
    uint32_t current = NO_SCOPE;
    uint8_t *end = unit_end(&unit->root);
    for (uint8_t *at = unit->root.addr; at && at < end;) {
        if (*at == 0) {
            if (!outer.count)
                break;
            uint32_t resumed = outer.items[--outer.count];
            if (current != resumed)
                unit->scopes.items[current].end = at;
            current = resumed;
            at++;
            continue;
        }
        Dwarf_Die die = {.addr = at, .cu = unit->root.cu}, next = {0};
        bool has_children = dwarf_child(&die, &next) == 0;
        uint32_t inner = visit(unit, &die, current, has_children);
        if (has_children) {
            vector_push(&outer, current);
            current = inner;
        } else if (dwarf_siblingof(&die, &next) < 0) { /* at a list's end, next.addr is its 0 */
            break;
        }
        at = (uint8_t *)next.addr > at ? next.addr : NULL;
    }
    for (; current != NO_SCOPE; current = unit->scopes.items[current].parent)
        unit->scopes.items[current].end = end;
    vector_free(&outer);
}

struct unit_index *unit_new(Dwarf_Die *root)
{
    struct unit_index *unit = xcalloc(1, sizeof *unit);
    unit->root = *root;
    index_scopes(unit);
    range_index_sort(&unit->functions);
    return unit;
}

void unit_free(struct unit_index *unit)
{
    if (!unit)
        return;
    vector_each (calls, &unit->calls)
        vector_free(&calls->ranges);
    vector_free(&unit->calls);
    vector_free(&unit->functions.ranges);
    vector_free(&unit->scopes);
    free(unit);
}

Dwarf_Die unit_scope_die(const struct unit_index *unit, uint32_t scope)
{
    return (Dwarf_Die){.addr = unit->scopes.items[scope].start, .cu = unit->root.cu};
}

static const struct range_index *calls_in(struct unit_index *unit, uint32_t function)
{
    struct scope *scopes = unit->scopes.items;
    if (!scopes[function].calls) {
        struct range_index calls = {0};
        for (uint32_t scope = function + 1;
             scope < unit->scopes.count && scopes[scope].start < scopes[function].end; scope++) {
            Dwarf_Die die = unit_scope_die(unit, scope);
            if (dwarf_tag(&die) == DW_TAG_inlined_subroutine)
                range_index_add_die(&calls, &die, scope);
        }
        range_index_sort(&calls);
        vector_push(&unit->calls, calls);
        scopes[function].calls = unit->calls.count;
    }
    return &unit->calls.items[scopes[function].calls - 1];
}

uint32_t unit_scope_at(struct unit_index *unit, uint64_t elf_address)
{
    const struct range *function = range_index_find(&unit->functions, elf_address);
    if (!function)
        return NO_SCOPE;
    /* A call comes after the calls around it, so the innermost is the last in the file. */
    const struct range_index *calls = calls_in(unit, function->value);
    const struct range *ranges = calls->ranges.items;
    uint32_t innermost = function->value;
    for (size_t i = COUNT_UP_TO(&calls->ranges, start, elf_address);
         i-- && ranges[i].reach > elf_address;)
        if (ranges[i].end > elf_address && ranges[i].value > innermost)
            innermost = ranges[i].value;
    return innermost;
}

uint32_t unit_scope_around(const struct unit_index *unit, const Dwarf_Die *die)
{
    uint8_t *address = die->addr;
    uint32_t scope = COUNT_UP_TO(&unit->scopes, start, address - 1) - 1;
    while (scope != NO_SCOPE && unit->scopes.items[scope].end <= address)
        scope = unit->scopes.items[scope].parent;
    return scope;
}
