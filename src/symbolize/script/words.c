#include "symbolize/script/words.h"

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
        start--;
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

/* In `const handle: Handler<Request> = `, the word before the sign belongs to the type. */
static struct word name_before_type(const char *text, uint32_t sign)
{
    for (uint32_t at = sign; at && sign - at < MAX_TYPE_BYTES && !strchr("\n;", text[at]); at--) {
        struct word name = text[at] == ':' ? word_before(text, at) : (struct word){0};
        if (name.size && word_is_among(text, word_before(text, name.start),
                                       " const let var public protected private readonly "))
            return name;
    }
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
    struct word name = typed.size ? typed : word_before(text, sign);
    /* A colon may also be that of a condition, which no brace or comma comes before. */
    uint32_t before = skip_back(text, name.start, " \t\r\n");
    bool is_property = before && strchr("{,", text[before - 1]);
    return text[sign] == '=' || is_property ? name : (struct word){0};
}

struct word function_name(const char *text, uint32_t start)
{
    struct word word = word_before(text, skip_back(text, start, " *"));
    if (word_is_among(text, word, " function "))
        return assigned_name(text, word.start);
    if (!word.size || word_is_among(text, word, " async return default yield await "))
        return assigned_name(text, start);
    return word;
}

bool is_passed_on(const char *text, uint32_t start)
{
    if (word_is_among(text, word_at(text, start), " class "))
        return false;
    uint32_t at = skip_back(text, start, " \t\r\n*");
    for (struct word word; word_is_among(text, word = word_before(text, at), " function async ");)
        at = skip_back(text, word.start, " \t\r\n");
    if (at < 2 || text[at - 1] != '(')
        return at && text[at - 1] == ',';
    return is_word_byte(text[at - 2]) || text[at - 2] == ')' || text[at - 2] == ']';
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

/* In `__awaiter(this, void 0, void 0, function* ()`, returns where the call starts; or else 0. */
static uint32_t find_async_helper(const char *text, uint32_t start)
{
    struct word keyword = word_before(text, skip_back(text, start, " *"));
    if (!word_is_among(text, keyword, " function "))
        return 0;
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
    at = is_arrow ? skip_back(text, at - 2, " ") : at;
    if (!at || text[at - 1] != ')')
        return is_arrow ? word_before(text, at).start : 0;
    for (int depth = 0; at-- > floor;)
        if (!(depth += (text[at] == ')') - (text[at] == '(')))
            return at;
    return 0;
}

uint32_t owner_of_body(const char *text, uint32_t start)
{
    enum { MAX_HELPERS = 2 }; /* without generators either, a second helper stands for those */
    for (int i = 0; i < MAX_HELPERS; i++)
        start = find_returner(text, find_async_helper(text, start)) ?: start;
    return start;
}
