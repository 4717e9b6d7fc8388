#include "aggregate/image/script_names.h"

#include "aggregate/image/runtime_names.h"

struct named_word {
    uint64_t word;
    frame_id frame;
};

void script_names_init(struct script_names *names, struct symbolizer *symbolizer, int root_fd)
{
    *names = (struct script_names){.symbolizer = symbolizer,
                                   .rights = {.uid = NOBODY, .gid = NOBODY},
                                   .root_fd = root_fd,
                                   .frames = TABLE_MAP(struct named_word, frame)};
}

void script_names_set_rights(struct script_names *names, const struct rights *rights)
{
    names->rights = *rights;
    for (int i = 0; i < SCRIPT_GENERATIONS; i++)
        if (names->generations[i])
            script_symbols_set_rights(names->generations[i], rights);
}

void script_names_free(struct script_names *names)
{
    for (int i = 0; i < SCRIPT_GENERATIONS; i++)
        script_symbols_free(names->generations[i]);
    table_clear(&names->frames);
}

void script_names_add_record(struct script_names *names, const struct record *record)
{
    struct script_symbols **current = &names->generations[CURRENT_SCRIPTS];
    if (!*current)
        *current = script_symbols_new(names->symbolizer, &names->rights, names->root_fd);
    if (!script_symbols_add_record(*current, record) && names->generations[EARLIER_SCRIPTS])
        script_symbols_add_record(names->generations[EARLIER_SCRIPTS], record);
}

void script_names_stop_waiting(struct script_names *names)
{
    for (int i = 0; i < SCRIPT_GENERATIONS; i++)
        if (names->generations[i])
            script_symbols_stop_waiting(names->generations[i]);
}

/* Returns NULL if no generation has the word's function. */
static struct script_symbols *holder_of(const struct script_names *names, uint64_t word)
{
    for (int i = 0; i < SCRIPT_GENERATIONS; i++)
        if (names->generations[i] &&
            script_symbols_readiness(names->generations[i], word) != SCRIPT_FUNCTION_UNKNOWN)
            return names->generations[i];
    return NULL;
}

void script_names_request(struct script_names *names, uint64_t word)
{
    for (int i = 0; i < SCRIPT_GENERATIONS; i++)
        if (names->generations[i])
            script_symbols_request(names->generations[i], word);
}

bool script_names_can_name(const struct script_names *names, uint64_t word)
{
    const struct script_symbols *holder = holder_of(names, word);
    return holder && script_symbols_readiness(holder, word) != SCRIPT_TEXT_AWAITED;
}

frame_id script_names_frame(struct script_names *names, struct profile *profile, uint64_t word)
{
    const struct named_word *known = table_find(&names->frames, &word);
    struct script_symbols *holder = known ? NULL : holder_of(names, word);
    if (!holder)
        return known ? known->frame : 0;
    struct script_frame found = script_symbols_frame(holder, word);
    function_id function =
        add_runtime_function(profile, found.kind, found.name, found.file, found.start_line);
    frame_id frame = profile_add_frame(
        profile, (struct frame){function, found.line, runtime_frame_flags(word), 0});
    if (script_symbols_readiness(holder, word) == SCRIPT_FUNCTION_READY)
        table_intern(&names->frames, &(struct named_word){word, frame});
    return frame;
}

void script_names_forget_frames(struct script_names *names)
{
    table_clear(&names->frames);
}

bool script_names_are_many(const struct script_names *names)
{
    return names->generations[CURRENT_SCRIPTS] &&
           script_symbols_are_many(names->generations[CURRENT_SCRIPTS]);
}

void script_names_age(struct script_names *names, bool has_asked)
{
    script_symbols_free(names->generations[EARLIER_SCRIPTS]);
    names->generations[EARLIER_SCRIPTS] = has_asked ? names->generations[CURRENT_SCRIPTS] : NULL;
    if (has_asked)
        names->generations[CURRENT_SCRIPTS] = NULL;
    script_names_forget_frames(names);
}
