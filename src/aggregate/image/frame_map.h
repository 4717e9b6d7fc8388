/* What an image's frame words mean: its modules, its runtime's functions, its generated code. */
#ifndef WICK_AGGREGATE_IMAGE_FRAME_MAP_H
#define WICK_AGGREGATE_IMAGE_FRAME_MAP_H

#include "aggregate/image/module_file.h"
#include "aggregate/image/runtime_names.h"
#include "aggregate/image/script_names.h"
#include "profile/languages.h"

struct mapped_module {
    uint32_t id;
    uint32_t arrival; /* of two at one address, the later is the one there now */
    struct module_file *file;
    struct symbol_file *symbols;
    uint64_t start, end, bias;
    bool is_wick, has_collector;
    const struct language *runtime; /* of which it is the runtime, or NULL */
};

struct frame_map {
    struct profile *profile;
    struct symbolizer *symbolizer;
    struct table modules;
    struct runtime_names names;
    struct script_names scripts;
    uint32_t arrivals;
    address_space space; /* the modules, latest first; empty until it is needed */
    struct rights rights;
    struct jit_source jit_source;
    struct jit_symbols *jit; /* made on first use */
};

void frame_map_init(struct frame_map *map, struct profile *profile, struct symbolizer *symbolizer,
                    const struct jit_source *jit_source);
void frame_map_free(struct frame_map *map);

/* From now on the image's files are read with these rights. */
void frame_map_set_rights(struct frame_map *map, const struct rights *rights);

/* Renames generated code that was described late. */
void frame_map_end_period(struct frame_map *map);
void frame_map_carry(struct frame_map *map, struct compaction *compaction);

/* At a period's end. As runtime_names_end_period, but for the functions of scripts too. */
size_t frame_map_forget_names(struct frame_map *map, struct ring_control *control, int64_t end_ns);

void frame_map_add_module(struct frame_map *map, const struct module_record *record,
                          struct module_file *file);

/* Both give NULL for a module that the host has not announced. */
const struct mapped_module *frame_map_module(const struct frame_map *map, uint32_t id);
const struct mapped_module *frame_map_module_at(const struct frame_map *map, uint64_t address);

/* Returns the image's modules for unwinding. The result is valid until a module is added or the
 * rights change. */
const address_space *frame_map_address_space(struct frame_map *map);

/* Makes the image's jit on first use. */
struct jit_symbols *frame_map_jit(struct frame_map *map);

/* Asks the symbolizer for what frame_map_push will need for the sample's words. */
void frame_map_request(struct frame_map *map, const struct sample_record *sample);

/* Whether every runtime function among the words has its name yet. */
bool frame_map_can_name(const struct frame_map *map, const uint64_t *words, size_t count);

/* Extends a stack by the frames of one word. time_ns is on CLOCK_MONOTONIC. */
stack_id frame_map_push(struct frame_map *map, stack_id caller, uint64_t word, int64_t time_ns);

#endif
