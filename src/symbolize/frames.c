/* Joins what symbols, unwind entries and DWARF each say of an address into frames. */
#include "symbolize/binary.h"

#include "common/macros.h"
#include "stubs.h"
#include "symbolize/dwarf/function_name.h"
#include "symbolize/elf/cython_wrappers.h"
#include "symbolize/elf/plt.h"
#include "symbolize/elf/twins.h"

#include <dwarf.h>
#include <inttypes.h>
#include <stdio.h>

struct known_function {
    const void *die; /* an inlined function's definition; NULL for the code that starts at: */
    uint64_t elf_address;
    function_id function; /* 0 if it has no name */
};

/* The piece of machine code around an address. */
struct code {
    uint64_t start;
    const char *symbol; /* or NULL */
    bool is_stub;
    const struct symbol *sized; /* the symbol, if it has a size */
};

void binary_init_frames(struct binary *binary)
{
    binary->functions = TABLE_MAP(struct known_function, function);
}

/* The vDSO exports mere jumps, and has no symbols for the functions that they lead to. */
static const char *symbol_that_jumps_to(struct binary *binary, uint64_t target)
{
    vector_each (symbol, &binary->symbols.symbols) {
        size_t size = symbol->end - symbol->start;
        const uint8_t *bytes = elf_file_loaded(&binary->file, symbol->start, size);
        if (bytes && stub_jump_target(bytes, size, symbol->start) == target)
            return symbol_table_find(&binary->symbols, symbol->start)->name;
    }
    return NULL;
}

static struct code find_code(struct binary *binary, uint64_t elf_address)
{
    const struct symbol_table *symbols = binary_symbols(binary);
    const struct symbol *symbol = symbol_table_find(symbols, elf_address);
    if (symbol && symbol->is_sized)
        return (struct code){symbol->start, symbol->name, false, symbol};
    struct plt_stub stub;
    if (plt_find(&binary->file, symbols, elf_address, &stub))
        return (struct code){stub.start, stub.target, true, NULL};

    struct unwind_entry entry;
    bool has_entry = unwind_entries_find(&binary->unwind_entries, elf_address, &entry);
    /* A signal trampoline's entry starts a byte early, to cover its return address less one. */
    if (has_entry && entry.is_signal_frame)
        symbol = symbol_table_find(symbols, entry.start + 1);
    /* A symbol with no size names the code only if no other function can lie in between. */
    if (symbol && (has_entry ? symbol->start >= entry.start : binary->lists_local_symbols))
        return (struct code){symbol->start, symbol->name, false, NULL};
    if (!has_entry)
        return (struct code){.start = elf_address};
    return (struct code){entry.start,
                         binary->is_vdso ? symbol_that_jumps_to(binary, entry.start) : NULL, false,
                         NULL};
}

static function_id add_function(struct binary *binary, const struct readable_name *name,
                                struct source_place definition, uint64_t elf_address)
{
    struct profile *profile = binary->names;
    struct name in_python;
    bool is_cython = cython_name(cython_wrapper_of(&binary->symbols, name->shown.text),
                                 basename(binary->path), &in_python);
    string_id shown = profile_add_string(profile, is_cython ? in_python.text : name->shown.text);
    string_id full = profile_add_string(profile, name->full.text);
    return profile_add_function(profile, (struct function){
                                             .name = shown,
                                             .full_name = full == shown ? 0 : full,
                                             .file = definition.file,
                                             .kind = FUNCTION_NATIVE,
                                             .start_line = definition.line,
                                             .elf_address = elf_address,
                                         });
}

static void name_by_address(const struct binary *binary, uint64_t elf_address,
                            struct readable_name *name)
{
    char offset[24];
    snprintf(offset, sizeof offset, "+0x%" PRIx64, elf_address);
    name_clear(&name->shown);
    name_clear(&name->full);
    name_append(&name->shown, basename(binary->path));
    name_append(&name->shown, offset);
}

/* By its source file, or without debug information by what GNAT's binder adds to a program. */
static bool is_ada(struct binary *binary, struct source_place definition, const char *symbol)
{
    if (!strstr(symbol + (*symbol != 0), "__"))
        return false;
    const char *ending = strrchr(profile_string(binary->names, definition.file), '.');
    if (ending)
        return strcmp(ending, ".adb") == 0 || strcmp(ending, ".ads") == 0;
    if (!binary->has_sought_ada) {
        binary->is_ada = strstr(binary->path, "/libgna");
        vector_each (own, &binary->symbols.symbols)
            binary->is_ada |= strcmp(own->name, "adainit") == 0;
    }
    binary->has_sought_ada = true;
    return binary->is_ada;
}

/* In the older mangling, which is C++'s, a hash ends the name. */
static bool is_rust(const char *symbol)
{
    return strncmp(symbol, "_R", 2) == 0 ||
           (strncmp(symbol, "_ZN", 3) == 0 && strstr(symbol, "17h"));
}

/* A function's file decides whether it is own code, and tells it from its namesakes. */
static string_id file_without_debug_info(struct binary *binary, const struct symbol *symbol,
                                         const char *shown_name)
{
    const char *path = is_rust(symbol->name)
                           ? crates_find_folder(&binary->crates, &binary->file, shown_name)
                           : NULL;
    char *unit = path ? NULL
                      : namesakes_unit_name(&binary->namesakes, &binary->symbols, symbol,
                                            basename(binary->path));
    string_id file = profile_add_string(binary->names, path ?: unit);
    free(unit);
    return file;
}

static function_id outer_function(struct binary *binary, struct code code, Dwarf_Die *die)
{
    struct known_function key = {.elf_address = code.start};
    const struct known_function *known = table_find(&binary->functions, &key);
    if (known)
        return known->function;

    struct debug_info *info = binary->debug_info;
    struct readable_name name;
    bool has_name = code.symbol && *code.symbol;
    if (has_name)
        readable_name_of(code.symbol, &name);
    else if (!die || !dwarf_function_name(info, die, &name))
        name_by_address(binary, code.start, &name);
    if (code.sized && has_name)
        name_add_twins(&name, &binary->symbols, code.sized, &binary->file);
    if (code.symbol && code.is_stub) {
        name_append(&name.shown, "@plt");
        name_append(&name.full, "@plt");
    }
    struct source_place definition =
        die ? debug_info_definition(info, die) : (struct source_place){0};
    if (!definition.file && info && !code.is_stub) /* assembly has lines, but no declarations */
        definition = debug_info_line(info, code.start);
    if (code.symbol && is_ada(binary, definition, code.symbol))
        ada_name(code.symbol, &name.shown);
    if (!definition.file && code.sized)
        definition.file = file_without_debug_info(binary, code.sized, name.shown.text);
    key.function = add_function(binary, &name, definition, code.start);
    table_intern(&binary->functions, &key);
    return key.function;
}

static function_id inlined_function(struct binary *binary, struct source_frame *frame)
{
    Dwarf_Attribute link;
    Dwarf_Die die;
    if (!dwarf_formref_die(dwarf_attr(&frame->function, DW_AT_abstract_origin, &link), &die))
        return 0;
    struct known_function key = {.die = die.addr};
    const struct known_function *known = table_find(&binary->functions, &key);
    if (known)
        return known->function;

    struct readable_name name;
    if (dwarf_function_name(binary->debug_info, &die, &name)) {
        /* A library's inlined __libc_read is the function that its symbols call read. */
        if (name.full.text[0] == '_' && dwarf_hasattr_integrate(&die, DW_AT_external) &&
            !strpbrk(name.full.text, ":(<")) {
            char *own = xstrdup(name.full.text);
            readable_name_of(symbol_table_public_name(&binary->symbols, own), &name);
            free(own);
        }
        /* Go does not say where an inlined function is defined. */
        struct source_place definition = debug_info_definition(binary->debug_info, &die);
        definition.file = definition.file ?: frame->place.file;
        key.function = add_function(binary, &name, definition, 0);
    }
    table_intern(&binary->functions, &key);
    return key.function;
}

static void push_frame(struct binary *binary, function_id function, uint32_t line, uint32_t flags)
{
    vector_push(&binary->frames, (struct frame){function, line, flags, 0});
}

/* A frame's line counts in its function's file. Code from another file, such as an #included body
 * or a Crystal method that yields, goes to the line that led into it. */
static uint32_t own_line(struct binary *binary, function_id id, struct source_place place,
                         uint64_t elf_address)
{
    const struct function *function = profile_function(binary->names, id);
    if (place.file == function->file)
        return place.line;
    struct source_place definition = {function->file, function->start_line};
    return debug_info_earlier_line(binary->debug_info, elf_address, definition);
}

/* GCC splits a function, and may inline one part back into the other as a call from its own first
 * line. Cython wraps a function in others of its name. Neither is recursion. */
static bool is_own_part(const struct profile *profile, function_id caller_id, uint32_t call_line,
                        function_id callee_id)
{
    const struct function *caller = profile_function(profile, caller_id);
    const struct function *callee = profile_function(profile, callee_id);
    if (caller->name != callee->name || caller->file != callee->file)
        return false;
    bool is_wrapper = caller->full_name != callee->full_name &&
                      strstr(profile_string(profile, caller->full_name), "__pyx_p");
    return is_wrapper ||
           (caller->start_line == callee->start_line && call_line == callee->start_line);
}

static void push_source_frames(struct binary *binary, struct code code, uint64_t elf_address)
{
    struct source_frame *innermost = binary->debug_info->frames.items;
    struct source_frame *frame = innermost + binary->debug_info->frames.count - 1;
    function_id function =
        outer_function(binary, code, frame->function.addr ? &frame->function : NULL);
    struct source_place place = frame->place;
    uint32_t flags = 0;
    while (frame > innermost) {
        function_id callee = inlined_function(binary, --frame);
        if (!callee)
            break;
        if (!is_own_part(binary->names, function, place.line, callee)) {
            push_frame(binary, function, own_line(binary, function, place, elf_address), flags);
            function = callee;
            flags = FRAME_INLINED;
        }
        place = frame->place;
    }
    push_frame(binary, function, own_line(binary, function, place, elf_address), flags);
}

/* Returns false unless Go's own table, which stripping leaves, has the address. */
static bool push_go_frames(struct binary *binary, uint64_t elf_address, struct code code)
{
    enum { MAX_INLINED = 64 };
    const struct go_table *table = &binary->go_table;
    uint64_t offset = elf_address - table->text_start;
    struct go_function outer;
    struct go_frame frames[MAX_INLINED];
    size_t count = table->bytes && go_table_find(table, offset, &outer)
                       ? go_table_frames(table, &outer, offset, frames, MAX_INLINED)
                       : 0;
    if (count && !frames[count - 1].file && binary_debug_info(binary)) /* a C function */
        return false;
    for (size_t i = count; i-- > 0;) {
        bool is_inlined = i + 1 < count;
        struct readable_name name;
        readable_name_of(!is_inlined && code.sized ? code.symbol : frames[i].name, &name);
        struct source_place definition = {profile_add_string(binary->names, frames[i].file ?: ""),
                                          frames[i].start_line};
        push_frame(binary,
                   add_function(binary, &name, definition,
                                is_inlined ? 0 : table->text_start + outer.start),
                   frames[i].line, is_inlined ? FRAME_INLINED : 0);
    }
    return count;
}

void binary_resolve(struct binary *binary, uint64_t elf_address)
{
    binary->frames.count = 0;
    if (!binary_begin_reading(binary))
        return;
    struct code code = find_code(binary, elf_address);
    /* From Go 1.20 its table says as much as its DWARF, and needs no inflating or indexing. */
    if (binary->go_table.has_start_lines && code.sized && push_go_frames(binary, elf_address, code))
        return;
    struct debug_info *info = code.is_stub ? NULL : binary_debug_info(binary);
    if (info)
        debug_info_resolve(info, elf_address);
    if (info && info->frames.count)
        push_source_frames(binary, code, elf_address);
    else if (!push_go_frames(binary, elf_address, code))
        push_frame(binary, outer_function(binary, code, NULL), 0, 0);
}

const uint8_t *binary_code(struct binary *binary, uint64_t elf_address, struct reply_code *place,
                           size_t *size)
{
    GElf_Ehdr header;
    if (!binary_begin_reading(binary) || !gelf_getehdr(binary->file.elf, &header) ||
        strcmp(elf_file_build_id(&binary->file).hex, binary->build_id) != 0)
        return NULL;
    struct code code = find_code(binary, elf_address);
    /* Of a huge function, the part that starts at the address is given. */
    uint64_t start = elf_address - code.start < MAX_CODE_BYTES ? code.start : elf_address;
    uint64_t end = code.sized ? MIN(code.sized->end, start + MAX_CODE_BYTES) : elf_address + 1;
    while (!code.sized && end - start < MAX_CODE_BYTES &&
           find_code(binary, end).start == code.start && elf_file_loaded(&binary->file, end, 1))
        end++;
    *place = (struct reply_code){start, header.e_machine};
    *size = end - start;
    return elf_file_loaded(&binary->file, start, *size);
}
