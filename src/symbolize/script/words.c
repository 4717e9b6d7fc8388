#include "symbolize/script/words.h"

#include "util/text.h"

enum { MAX_WORD_BYTES = 256, MAX_TYPE_BYTES = 256 };

bool word_is_among(const char *text, struct word word, const char *words)
{
    const char *start = text + word.start;
    for (const char *at = words; word.size && (at = strchr(at + 1, *start));)
        if (at[-1] == ' ' && strncmp(at, start, word.size) == 0 && at[word.size] == ' ')
            return true;
    return false;
}

static uint32_t skip_back(const char *text, uint32_t byte, const char *skipped)
{
    while (byte && text[byte - 1] && strchr(skipped, text[byte - 1]))
        byte--;
    return byte;
}

struct word word_before(const char *text, uint32_t byte)
{
    uint32_t end = skip_back(text, byte, " \t\r\n"), start = end;
    while (start && end - start < MAX_WORD_BYTES && is_word_byte(text[start - 1]))
        if (text[--start] == '#') /* a minifier writes `static#name` */
            break;
    return (struct word){start, end - start};
}

static struct word word_at(const char *text, uint32_t byte)
{
    struct word word = {byte + strspn(text + byte, " \t*"), 0};
    while (word.size < MAX_WORD_BYTES && is_word_byte(text[word.start + word.size]))
        word.size++;
    return word;
}

struct word declared_name(const char *text, uint32_t byte)
{
    static const char modifiers[] = " export default declare abstract public protected private "
                                    "static override readonly async get set const let var "
                                    "function class ";
    struct word word = word_at(text, byte), next;
    while (word_is_among(text, word, modifiers) &&
           (next = word_at(text, word.start + word.size)).size)
        word = next;
    return word_is_among(text, word, " function class ") ? (struct word){0} : word;
}

static bool starts_line(const char *text, uint32_t byte)
{
    byte = skip_back(text, byte, " \t");
    return !byte || text[byte - 1] == '\n';
}

/* In `const handle: Handler<Request> = `, the word before the sign belongs to the type. */
static struct word name_before_type(const char *text, uint32_t sign)
{
    static const char declarers[] = " const let var public protected private readonly static ";
    for (uint32_t at = sign; at && sign - at < MAX_TYPE_BYTES && !strchr("\n;", text[at]); at--) {
        struct word name = text[at] == ':' ? word_before(text, at) : (struct word){0};
        if (name.size && (starts_line(text, name.start) ||
                          word_is_among(text, word_before(text, name.start), declarers)))
            return name;
    }
    return (struct word){0};
}

/* What is between the quotes that end at a byte. */
static struct word quoted_before(const char *text, uint32_t end)
{
    if (end < 2 || !strchr("'\"", text[end - 1]))
        return (struct word){0};
    for (uint32_t at = end - 1; at && end - at < MAX_WORD_BYTES && text[at] != '\n'; at--)
        if (text[at - 1] == text[end - 1])
            return (struct word){at, end - 1 - at};
    return (struct word){0};
}

struct word assigned_name(const char *text, uint32_t byte)
{
    struct word last = word_before(text, byte);
    if (word_is_among(text, last, " async "))
        byte = last.start;
    uint32_t sign = skip_back(text, byte, " \t\r\n");
    if (!sign-- || (text[sign] != '=' && text[sign] != ':'))
        return (struct word){0};
    struct word typed = text[sign] == '=' ? name_before_type(text, sign) : (struct word){0};
    struct word key = text[sign] == ':' ? quoted_before(text, sign) : (struct word){0};
    struct word name = typed.size ? typed : key.size ? key : word_before(text, sign);
    /* A colon may also be that of a condition, which no brace or comma comes before. */
    uint32_t before = skip_back(text, name.start - (key.size > 0), " \t\r\n");
    bool is_property = before && strchr("{,", text[before - 1]);
    return text[sign] == '=' || is_property ? name : (struct word){0};
}

struct word variable_before(const char *text, uint32_t byte, const char *name)
{
    for (uint32_t at = byte; at && byte - at < MAX_WORD_BYTES; at--) {
        if (text[at] != '=' || text[at + 1] == '=' || text[at + 1] == '>')
            continue;
        struct word word = word_before(text, skip_back(text, at, "?|&"));
        if (word.size == strlen(name) && memcmp(text + word.start, name, word.size) == 0)
            return word;
    }
    return (struct word){0};
}

struct word function_name(const char *text, uint32_t start)
{
    /* The constructor of a class that declares none starts where the class does. */
    if (word_is_among(text, word_at(text, start), " class ")) {
        struct word class = declared_name(text, start);
        if (class.size && !word_is_among(text, class, " extends "))
            return class;
    }
    struct word word = word_before(text, skip_back(text, start, " *"));
    if (word_is_among(text, word, " function "))
        return assigned_name(text, word.start);
    if (!word.size || word_is_among(text, word, " async return default yield await "))
        return assigned_name(text, start);
    return word;
}

struct word bracketed_at(const char *text, uint32_t byte)
{
    uint32_t size = text[byte] == '[' ? 1 + strcspn(text + byte + 1, "[]\n") : 0;
    bool is_whole = size > 1 && size < MAX_WORD_BYTES && text[byte + size] == ']';
    return is_whole ? (struct word){byte, size + 1} : (struct word){0};
}

struct word computed_key(const char *text, uint32_t start)
{
    uint32_t end = skip_back(text, function_head(text, start), " ");
    bool is_value = end && text[end - 1] == ':';
    end = skip_back(text, end - is_value, " ");
    if (!end || text[end - 1] != ']')
        return (struct word){0};
    uint32_t at = end - 1;
    while (at && end - at < MAX_WORD_BYTES && text[at] != '[')
        at--;
    struct word key = bracketed_at(text, at);
    /* A colon may also be that of a condition, which no brace or comma comes before. */
    uint32_t before = skip_back(text, at, " \t\r\n");
    bool is_key = !is_value || (before && strchr("{,", text[before - 1]));
    return is_key && key.start + key.size == end ? key : (struct word){0};
}

struct word root_of_property(const char *text, struct word property)
{
    while (property.size && property.start && text[property.start - 1] == '.')
        property = word_before(text, property.start - 1);
    return property;
}

uint32_t function_head(const char *text, uint32_t start)
{
    for (struct word word; word_is_among(
             text, word = word_before(text, skip_back(text, start, " *")), " function async ");)
        start = word.start;
    return start;
}

bool is_passed_on(const char *text, uint32_t start)
{
    if (word_is_among(text, word_at(text, start), " class "))
        return false;
    uint32_t at = skip_back(text, function_head(text, start), " \t\r\n");
    if (at < 2 || text[at - 1] != '(')
        return at && text[at - 1] == ',';
    return is_word_byte(text[at - 2]) || text[at - 2] == ')' || text[at - 2] == ']';
}

uint32_t wrapping_call(const char *text, uint32_t head)
{
    static const char pure[] = "/* @__PURE__ */ ";
    struct word callee =
        head && text[head - 1] == '(' ? word_before(text, head - 1) : (struct word){0};
    /* Babel's `_regenerator().m(` is mapped to no particular place. */
    if (!callee.size || (callee.start > 1 && starts_with(text + callee.start - 2, ").")))
        return head;
    bool is_pure =
        callee.start >= strlen(pure) && starts_with(text + callee.start - strlen(pure), pure);
    return callee.start - is_pure * strlen(pure);
}

bool may_start_function(const char *text, uint32_t byte)
{
    struct word word = word_at(text, byte);
    const char *next = text + word.start + word.size;
    return word.size ? word_is_among(text, word, " function async ") ||
                           starts_with(next + strspn(next, " "), "=>")
                     : *next == '(' || *next == '<';
}

/* Where the parameters start that end at a byte, or 0 if that is before the floor. */
static uint32_t parameters_before(const char *text, uint32_t floor, uint32_t end)
{
    uint32_t at = skip_back(text, end, " ");
    if (!at || text[at - 1] != ')')
        return word_before(text, at).start;
    for (int depth = 0; at-- > floor;)
        if (!(depth += (text[at] == ')') - (text[at] == '(')))
            return at;
    return 0;
}

unsigned count_nameless_on_line(const char *text, uint32_t start)
{
    uint32_t end = function_head(text, start), line = end;
    while (line && text[line - 1] != '\n')
        line--;
    unsigned count = 0;
    for (uint32_t at = line; at < end; at++) {
        const char *closer =
            text[at] == '"' || text[at] == '\'' ? memchr(text + at + 1, text[at], end - at) : NULL;
        if (closer) {
            at = closer - text;
        } else if (starts_with(text + at, "=>")) {
            count += !assigned_name(text, parameters_before(text, line, at)).size;
        } else if (is_word_byte(text[at])) {
            struct word word = word_at(text, at);
            count += word_is_among(text, word, " function ") && !declared_name(text, at).size &&
                     !assigned_name(text, at).size;
            at += word.size - 1;
        }
    }
    return count;
}

struct word enclosing_helper(const char *text, uint32_t start)
{
    enum { MAX_HELPER_BYTES = 8192 };
    for (uint32_t at = start; start - at < MAX_HELPER_BYTES; at--) {
        if (at && (text[at - 1] != '\n' || text[at] == ' '))
            continue;
        struct word name = declared_name(text, at);
        /* Without the spaces, the program's own code may follow on the helper's line. */
        const char *after = text + name.start + name.size;
        bool is_spaced = starts_with(text + at, "function ")
                             ? starts_with(after + strcspn(after, ")"), ") {")
                             : starts_with(text + at, "var __") && *after == ' ';
        bool is_helper = word_is_among(text, name,
                                       " __awaiter __generator __asyncGenerator __asyncValues "
                                       "__asyncDelegator __async _asyncToGenerator "
                                       "_async_to_generator _ts_generator _regenerator "
                                       "_regeneratorRuntime _regeneratorDefine2 "
                                       "_createForOfIteratorHelper ");
        return is_helper && is_spaced ? name : (struct word){0};
    }
    return (struct word){0};
}

struct word name_before_parameter(const char *text, uint32_t parameter)
{
    uint32_t start = skip_back(text, parameter, " \t\r\n");
    if (!start-- || text[start] != '(')
        return (struct word){0};
    struct word word = word_before(text, skip_back(text, start, " *"));
    struct word before = word_before(text, skip_back(text, word.start, " *"));
    if (!word_is_among(text, word, " function "))
        return text[word.start] == '#' || word_is_among(text, before, " function ")
                   ? word
                   : (struct word){0};
    if (word_is_among(text, before, " async "))
        before = word_before(text, before.start);
    return word_is_among(text, before, " default ") ? before : (struct word){0};
}

/* Babel runs a body by `_regenerator().w(` or `_regeneratorRuntime().wrap(`. Given where the
 * argument starts, returns where that call starts; or else 0. */
static uint32_t find_regenerator(const char *text, uint32_t argument)
{
    struct word method = word_before(text, skip_back(text, argument, "("));
    struct word helper = word_before(text, skip_back(text, method.start, "()."));
    return word_is_among(text, method, " w wrap ") &&
                   word_is_among(text, helper, " _regenerator _regeneratorRuntime ")
               ? helper.start
               : 0;
}

/* In `__awaiter(this, void 0, void 0, function* ()`, returns where the call starts; or else 0. */
static uint32_t find_async_helper(const char *text, uint32_t start)
{
    struct word keyword = word_before(text, skip_back(text, start, " *"));
    if (keyword.size && text[keyword.start + keyword.size - 1] == '$') /* as in older Babel's */
        keyword = word_before(text, keyword.start);
    if (!word_is_among(text, keyword, " function "))
        return 0;
    uint32_t regenerator = find_regenerator(text, keyword.start);
    if (regenerator)
        return regenerator;
    uint32_t at = keyword.start, count = 0;
    for (struct word argument;; count++, at = argument.start) {
        argument = word_before(text, skip_back(text, at, ", "));
        if (!word_is_among(text, argument, " this void 0 null arguments "))
            break;
    }
    if (!at || text[at - 1] != '(')
        return 0;
    struct word helper = word_before(text, at - 1);
    bool is_minified = count > 1 && memchr(text + keyword.start, '*', start - keyword.start);
    if (!is_minified &&
        !word_is_among(text, helper, " __awaiter __generator _async_to_generator _ts_generator "))
        return 0;
    bool has_module = helper.start && text[helper.start - 1] == '.';
    return has_module ? word_before(text, helper.start - 1).start : helper.start;
}

/* Returns where the function starts that does nothing but return this call; or else 0. */
static uint32_t find_returner(const char *text, uint32_t call)
{
    enum { MAX_HEADING_BYTES = 1024 };
    uint32_t floor = call > MAX_HEADING_BYTES ? call - MAX_HEADING_BYTES : 0, at = call;
    if (word_is_among(text, word_before(text, call), " return ")) {
        while (at > floor && !strchr("{}", text[at])) /* past the variables of the body */
            at--;
        if (text[at] != '{')
            return 0;
    }
    at = skip_back(text, at, " \t\r\n");
    bool is_arrow = at > 1 && memcmp(text + at - 2, "=>", 2) == 0;
    if (is_arrow)
        return parameters_before(text, floor, at - 2);
    return at && text[at - 1] == ')' ? parameters_before(text, floor, at) : 0;
}

uint32_t owner_of_body(const char *text, uint32_t start)
{
    enum { MAX_HELPERS = 2 }; /* without generators either, a second helper stands for those */
    for (int i = 0; i < MAX_HELPERS; i++)
        start = find_returner(text, find_async_helper(text, start)) ?: start;
    return start;
}
