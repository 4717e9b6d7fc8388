#include "import/formats/pprof/reader.h"

#include "profile/names.h"

#include <inttypes.h>

struct code_ids {
    struct table mappings, functions;
};

void pprof_fault(struct pprof_reader *reader, const char *fault)
{
    if (!reader->fault)
        reader->fault = fault;
}

string_id pprof_string(struct pprof_reader *reader, int64_t index)
{
    if ((uint64_t)index < reader->file->n_strings)
        return reader->strings[index];
    pprof_fault(reader, "a string is missing");
    return 0;
}

const char *pprof_text(struct pprof_reader *reader, int64_t index)
{
    return profile_string(reader->profile, pprof_string(reader, index));
}

static string_id add_bytes(struct profile *profile, ProtobufCBinaryData bytes)
{
    return bytes.len ? profile_add_text(profile, (const char *)bytes.data, bytes.len) : 0;
}

static void read_strings(struct pprof_reader *reader)
{
    const Pprof__Profile *file = reader->file;
    reader->strings = XCNEWVEC(string_id, file->n_strings);
    for (size_t i = 0; file->header && i < file->header->n_raw_strings; i++) {
        const Pprof__RawString *raw = file->header->raw_strings[i];
        if (raw->index > 0 && (uint64_t)raw->index < file->n_strings)
            reader->strings[raw->index] = add_bytes(reader->profile, raw->bytes);
    }
    for (size_t i = 1; i < file->n_strings; i++)
        if (!reader->strings[i])
            reader->strings[i] = add_bytes(reader->profile, file->strings[i]);
}

/* Ids are any numbers. They are interned in the file's order, so the table gives an index. */
static void add_id(struct pprof_reader *reader, struct table *ids, uint64_t id)
{
    uint32_t expected = ids->count;
    if (table_intern(ids, &id) != expected)
        pprof_fault(reader, "an id is used twice");
}

static size_t find_id(const struct table *ids, uint64_t id)
{
    const uint64_t *found = table_find(ids, &id);
    return found ? (size_t)(found - (const uint64_t *)ids->items) : SIZE_MAX;
}

/* A mapping that is missing counts as none, as it does in pprof itself. */
static const Pprof__Mapping *find_mapping(struct pprof_reader *reader, const struct code_ids *ids,
                                          uint64_t id)
{
    size_t index = find_id(&ids->mappings, id);
    return index == SIZE_MAX ? NULL : reader->file->mappings[index];
}

static module_id read_module(struct pprof_reader *reader, const Pprof__Mapping *mapping)
{
    if (!mapping)
        return 0;
    struct module module = {pprof_string(reader, mapping->path),
                            pprof_string(reader, mapping->build_id)};
    return profile_add_module(reader->profile, module);
}

static enum function_kind guess_kind(const struct profile *profile, const struct function *function)
{
    const char *path = profile_string(profile, profile_module(profile, function->module)->path);
    if (strncmp(path, "[kernel", strlen("[kernel")) == 0)
        return FUNCTION_KERNEL;
    return name_is_marker(profile_string(profile, function->name)) ? FUNCTION_MARKER
                                                                   : FUNCTION_NATIVE;
}

static uint32_t line_number(int64_t line)
{
    return line >= 0 && line <= UINT32_MAX ? line : 0;
}

static function_id read_function(struct pprof_reader *reader, const struct code_ids *ids,
                                 uint64_t id, const Pprof__Mapping *mapping)
{
    size_t index = find_id(&ids->functions, id);
    if (index == SIZE_MAX) {
        pprof_fault(reader, "a function is missing");
        return 0;
    }
    const Pprof__Function *stored = reader->file->functions[index];
    struct function function = {
        .name = pprof_string(reader, stored->name),
        .full_name = pprof_string(reader, stored->full_name),
        .file = pprof_string(reader, stored->file),
        .start_line = line_number(stored->start_line),
        .elf_address = stored->elf_address,
    };
    if (reader->file->header) {
        function.module = read_module(reader, find_mapping(reader, ids, stored->mapping));
        function.kind = stored->kind < FUNCTION_KIND_COUNT ? stored->kind : FUNCTION_NATIVE;
    } else {
        function.name = function.name ? function.name : function.full_name;
        function.full_name = function.full_name == function.name ? 0 : function.full_name;
        function.module = read_module(reader, mapping);
        function.kind = guess_kind(reader->profile, &function);
    }
    return profile_add_function(reader->profile, function);
}

static frame_id read_bare_address(struct pprof_reader *reader, uint64_t address,
                                  const Pprof__Mapping *mapping)
{
    const char *path = mapping ? pprof_text(reader, mapping->path) : "";
    char *name = *path ? xasprintf("%.255s+0x%" PRIx64, lbasename(path),
                                   address - mapping->start + mapping->file_offset)
                       : xasprintf("0x%" PRIx64, address);
    struct function function = {.name = profile_add_string(reader->profile, name),
                                .module = read_module(reader, mapping)};
    function.kind = guess_kind(reader->profile, &function);
    free(name);
    return profile_add_frame(reader->profile, (struct frame){.function = profile_add_function(
                                                                 reader->profile, function)});
}

static struct frame_run read_location(struct pprof_reader *reader, const struct code_ids *ids,
                                      const Pprof__Location *location)
{
    const Pprof__Mapping *mapping = find_mapping(reader, ids, location->mapping);
    uint32_t first = reader->frames.count;
    if (!location->n_lines)
        vector_push(&reader->frames, read_bare_address(reader, location->address, mapping));
    for (size_t i = location->n_lines; i-- > 0;) {
        const Pprof__Line *line = location->lines[i];
        struct frame frame = {
            read_function(reader, ids, line->function, mapping), line_number(line->line),
            line->flags | (i + 1 < location->n_lines ? FRAME_INLINED : 0), line->elf_address};
        vector_push(&reader->frames, profile_add_frame(reader->profile, frame));
    }
    return (struct frame_run){first, reader->frames.count - first};
}

/* Pyroscope's profiler for .NET has given every function the id 0. Each then belongs to the
 * location at the same index, whose line refers to it by the location's id. */
static bool functions_go_by_locations(const Pprof__Profile *file)
{
    for (size_t i = 0; i < file->n_functions; i++)
        if (file->functions[i]->id)
            return false;
    return file->n_functions == file->n_locations;
}

void pprof_read_tables(struct pprof_reader *reader)
{
    const Pprof__Profile *file = reader->file;
    read_strings(reader);
    struct code_ids ids = {TABLE_OF(uint64_t), TABLE_OF(uint64_t)};
    for (size_t i = 0; i < file->n_mappings; i++)
        add_id(reader, &ids.mappings, file->mappings[i]->id);
    bool lacks_ids = functions_go_by_locations(file);
    for (size_t i = 0; i < file->n_functions; i++)
        add_id(reader, &ids.functions, lacks_ids ? file->locations[i]->id : file->functions[i]->id);
    reader->location_ids = TABLE_OF(uint64_t);
    reader->runs = XCNEWVEC(struct frame_run, file->n_locations);
    for (size_t i = 0; i < file->n_locations && !reader->fault; i++) {
        add_id(reader, &reader->location_ids, file->locations[i]->id);
        reader->runs[i] = read_location(reader, &ids, file->locations[i]);
    }
    table_clear(&ids.mappings);
    table_clear(&ids.functions);
}

void pprof_free_tables(struct pprof_reader *reader)
{
    free(reader->strings);
    free(reader->runs);
    table_clear(&reader->location_ids);
    vector_free(&reader->frames);
}

struct frame_run pprof_location(struct pprof_reader *reader, uint64_t id)
{
    size_t index = find_id(&reader->location_ids, id);
    if (index != SIZE_MAX)
        return reader->runs[index];
    pprof_fault(reader, "a location is missing");
    return (struct frame_run){0};
}
