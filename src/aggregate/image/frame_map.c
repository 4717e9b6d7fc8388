#include "aggregate/image/frame_map.h"

#include "aggregate/image/collector_frames.h"

enum { MAX_MODULES = 16384 };

void frame_map_init(struct frame_map *map, struct profile *profile, struct symbolizer *symbolizer,
                    const struct jit_source *jit_source)
{
    *map = (struct frame_map){
        .profile = profile,
        .symbolizer = symbolizer,
        .modules = TABLE_MAP(struct mapped_module, arrival),
        .rights = {.uid = NOBODY, .gid = NOBODY}, /* until frame_map_set_rights */
        .jit_source = *jit_source,
    };
    runtime_names_init(&map->names);
    script_names_init(&map->scripts, symbolizer, jit_source->root_fd);
    symbolizer_count_process(symbolizer, &map->rights, 1);
}

static void tell_jit_of_modules(struct frame_map *map)
{
    for (uint32_t i = 0; map->jit && i < map->modules.count; i++) {
        const struct mapped_module *module = table_at(&map->modules, i);
        if (module->file->path)
            jit_symbols_add_module(map->jit, module->file->path);
    }
}

static void close_jit(struct frame_map *map)
{
    tell_jit_of_modules(map);
    jit_symbols_free(map->jit);
    map->jit = NULL;
}

struct jit_symbols *frame_map_jit(struct frame_map *map)
{
    if (!map->jit)
        map->jit = jit_symbols_new(map->symbolizer, &map->jit_source, &map->rights);
    return map->jit;
}

static struct symbol_file *view_of(const struct frame_map *map, struct module_file *file)
{
    return module_file_view(file, map->symbolizer, &map->rights, map->jit_source.root_fd);
}

void frame_map_set_rights(struct frame_map *map, const struct rights *rights)
{
    close_jit(map);
    symbolizer_count_process(map->symbolizer, &map->rights, -1);
    symbolizer_count_process(map->symbolizer, rights, 1);
    map->rights = *rights;
    script_names_set_rights(&map->scripts, rights);
    map->space.count = 0;
    for (uint32_t i = 0; i < map->modules.count; i++) {
        struct mapped_module *module = table_at(&map->modules, i);
        module->symbols = view_of(map, module->file);
    }
}

void frame_map_end_period(struct frame_map *map)
{
    tell_jit_of_modules(map);
    if (map->jit)
        jit_symbols_end_period(map->jit);
}

size_t frame_map_forget_names(struct frame_map *map, struct ring_control *control, int64_t end_ns)
{
    int64_t asked_at_ns = map->names.asked_at_ns;
    size_t count = runtime_names_end_period(&map->names, script_names_are_many(&map->scripts),
                                            control, end_ns);
    if (map->names.asked_at_ns != asked_at_ns)
        script_names_age(&map->scripts, map->names.asked_at_ns != 0);
    return count;
}

void frame_map_carry(struct frame_map *map, struct compaction *compaction)
{
    map->profile = compaction->copier.to;
    runtime_names_carry(&map->names, compaction);
    script_names_forget_frames(&map->scripts);
}

void frame_map_free(struct frame_map *map)
{
    close_jit(map);
    script_names_free(&map->scripts);
    symbolizer_count_process(map->symbolizer, &map->rights, -1);
    vector_free(&map->space);
    table_clear(&map->modules);
    runtime_names_free(&map->names);
}

void frame_map_add_module(struct frame_map *map, const struct module_record *record,
                          struct module_file *file)
{
    module_file_describe(file, record);
    struct mapped_module module = {
        .id = record->header.id,
        .arrival = ++map->arrivals,
        .file = file,
        .symbols = view_of(map, file),
        .start = record->start,
        .end = record->end,
        .bias = record->bias,
        .is_wick = record->header.flags & MODULE_IS_WICK,
        .runtime = file->path ? language_of_runtime_file(file->path) : NULL,
    };
    map->space.count = 0;
    if (map->modules.count < MAX_MODULES)
        *(struct mapped_module *)table_at(&map->modules, table_intern(&map->modules, &module)) =
            module;
}

const struct mapped_module *frame_map_module(const struct frame_map *map, uint32_t id)
{
    return table_find(&map->modules, &id);
}

const struct mapped_module *frame_map_module_at(const struct frame_map *map, uint64_t address)
{
    const struct mapped_module *found = NULL;
    for (uint32_t i = 0; i < map->modules.count; i++) {
        const struct mapped_module *module = table_at(&map->modules, i);
        if (address >= module->start && address < module->end &&
            (!found || module->arrival > found->arrival))
            found = module;
    }
    return found;
}

static int compare_latest_first(const void *a, const void *b)
{
    uint32_t first = ((const struct mapped_module *)a)->arrival;
    uint32_t second = ((const struct mapped_module *)b)->arrival;
    return (first < second) - (first > second);
}

const address_space *frame_map_address_space(struct frame_map *map)
{
    size_t count = map->modules.count, size = count * sizeof(struct mapped_module);
    if (map->space.count == count)
        return &map->space;
    struct mapped_module *modules = xmemdup(map->modules.items, size, size);
    qsort(modules, count, sizeof *modules, compare_latest_first);
    for (const struct mapped_module *module = modules; module < modules + count; module++)
        vector_push(&map->space, (struct file_mapping){module->start, module->end, module->bias,
                                                       module->symbols});
    free(modules);
    return &map->space;
}

void frame_map_request(struct frame_map *map, const struct sample_record *sample)
{
    for (const uint64_t *word = sample->frames; word < sample->frames + sample->frame_count;
         word++) {
        if (word_kind(*word) == WORD_ADDRESS) {
            jit_symbols_request(frame_map_jit(map), *word, sample->time_ns);
        } else if (word_kind(*word) == WORD_MODULE) {
            const struct mapped_module *module = frame_map_module(map, word_module_id(*word));
            if (module && !module->is_wick)
                symbol_file_request(module->symbols, *word & ELF_ADDRESS_MASK);
        } else if (word_kind(*word) == WORD_FUNCTION) {
            script_names_request(&map->scripts, *word);
        }
    }
}

static function_id find_function(const struct frame_map *map, uint64_t word)
{
    return runtime_names_find(&map->names, word_function_id(word));
}

bool frame_map_can_name(const struct frame_map *map, const uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (word_kind(words[i]) == WORD_FUNCTION && !find_function(map, words[i]) &&
            !script_names_can_name(&map->scripts, words[i]))
            return false;
    return true;
}

/* For a word that stands for exactly one frame. */
static frame_id single_frame(struct frame_map *map, uint64_t word, int64_t time_ns)
{
    if (word_kind(word) == WORD_ADDRESS)
        return jit_symbols_frame(frame_map_jit(map), word, time_ns);
    if (word == WORD_UNSAMPLED)
        return profile_add_named_frame(map->profile, MARKER_UNSAMPLED, FUNCTION_MARKER);
    if (word == WORD_TRUNCATED || word == WORD_SKIPPED)
        return profile_add_named_frame(map->profile,
                                       word == WORD_SKIPPED ? MARKER_SKIPPED : MARKER_TRUNCATED,
                                       FUNCTION_MARKER);

    function_id function = word_kind(word) == WORD_FUNCTION ? find_function(map, word) : 0;
    if (function) {
        uint32_t line = runtime_function_has_lines(map->profile, function) ? word_line(word) : 0;
        return profile_add_frame(map->profile,
                                 (struct frame){function, line, runtime_frame_flags(word), 0});
    }
    frame_id frame = word_kind(word) == WORD_FUNCTION
                         ? script_names_frame(&map->scripts, map->profile, word)
                         : 0;
    return frame ?: profile_add_named_frame(map->profile, UNKNOWN_FRAME, FUNCTION_NATIVE);
}

stack_id frame_map_push(struct frame_map *map, stack_id caller, uint64_t word, int64_t time_ns)
{
    struct mapped_module *module =
        word_kind(word) == WORD_MODULE
            ? table_find(&map->modules, &(uint32_t){word_module_id(word)})
            : NULL;
    if (!module)
        return profile_add_stack(map->profile, caller, single_frame(map, word, time_ns));
    if (module->is_wick) /* which stands between the program and its own call */
        return caller;
    struct frame_span span = symbol_file_frames(module->symbols, word & ELF_ADDRESS_MASK);
    for (uint32_t i = 0; i < span.count; i++)
        caller =
            module->runtime && module->runtime->collector_entries
                ? push_runtime_frame(map->profile, module->runtime, caller, span.frames[i])
                : push_native_frame(map->profile, caller, span.frames[i], &module->has_collector);
    return caller;
}
