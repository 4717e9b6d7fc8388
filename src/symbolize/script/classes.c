/* This is no parser: it knows comments, literals and brackets, and the word `class`. Whether a
 * slash starts a regular expression is told by the token before it, and a quote that its line does
 * not close, as in JSX, starts nothing. */
#include "symbolize/script/classes.h"

#include "common/macros.h"

enum { MAX_DEPTH = 4096, MAX_REGEXP_BYTES = 4096 };

struct bracket {
    char kind;              /* as it is written, or a backquote for a template's `${` */
    bool is_condition;      /* a statement follows it, as after `if (...)` */
    struct word class_name; /* of the class whose body it opens */

    /* Of a class inside it, between the word `class` and the body: */
    bool has_heading;
    uint32_t open_angles;
    struct word heading_name;
    struct word derived_name; /* of the class that extends it, whose body follows its own */
};

struct scanner {
    const char *text;
    uint32_t at, size;
    uint32_t last_end;    /* of the last token */
    uint32_t plain_until; /* no quote before here starts a string */
    bool follows_value;
    VECTOR(struct bracket) open; /* the first stands for the whole text */
    uint32_t stretch_start;
    class_outline outline;
};

static struct bracket *innermost(struct scanner *scanner)
{
    return &scanner->open.items[scanner->open.count - 1];
}

static struct word last_word(const struct scanner *scanner)
{
    struct word word = word_before(scanner->text, scanner->last_end);
    return word.start && scanner->text[word.start - 1] == '.' ? (struct word){0} : word;
}

static void end_stretch(struct scanner *scanner)
{
    struct word name = innermost(scanner)->class_name;
    if (name.size)
        vector_push(&scanner->outline,
                    (struct class_stretch){scanner->stretch_start, scanner->at, name});
    scanner->stretch_start = scanner->at;
}

static void open_bracket(struct scanner *scanner, char kind)
{
    struct bracket *outer = innermost(scanner), bracket = {.kind = kind};
    if (kind == '{' && outer->has_heading && !outer->open_angles) {
        bracket.class_name = outer->heading_name;
        outer->has_heading = outer->derived_name.size != 0;
        outer->heading_name = outer->derived_name;
        outer->derived_name = (struct word){0};
    }
    /* The last letter rules out most words, and calls are too many to look each one up. */
    char last = scanner->last_end ? scanner->text[scanner->last_end - 1] : '\0';
    bracket.is_condition = kind == '(' && (last == 'f' || last == 'e' || last == 'r') &&
                           word_is_among(scanner->text, last_word(scanner), " if while for ");
    end_stretch(scanner);
    if (scanner->open.count < MAX_DEPTH)
        vector_push(&scanner->open, bracket);
    scanner->follows_value = false;
}

/* From the opening backquote, or from the end of a substitution. */
static void skip_template(struct scanner *scanner)
{
    scanner->follows_value = true;
    while (scanner->at < scanner->size) {
        char byte = scanner->text[scanner->at++];
        if (byte == '`')
            return;
        if (byte == '$' && scanner->text[scanner->at] == '{') {
            scanner->at++;
            open_bracket(scanner, '`');
            return;
        }
        scanner->at += byte == '\\' && scanner->at < scanner->size;
    }
}

/* Braces outrank the other brackets, so that a stray one of those does no lasting harm. */
static void close_bracket(struct scanner *scanner, char closer)
{
    size_t depth = scanner->open.count - 1;
    while (closer == '}' && depth && strchr("([", scanner->open.items[depth].kind))
        depth--;
    struct bracket closed = scanner->open.items[depth];
    scanner->follows_value = closer != '}' && !closed.is_condition;
    if (!depth || (closer != '}' && !strchr("([", closed.kind)))
        return;
    end_stretch(scanner);
    scanner->open.count = depth;
    if (closed.kind == '`')
        skip_template(scanner);
}

static void skip_string(struct scanner *scanner, char quote)
{
    const char *text = scanner->text;
    uint32_t at = scanner->at;
    if (at < scanner->plain_until)
        return;
    while (at < scanner->size && text[at] != quote && text[at] != '\n')
        at += text[at] != '\\' ? 1 : text[at + 1] == '\r' ? 3 : 2;
    if (at < scanner->size && text[at] == quote)
        scanner->at = at + 1;
    else
        scanner->plain_until = at;
    scanner->follows_value = true;
}

static void scan_slash(struct scanner *scanner)
{
    static const char operators[] = " return typeof case in of instanceof void throw else do "
                                    "yield await delete default ";
    const char *text = scanner->text;
    uint32_t at = scanner->at, end = MIN(at + MAX_REGEXP_BYTES, scanner->size);
    bool is_in_tag =
        (at > 1 && text[at - 2] == '<') || (text[at] == '>' && at > 1 && text[at - 2] == '}');
    bool divides = scanner->follows_value && !word_is_among(text, last_word(scanner), operators);
    scanner->follows_value = false;
    if (divides || is_in_tag)
        return;
    for (bool is_in_set = false; at < end && text[at] != '\n'; at += 1 + (text[at] == '\\')) {
        if (text[at] == '/' && !is_in_set) {
            scanner->at = at + 1;
            scanner->follows_value = true;
            return;
        }
        is_in_set = text[at] == '[' || (is_in_set && text[at] != ']');
    }
}

static void begin_heading(struct scanner *scanner, uint32_t keyword)
{
    const char *text = scanner->text;
    char next = text[scanner->at + strspn(text + scanner->at, " \t\r\n")];
    if ((keyword && text[keyword - 1] == '.') || (next != '{' && !is_word_byte(next)))
        return;
    struct bracket *outer = innermost(scanner);
    struct word name = declared_name(text, keyword);
    /* A bundler gives a class that refers to itself a second name: `var Shape = class _Shape`. */
    struct word variable = assigned_name(text, keyword);
    bool is_second = variable.size && name.size == variable.size + 1 && text[name.start] == '_';
    bool is_named = name.size && !word_is_among(text, name, " extends implements ");
    struct word before = word_before(text, keyword);
    if (word_is_among(text, before, " default "))
        variable = before;
    bool is_base = outer->has_heading && word_is_among(text, before, " extends ");
    outer->derived_name = is_base ? outer->heading_name : (struct word){0};
    outer->heading_name = is_named && !is_second ? name : variable;
    outer->has_heading = true;
    outer->open_angles = 0;
}

static void scan_word(struct scanner *scanner)
{
    uint32_t start = scanner->at - 1;
    while (is_word_byte(scanner->text[scanner->at]))
        scanner->at++;
    scanner->follows_value = true;
    if (scanner->at - start == strlen("class") &&
        memcmp(scanner->text + start, "class", strlen("class")) == 0)
        begin_heading(scanner, start);
}

static void scan_operator(struct scanner *scanner, char byte)
{
    struct bracket *outer = innermost(scanner);
    const char *before = scanner->at > 1 ? scanner->text + scanner->at - 2 : "";
    outer->open_angles += byte == '<';
    outer->open_angles -= byte == '>' && *before != '=' && outer->open_angles;
    outer->has_heading &= byte != ';';
    /* `i++ / 2` and TypeScript's `size! / 2` divide. */
    scanner->follows_value = ((byte == '+' || byte == '-') && *before == byte) ||
                             (byte == '!' && scanner->follows_value && is_word_byte(*before));
}

/* Returns false if there is none at the slash that was just read. */
static bool skip_comment(struct scanner *scanner)
{
    const char *at = scanner->text + scanner->at, *text_end = scanner->text + scanner->size;
    if (*at != '/' && *at != '*')
        return false;
    const char *closer = *at == '/' ? "\n" : "*/";
    const char *end = memmem(at + 1, text_end - at - 1, closer, strlen(closer));
    scanner->at = end ? end + strlen(closer) - scanner->text : scanner->size;
    return true;
}

class_outline classes_find(const char *text, size_t size)
{
    struct scanner scanner = {.text = text, .size = size};
    vector_push(&scanner.open, (struct bracket){.kind = '{'});
    while (scanner.at < size) {
        char byte = text[scanner.at++];
        if ((uint8_t)byte <= ' ' || (byte == '/' && skip_comment(&scanner)))
            continue;
        if (is_word_byte(byte))
            scan_word(&scanner);
        else if (byte == '(' || byte == '[' || byte == '{')
            open_bracket(&scanner, byte);
        else if (byte == ')' || byte == ']' || byte == '}')
            close_bracket(&scanner, byte);
        else if (byte == '"' || byte == '\'')
            skip_string(&scanner, byte);
        else if (byte == '`')
            skip_template(&scanner);
        else if (byte == '/')
            scan_slash(&scanner);
        else
            scan_operator(&scanner, byte);
        scanner.last_end = scanner.at;
    }
    vector_free(&scanner.open);
    return scanner.outline;
}

static int compare_with_stretch(const void *key, const void *item)
{
    const struct class_stretch *stretch = item;
    uint32_t byte = *(const uint32_t *)key;
    return (byte >= stretch->end) - (byte < stretch->start);
}

struct word class_of_member(const class_outline *outline, uint32_t byte)
{
    const struct class_stretch *found =
        outline->count
            ? bsearch(&byte, outline->items, outline->count, sizeof *found, compare_with_stretch)
            : NULL;
    return found ? found->name : (struct word){0};
}
