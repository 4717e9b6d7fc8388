#include "symbolize/client/script_symbols.h"

#include "symbolize/client/connection.h"

enum { MAX_TEXT_BYTES = 512 << 20 }; /* of all scripts of one process */

struct script_function {
    uint32_t id;
    uint32_t script; /* an index */
    uint32_t start, start_line;
    uint32_t name;
};

struct script_symbols {
    struct script_subject process;
    struct table functions;
    size_t text_bytes;
};

static void connect_with(struct script_symbols *symbols, struct symbolizer *symbolizer,
                         const struct rights *rights, int root_fd)
{
    connection_add(connection_for(symbolizer, rights), &symbols->process.subject,
                   xstrdup("a script or its source map"), root_fd);
    symbols->process.subject.kind = SUBJECT_SCRIPTS;
}

struct script_symbols *script_symbols_new(struct symbolizer *symbolizer,
                                          const struct rights *rights, int root_fd)
{
    struct script_symbols *symbols = xmalloc(sizeof *symbols);
    *symbols = (struct script_symbols){
        .process = {.scripts = TABLE_MAP(struct known_script, run),
                    .places = TABLE_MAP(struct script_place, start)},
        .functions = TABLE_MAP(struct script_function, script),
    };
    connect_with(symbols, symbolizer, rights, root_fd);
    return symbols;
}

static struct known_script *script_at(const struct script_symbols *symbols, uint32_t index)
{
    return table_at(&symbols->process.scripts, index);
}

void script_symbols_set_rights(struct script_symbols *symbols, const struct rights *rights)
{
    struct subject *subject = &symbols->process.subject;
    connection_remove(subject);
    connect_with(symbols, subject->connection->symbolizer, rights, subject->root_fd);
    for (uint32_t i = 0; i < symbols->process.scripts.count; i++)
        script_at(symbols, i)->run = 0;
}

void script_symbols_free(struct script_symbols *symbols)
{
    if (!symbols)
        return;
    connection_remove(&symbols->process.subject);
    for (uint32_t i = 0; i < symbols->process.scripts.count; i++) {
        free(script_at(symbols, i)->record);
        vector_free(&script_at(symbols, i)->text);
    }
    table_clear(&symbols->process.scripts);
    table_clear(&symbols->process.places);
    string_table_free(&symbols->process.strings);
    table_clear(&symbols->functions);
    free(symbols);
}

static void add_script(struct script_symbols *symbols, const struct script_record *record)
{
    struct known_script script = {
        .id = record->header.id,
        .readiness = record->header.flags & SCRIPT_TEXT_FOLLOWS ? SCRIPT_TEXT_AWAITED
                                                                : SCRIPT_FUNCTION_READY,
        .record = xmemdup(record, record->header.size, record->header.size)};
    table_intern(&symbols->process.scripts, &script);
}

static void add_text(struct script_symbols *symbols, struct known_script *script,
                     const struct text_record *record)
{
    if (script->readiness == SCRIPT_FUNCTION_READY)
        return;
    size_t size = strlen(record->text);
    bool is_last = record->header.flags & SCRIPT_TEXT_ENDS;
    bool fits = symbols->text_bytes + size <= MAX_TEXT_BYTES &&
                script->text.count + size <= MAX_SCRIPT_BYTES;
    if (fits) {
        buffer_append(&script->text, record->text, size + is_last);
        symbols->text_bytes += size;
    } else {
        symbols->text_bytes -= script->text.count;
        vector_free(&script->text);
    }
    if (is_last || !fits)
        script->readiness = SCRIPT_FUNCTION_READY;
}

static void add_function(struct script_symbols *symbols, const struct known_script *script,
                         const struct script_function_record *record)
{
    struct script_function function = {
        record->header.id, script - script_at(symbols, 0), record->start, record->start_line,
        string_table_intern(&symbols->process.strings, record->name, MAX_REPLY_TEXT_BYTES - 1)};
    table_intern(&symbols->functions, &function);
}

bool script_symbols_add_record(struct script_symbols *symbols, const struct record *record)
{
    const struct script_function_record *function = (const void *)record;
    bool is_function = record->type == RECORD_SCRIPT_FUNCTION;
    struct known_script *script =
        table_find(&symbols->process.scripts, is_function ? &function->script : &record->id);
    if (!script && record->type == RECORD_SCRIPT)
        add_script(symbols, (const void *)record);
    else if (script && is_function)
        add_function(symbols, script, function);
    else if (script && record->type == RECORD_SCRIPT_TEXT)
        add_text(symbols, script, (const void *)record);
    return script || record->type == RECORD_SCRIPT;
}

bool script_symbols_are_many(const struct script_symbols *symbols)
{
    enum { MANY_SCRIPTS = 1 << 13, MANY_FUNCTIONS = 1 << 16, MUCH_TEXT_BYTES = 64 << 20 };
    return symbols->process.scripts.count > MANY_SCRIPTS ||
           symbols->functions.count > MANY_FUNCTIONS || symbols->text_bytes > MUCH_TEXT_BYTES;
}

static const struct script_function *function_of(const struct script_symbols *symbols,
                                                 uint64_t word)
{
    return table_find(&symbols->functions, &(uint32_t){word_function_id(word)});
}

enum script_readiness script_symbols_readiness(const struct script_symbols *symbols, uint64_t word)
{
    const struct script_function *function = function_of(symbols, word);
    return function ? script_at(symbols, function->script)->readiness : SCRIPT_FUNCTION_UNKNOWN;
}

void script_symbols_stop_waiting(struct script_symbols *symbols)
{
    for (uint32_t i = 0; i < symbols->process.scripts.count; i++)
        if (script_at(symbols, i)->readiness == SCRIPT_TEXT_AWAITED)
            script_at(symbols, i)->readiness = SCRIPT_TEXT_OVERDUE;
}

/* Without a map, the host counts the lines, and one answer serves a whole function. Returns NULL if
 * it cannot be asked yet. */
static struct script_place *request_place(struct script_symbols *symbols, uint64_t word)
{
    struct script_subject *process = &symbols->process;
    const struct script_function *function = function_of(symbols, word);
    const struct known_script *script = function ? script_at(symbols, function->script) : NULL;
    if (!script || script->readiness != SCRIPT_FUNCTION_READY)
        return NULL;
    struct script_place place = {
        .function = function->id,
        .offset = script->record->header.flags & SCRIPT_HAS_MAP ? word_line(word) : function->start,
        .start = function->start,
        .script = function->script,
        .name = function->name};
    uint32_t count = process->places.count, index = table_intern(&process->places, &place);
    if (index == count)
        vector_push(
            &process->subject.connection->queries,
            (struct query){QUERY_SCRIPT_PLACE, .index = index, .subject = &process->subject});
    return table_at(&process->places, index);
}

void script_symbols_request(struct script_symbols *symbols, uint64_t word)
{
    request_place(symbols, word);
}

struct script_frame script_symbols_frame(struct script_symbols *symbols, uint64_t word)
{
    struct connection *connection = symbols->process.subject.connection;
    const struct script_place *place = request_place(symbols, word);
    if (place && !place->is_answered)
        connection_flush(connection);
    char *const *strings = symbols->process.strings.strings.items;
    const struct script_function *function = function_of(symbols, word);
    const struct script_record *script = script_at(symbols, function->script)->record;
    enum function_kind kind = script->kind < FUNCTION_KIND_COUNT ? script->kind : FUNCTION_JIT;
    bool has_map = script->header.flags & SCRIPT_HAS_MAP;
    if (place && place->is_found) {
        uint32_t line = has_map || !place->found.line ? place->found.line : word_line(word);
        return (struct script_frame){kind, strings[place->name], strings[place->file],
                                     place->found.start_line, line};
    }
    const char *name = *strings[function->name] ? strings[function->name] : ANONYMOUS_FUNCTION;
    if (!has_map)
        return (struct script_frame){kind, name, script->path, function->start_line,
                                     word_line(word)};
    profile_add_note(connection->symbolizer->profile,
                     "Some JavaScript has its compiled names and no lines: wick did not get the "
                     "text that names its source map, as when a process ends or a file changes "
                     "just after it is loaded.");
    return (struct script_frame){kind, name, script->path, 0, 0};
}
