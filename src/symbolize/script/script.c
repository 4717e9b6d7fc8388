#include "symbolize/script/script.h"

#include "common/frame_kinds.h"
#include "common/macros.h"
#include "symbolize/script/urls.h"
#include "util/text.h"

/* Only a minifier starts a function this far to the right. */
enum { MINIFIED_COLUMN = 500 };

#define ORDER_MARK "\xef\xbb\xbf"

struct script *script_new(const struct script_record *record, const char *text)
{
    struct script *script = xmalloc(sizeof *script);
    *script = (struct script){
        .file = {.path = xstrdup(record->path),
                 .text = {text ? xstrdup(text) : NULL, .size = text ? strlen(text) : 0}},
        .flags = record->header.flags,
        .facts = record->facts,
    };
    return script;
}

void script_free(struct script *script)
{
    source_file_free(&script->file);
    free(script);
}

/* Whether code under this name, of which there is no file to compare, may have run as written. */
static bool may_be_uncompiled(const char *path)
{
    const char *extension = strrchr(lbasename(path), '.') ?: ".js";
    return !strstr(path, "://") &&
           word_is_among(extension, (struct word){0, strlen(extension)}, " .js .mjs .cjs ");
}

/* A loader that wraps a file may drop its byte order mark, and blank its #! line. */
static bool holds_whole_file(const struct script_text *ran, const struct script_text *saved)
{
    const char *start = saved->bytes + starts_with(saved->bytes, ORDER_MARK) * strlen(ORDER_MARK);
    start = starts_with(start, "#!") ? strchrnul(start, '\n') : start;
    return memmem(ran->bytes, ran->size, start, saved->bytes + saved->size - start);
}

/* A rebuild replaces a map under a process that still runs the earlier code. */
static bool map_is_of_other_code(const struct script_text *ran, const struct script_text *saved,
                                 const char *url)
{
    if (!saved->bytes || starts_with(url, "data:") || holds_whole_file(ran, saved))
        return false;
    char *saved_url = map_url_in(saved, false);
    bool is_shared = saved_url && strcmp(saved_url, url) == 0;
    free(saved_url);
    return is_shared;
}

/* Where a map has the text's first unit. */
static int64_t first_column(const struct script *script)
{
    return (int64_t)script->facts.first_column - starts_with(script->file.text.bytes, ORDER_MARK);
}

/* Where in the text a mapping starts. Returns false if that is beyond the end of its line. */
static bool find_mapped_byte(struct script *script, const struct mapping *mapping, uint32_t *byte)
{
    int64_t line = (int64_t)mapping->generated.line - script->facts.first_line;
    int64_t column = mapping->generated.column - (line ? 0 : first_column(script));
    struct text_position at = {MAX(line, 0), MAX(column, 0)};
    struct text_place found = script_text_at_position(&script->file.text, at);
    *byte = found.byte;
    return found.position.line == at.line && found.position.column >= at.column;
}

/* Some tools map each character, and then a mapping inside a word tells nothing. */
static bool splits_word(const struct script *script, const struct mapping *mapping, uint32_t byte)
{
    const char *text = script->file.text.bytes;
    return byte && mapping->source != NO_INDEX && mapping > script->file.map.mappings.items &&
           mapping[-1].generated.column + 1 != mapping->generated.column &&
           is_word_byte(text[byte - 1]) && is_word_byte(text[byte]) &&
           !((text[byte - 1] | text[byte]) & 0x80);
}

/* Whether a function that is declared at a mapping has an unrelated name in the source. A
 * minifier's names are short, and a bundler's only add to the source's. */
static bool renames_function(struct script *script, const struct file_access *access,
                             const struct mapping *mapping, uint32_t byte)
{
    enum { LONGEST_MINIFIED = 3 };
    const char *text = script->file.text.bytes;
    struct word own = declared_name(text, byte);
    if (own.size <= LONGEST_MINIFIED || text[own.start] == '_' ||
        !word_is_among(text, word_before(text, own.start), " function "))
        return false;
    struct origin_in_source origin = source_file_trace(&script->file, access, mapping->generated);
    if (!origin.is_exact || !origin.file || !origin.file->text.bytes)
        return false;
    const char *source = origin.file->text.bytes;
    struct word original =
        declared_name(source, script_text_at_position(&origin.file->text, origin.position).byte);
    return original.size &&
           word_is_among(source, word_before(source, original.start), " function ") &&
           !memmem(text + own.start, own.size, source + original.start, original.size);
}

/* Another build's mappings fall beyond the ends of lines, inside words and on other functions, and
 * so do those of a file to which a banner was added. A few stray ones do no harm. */
static bool map_fits_text(struct script *script, const struct file_access *access)
{
    enum { MAX_PROBES = 1024 };
    const struct source_map *map = &script->file.map;
    size_t probes = MIN(map->mappings.count, MAX_PROBES), strays = 0, splits = 0, renamings = 0;
    for (size_t i = 0; i < probes; i++) {
        const struct mapping *mapping = &map->mappings.items[i * map->mappings.count / probes];
        uint32_t byte;
        if (!find_mapped_byte(script, mapping, &byte))
            strays++;
        else if (splits_word(script, mapping, byte))
            splits++;
        else
            renamings += renames_function(script, access, mapping, byte);
    }
    return strays <= probes / 8 && splits <= probes / 32 && renamings <= probes / 256;
}

/* webpack removes an import or export of several lines, and maps what is left to the last. */
static bool may_end_import(struct source_file *file, const struct mapping *mapping)
{
    struct script_text *text = mapping->source < file->map.sources.count
                                   ? &file->map.sources.items[mapping->source].content
                                   : NULL;
    if (!text || !text->bytes)
        return false;
    const char *line = text->bytes + script_text_at_position(text, mapping->original).byte;
    return line[strcspn(line, "}\n")] == '}';
}

/* Given no map by a loader, webpack maps the loader's output line for line, under the name of its
 * input. Only the source's file can show that it has not. */
static bool may_map_loaders_output(struct source_file *file, const struct file_access *access)
{
    const struct mapping *last = NULL;
    vector_each (mapping, &file->map.mappings) {
        if (mapping->source == NO_INDEX)
            continue;
        int64_t skipped = last ? (int64_t)mapping->original.line - last->original.line -
                                     (mapping->generated.line - last->generated.line)
                               : 0;
        if (skipped < 0 || (skipped && !may_end_import(file, mapping)))
            return false;
        last = mapping;
    }
    const struct source_file *source =
        last ? source_file_trace(file, access, last->generated).file : NULL;
    return !source || !source->is_saved || source->has_other_lines;
}

/* Where the URL starts in the path of a module that webpack evaluates, after its bundle's folder if
 * that is known. NULL for any other script. */
static const char *webpack_url_in(const char *path)
{
    const char *url = strstr(path, "://");
    while (url && url > path && url[-1] != '/')
        url--;
    return url && starts_with(url, "webpack") ? url : NULL;
}

/* Returns the file's text if that is not what ran. */
static struct script_text load_text(struct script *script, const struct file_access *access)
{
    struct stat status;
    struct script_text *text = &script->file.text;
    struct script_text saved = read_script_text(access, script->file.path, &status);
    script->file.saved_at = status.st_mtime;
    if (script->flags & SCRIPT_IS_FILE && !text->bytes &&
        saved.size == (uint64_t)script->facts.file_size &&
        script_file_stamp(&status) == script->facts.file_stamp) {
        *text = saved;
        script->has_true_lines = true;
        return (struct script_text){0};
    }
    if (text->bytes && saved.bytes)
        script->has_true_lines = script->facts.first_line || script_text_keeps_lines(text, &saved);
    else
        script->has_true_lines = may_be_uncompiled(script->file.path);
    return saved;
}

char *script_load(struct script *script, const struct file_access *access)
{
    struct source_file *file = &script->file;
    access->context->activity->bytes += file->text.size;
    struct script_text saved = load_text(script, access);
    char *url =
        script->flags & SCRIPT_HAS_MAP && file->text.bytes ? map_url_in(&file->text, false) : NULL;
    const char *problem = NULL;
    if (url)
        problem = map_is_of_other_code(&file->text, &saved, url)
                      ? "the code that ran is not what the file now holds"
                      : source_file_load_map(file, access, url);
    if (url && file->map_path && !starts_with(url, "data:") && !map_fits_text(script, access)) {
        source_file_drop_map(file);
        problem = "it does not fit the file, so one of them changed after the build";
    }
    /* Evaluated code may give itself any name. Without a file, it has no lines to lose. */
    bool has_lost_lines = saved.bytes && !script->has_true_lines;
    script_text_free(&saved);
    free(url);
    const char *module_url = webpack_url_in(file->path);
    if (module_url) {
        if (file->map_path && may_map_loaders_output(file, access)) {
            source_file_drop_map(file);
            problem = "it may have the lines of a loader's output, as under webpack's eval-cheap "
                      "maps, or after a loader that makes no map";
        }
        char *given = file->path;
        file->path = url_to_path(module_url, given, access->root_fd);
        free(given);
    }
    /* Many packages are published without the maps that they name. */
    if (file->map_path || !file->text.bytes || strstr(file->path, "/node_modules/") ||
        (!problem && !has_lost_lines))
        return NULL;
    return problem ? xasprintf("The source map of %s was not used: %s. Its frames have %s.",
                               file->path, problem,
                               script->has_true_lines ? "the compiled names and lines" : "no lines")
                   : xasprintf("The frames of %s have no lines: the code that ran differs from the "
                               "file, and has no source map.",
                               file->path);
}

/* As a map counts it. A loader that wraps a script says where in the wrapper the script starts, and
 * a byte order mark is no column. */
static struct text_position reported(const struct script *script, struct text_place place)
{
    int64_t line = (int64_t)place.position.line + script->facts.first_line;
    int64_t column = place.position.column + (place.position.line ? 0 : first_column(script));
    return (struct text_position){MAX(line, 0), MAX(column, 0)};
}

static struct origin_in_source trace(struct script *script, const struct file_access *access,
                                     uint32_t byte)
{
    return source_file_trace(&script->file, access,
                             reported(script, script_text_at_byte(&script->file.text, byte)));
}

/* Returns whether the source's text can be had. */
static bool find_byte(struct origin_in_source origin, uint32_t *byte)
{
    if (!origin.file || !origin.file->text.bytes)
        return false;
    *byte = script_text_at_position(&origin.file->text, origin.position).byte;
    return true;
}

/* A name in one of the texts, or in a map. */
struct name {
    const char *bytes;
    int size;
};

static struct name whole_name(const char *text)
{
    return (struct name){text, (int)strnlen(text, MAX_REPLY_TEXT_BYTES)};
}

static struct name name_in(const struct source_file *file, struct word word)
{
    return (struct name){file->text.bytes + word.start, (int)word.size};
}

static bool names_equal(struct name a, struct name b)
{
    return a.size == b.size && memcmp(a.bytes, b.bytes, a.size) == 0;
}

/* What the source has in place of a word of the script. */
static struct name unminified(struct script *script, const struct file_access *access,
                              struct word word)
{
    struct origin_in_source origin = trace(script, access, word.start);
    uint32_t byte;
    /* Babel moves the body of `async function load` to `_load`, and maps that to the parameters. */
    if (word.size && origin.is_exact && script->file.text.bytes[word.start] == '_' &&
        find_byte(origin, &byte)) {
        struct name before = name_in(origin.file, word_before(origin.file->text.bytes, byte));
        if (before.size &&
            names_equal(before,
                        name_in(&script->file, (struct word){word.start + 1, word.size - 1})))
            return before;
    }
    if (word.size && origin.is_exact && origin.name && *origin.name)
        return whole_name(origin.name);
    if (word.size && origin.is_exact && find_byte(origin, &byte)) {
        struct word original = declared_name(origin.file->text.bytes, byte);
        if (original.size)
            return name_in(origin.file, original);
    }
    return name_in(&script->file, word);
}

/* Where a function's source starts. esbuild maps only the call in which it wraps a function. */
static struct origin_in_source trace_head(struct script *script, const struct file_access *access,
                                          uint32_t start)
{
    const char *text = script->file.text.bytes;
    uint32_t head = function_head(text, start), byte;
    struct origin_in_source call = trace(script, access, wrapping_call(text, head));
    if (call.is_exact && find_byte(call, &byte) && may_start_function(call.file->text.bytes, byte))
        return call;
    struct word before = word_before(text, start);
    return trace(script, access, word_is_among(text, before, " function ") ? before.start : start);
}

/* A compiler takes a function's name away when it wraps the function in a call, and a minifier when
 * it moves the function to its only use. Gives the class too, if the function is a field's value.
 */
static struct name lost_name(struct script *script, const struct file_access *access,
                             uint32_t start, struct name *class)
{
    struct origin_in_source origin = trace_head(script, access, start);
    uint32_t byte;
    if (!origin.is_exact || !find_byte(origin, &byte))
        return (struct name){"", 0};
    const char *source = origin.file->text.bytes;
    struct word declared = declared_name(source, byte);
    if (declared.size && word_is_among(source, word_before(source, declared.start), " function "))
        return name_in(origin.file, declared);
    if (declared.size && word_is_among(source, word_before(source, declared.start), " async ") &&
        strchr("(<", source[declared.start + declared.size])) {
        *class = name_in(origin.file, source_file_class_at(origin.file, declared.start));
        return name_in(origin.file, declared);
    }
    /* `(row) =>` is minified to `row=>`. */
    struct word variable = assigned_name(source, byte - (byte && source[byte - 1] == '('));
    if (!variable.size || (variable.start && source[variable.start - 1] == '.'))
        return (struct name){"", 0};
    *class = name_in(origin.file, source_file_class_at(origin.file, variable.start));
    return name_in(origin.file, variable);
}

/* A computed key is in brackets of its own, but belongs to the class around them. */
static struct word class_of_key(struct source_file *file, uint32_t byte)
{
    return source_file_class_at(file, byte - (byte && file->text.bytes[byte - 1] == '['));
}

/* The source is asked first, since old targets have no classes, and minifiers drop their names. */
static struct name class_at(struct script *script, const struct file_access *access, uint32_t byte)
{
    struct origin_in_source origin = trace(script, access, byte);
    uint32_t original;
    struct word word = {0};
    if (find_byte(origin, &original))
        word = class_of_key(origin.file, original);
    return word.size ? name_in(origin.file, word)
                     : unminified(script, access, class_of_key(&script->file, byte));
}

/* A compiler makes up names for a default export and a private method, and a minifier drops them.
 * Both still map the first parameter. Returns NULL if that leads to no name. */
static char *name_by_parameter(struct script *script, const struct file_access *access,
                               uint32_t start)
{
    const char *text = script->file.text.bytes;
    struct origin_in_source origin = trace(script, access, start + (text[start] == '('));
    uint32_t byte;
    if (!origin.is_exact || !find_byte(origin, &byte))
        return NULL;
    struct word word = name_before_parameter(origin.file->text.bytes, byte);
    struct name own = name_in(origin.file, word);
    if (!own.size || *own.bytes != '#')
        return own.size ? xstrndup(own.bytes, own.size) : NULL;
    struct name class = name_in(origin.file, source_file_class_at(origin.file, word.start));
    return class.size ? xasprintf("%.*s.%.*s", class.size, class.bytes, own.size, own.bytes) : NULL;
}

/* Babel turns `get size()` into `function get()`, and tsc into `get: function ()`. Returns NULL
 * unless the word is such a name. */
static char *name_of_accessor(struct script *script, const struct file_access *access,
                              uint32_t start, struct word word)
{
    if (!word_is_among(script->file.text.bytes, word, " get set "))
        return NULL;
    struct origin_in_source origin = trace(script, access, word.start);
    if (!origin.is_exact)
        origin = trace_head(script, access, start);
    uint32_t byte;
    if (!origin.is_exact || !find_byte(origin, &byte))
        return NULL;
    const char *source = origin.file->text.bytes;
    struct word declared = declared_name(source, byte);
    if (!declared.size || !word_is_among(source, word_before(source, declared.start), " get set "))
        return NULL;
    struct name kind = name_in(&script->file, word), own = name_in(origin.file, declared);
    struct name class = name_in(origin.file, source_file_class_at(origin.file, declared.start));
    return xasprintf("%.*s %.*s%s%.*s", kind.size, kind.bytes, class.size, class.bytes,
                     class.size ? "." : "", own.size, own.bytes);
}

/* V8 leaves a function with a computed key nameless, or names it after a variable nearby. Returns
 * NULL unless the function has such a key. */
static char *name_by_key(struct script *script, const struct file_access *access, uint32_t start)
{
    const char *text = script->file.text.bytes;
    struct word key = computed_key(text, start);
    if (!key.size)
        return NULL;
    struct name own = name_in(&script->file, key);
    struct origin_in_source origin = trace(script, access, key.start + 1);
    uint32_t byte;
    if (find_byte(origin, &byte)) {
        struct word original =
            bracketed_at(origin.file->text.bytes, byte - (byte && origin.is_exact));
        own = original.size ? name_in(origin.file, original) : own;
    }
    struct word kind = word_before(text, key.start);
    bool is_accessor = word_is_among(text, kind, " get set ");
    struct name class = class_at(script, access, key.start + 1);
    return xasprintf("%s%.*s%s%.*s",
                     !is_accessor              ? ""
                     : text[kind.start] == 'g' ? "get "
                                               : "set ",
                     class.size, class.bytes, class.size ? "." : "", own.size, own.bytes);
}

/* V8 names `a.b.c = function` after all three words, of which a minifier changes the first. Cuts
 * that one off the qualifier, and returns what the source has in its place. */
static struct name take_root(struct script *script, const struct file_access *access,
                             struct word property, struct name *qualifier)
{
    struct word root = root_of_property(script->file.text.bytes, property);
    struct origin_in_source origin = trace(script, access, root.start);
    uint32_t byte;
    if (!root.size || (int)root.size >= qualifier->size ||
        memcmp(qualifier->bytes, script->file.text.bytes + root.start, root.size + 1) != 0 ||
        !origin.is_exact || !find_byte(origin, &byte))
        return (struct name){"", 0};
    struct word original = declared_name(origin.file->text.bytes, byte);
    if (!original.size || origin.file->text.bytes[original.start + original.size] != '.')
        return (struct name){"", 0};
    *qualifier = (struct name){qualifier->bytes + root.size, qualifier->size - (int)root.size};
    return name_in(origin.file, original);
}

/* V8's name is a word, before which may be `get `, `set `, or what it was assigned to and a dot. */
static char *name_function(struct script *script, const struct file_access *access, uint32_t start,
                           const char *given)
{
    const char *text = script->file.text.bytes;
    int accessor = starts_with(given, "get ") || starts_with(given, "set ") ? strlen("get ") : 0;
    struct word word = function_name(text, start);
    char *written = accessor ? NULL : name_by_parameter(script, access, start) ?: name_of_accessor(script, access, start, word);
    if (written || (written = name_by_key(script, access, start)))
        return written;
    const char *dot = *given == '[' ? NULL : strrchr(given, '.');
    struct name own = whole_name(dot ? dot + 1 : given + accessor);
    bool is_written = word.size && names_equal(own, name_in(&script->file, word));
    /* V8 names the function in `f = a ? b : () => {}` too. */
    struct word variable = *given ? variable_before(text, start, given) : (struct word){0};
    struct name class = {"", 0};
    if (is_written && starts_with(given, "_callee") && script->file.map_path) {
        /* Babel gives this name to every async function. */
        if (!(own = lost_name(script, access, word.start, &class)).size)
            return xstrdup(ANONYMOUS_FUNCTION);
    } else if (is_written)
        own = unminified(script, access, word);
    else if (variable.size)
        own = unminified(script, access, variable);
    else if (!*given && !(own = lost_name(script, access, start, &class)).size)
        return xstrdup(ANONYMOUS_FUNCTION);

    /* A minifier turns `export function price` into `t.price = function`. */
    struct name declared = dot ? lost_name(script, access, start, &class) : (struct name){"", 0};
    if (declared.size && names_equal(declared, own))
        dot = NULL;

    /* Most functions are not methods, and for those the text need not be searched for classes. */
    bool is_plain =
        !script->file.map_path && word_is_among(text, word_before(text, word.start), " function ");
    if (!class.size && !is_plain)
        class = class_at(script, access, is_written ? word.start : start);
    if (!class.size) {
        struct name qualifier = {given, dot ? (int)(dot + 1 - given) : accessor};
        struct name root = take_root(script, access, word, &qualifier);
        return xasprintf("%.*s%.*s%.*s", root.size, root.bytes, qualifier.size, qualifier.bytes,
                         own.size, own.bytes);
    }
    if (word_is_among(text, word, " constructor ") || names_equal(own, class))
        return xstrndup(class.bytes, class.size);
    return xasprintf("%.*s%.*s.%.*s", accessor, given, class.size, class.bytes, own.size,
                     own.bytes);
}

static void add_position(struct script_answer *answer, struct text_position position)
{
    char *plain = answer->name;
    answer->name = xasprintf("%s@%u:%u", plain, position.line + 1, position.column + 1);
    free(plain);
}

/* A profile tells namesakes apart by their lines, so those of one line need different names. Their
 * order outlasts an edit, as their columns would not. The first line has the top level too. */
static void tell_from_neighbours(struct script_answer *answer, const char *text, uint32_t start,
                                 struct text_position position)
{
    if (position.column >= MINIFIED_COLUMN) {
        add_position(answer, position);
    } else if (start && strcmp(answer->name, ANONYMOUS_FUNCTION) == 0) {
        unsigned earlier = count_nameless_on_line(text, start) + !position.line;
        if (earlier) {
            free(answer->name);
            answer->name = xasprintf(ANONYMOUS_FUNCTION "#%u", earlier + 1);
        }
    }
}

/* No map says where the function came from, so it stays in the script. */
static void place_in_script(struct script *script, struct text_place start, struct text_place place,
                            struct script_answer *answer)
{
    struct text_position position = reported(script, start);
    answer->file = script->file.path;
    if (script->has_true_lines)
        answer->place = (struct reply_place){position.line + 1, reported(script, place).line + 1};
    if (start.byte && !script->has_true_lines && strcmp(answer->name, ANONYMOUS_FUNCTION) == 0)
        add_position(answer, position);
    else
        tell_from_neighbours(answer, script->file.text.bytes, start.byte, position);
}

/* A helper's functions have names such as `step`, which only the helper's tells from a user's. */
static char *name_with_helper(struct script *script, const struct file_access *access,
                              uint32_t start, const char *given)
{
    struct name helper = name_in(&script->file, enclosing_helper(script->file.text.bytes, start));
    if (!helper.size)
        return name_function(script, access, start, given);
    if (!*given || names_equal(helper, whole_name(given)))
        return xstrndup(helper.bytes, helper.size);
    return xasprintf("%.*s.%s", helper.size, helper.bytes, given);
}

/* A function that a compiler rewrote may have no mapping before its first statement. Returns that
 * statement's source if the place comes before it, and otherwise NULL. */
static struct source_file *source_of_prologue(struct script *script,
                                              const struct file_access *access, uint32_t start,
                                              uint32_t place)
{
    const char *text = script->file.text.bytes, *end = strchr(text + start, ')');
    if (!script->file.map_path || !start || text[start] != '(' || !end)
        return NULL;
    const char *body = end + 1 + strspn(end + 1, " ");
    if (*body++ != '{')
        return NULL;
    uint32_t statement = body + strspn(body, " \t\r\n") - text;
    return place < statement ? trace(script, access, statement).file : NULL;
}

bool script_answer(struct script *script, const struct file_access *access,
                   const struct script_question *question, struct script_answer *answer)
{
    struct script_text *text = &script->file.text;
    if (!text->bytes)
        return false;
    struct text_place start = script_text_at_offset(text, question->start);
    /* V8 names a callback after the first variable that a later argument assigns to. */
    const char *name = is_passed_on(text->bytes, start.byte) ? "" : question->name;
    /* From Node 24, V8 names a class's static code as it does the constructor. */
    const char *head = text->bytes + start.byte;
    if (start.byte && (starts_with(head, "static ") || starts_with(head, "static{")))
        name = "<static_initializer>";
    bool is_made_up = !*name || name[strlen(name) - 1] == '$';
    uint32_t owner = is_made_up ? owner_of_body(text->bytes, start.byte) : start.byte;
    struct word word = owner == start.byte ? (struct word){0} : function_name(text->bytes, owner);
    char *given = word.size ? xstrndup(text->bytes + word.start, word.size) : xstrdup(name);
    start = script_text_at_byte(text, owner);
    struct text_place place = script_text_at_offset(text, question->offset);
    struct origin_in_source here = trace(script, access, place.byte);
    struct origin_in_source first = trace(script, access, start.byte);
    *answer = (struct script_answer){
        .name = start.byte ? name_with_helper(script, access, start.byte, given)
                           : xstrdup(*given ? given : ANONYMOUS_FUNCTION)};
    free(given);

    /* A bundle's top level, and a wrapper around it, have code from each of its sources. */
    if (here.file && (!start.byte || !first.file))
        first = (struct origin_in_source){.file = here.file};
    if (!first.file)
        first = (struct origin_in_source){
            .file = source_of_prologue(script, access, start.byte, place.byte)};
    if (!first.file) {
        place_in_script(script, start, place, answer);
        return true;
    }
    answer->file = first.file->path;
    if (first.file->has_other_lines) {
        if (start.byte && strcmp(answer->name, ANONYMOUS_FUNCTION) == 0)
            add_position(answer, first.position);
        return true;
    }
    if (first.file->text.bytes)
        tell_from_neighbours(answer, first.file->text.bytes,
                             script_text_at_position(&first.file->text, first.position).byte,
                             first.position);
    answer->place = (struct reply_place){first.position.line + 1,
                                         here.file == first.file ? here.position.line + 1 : 0};
    return true;
}
