#include "symbolize/dotnet/method_name.h"

#include "util/text.h"

#include <ctype.h>
#include <stdlib.h>

bool dotnet_is_stub(const char *description)
{
    return (starts_with(description, "stub ") || starts_with(description, "stub<")) &&
           description[strlen(description) - 1] == '>';
}

/* Returns the first of the characters that is outside all brackets, or else the end. */
static const char *find_outside_brackets(const char *at, const char *end, const char *characters)
{
    for (int depth = 0; at < end && (depth > 0 || !strchr(characters, *at)); at++)
        depth += (*at == '<' || *at == '[') - (*at == '>' || *at == ']');
    return at;
}

static void append_part(struct name *name, const char *start, const char *end)
{
    if (name->length && start < end)
        name_append(name, ".");
    name_append_bytes(name, start, end - start);
}

/* The C# compiler names what it makes for a method "<METHOD>" and a suffix: "b__3_0" for a lambda,
 * "g__NAME|3_0" for a local function, and "d__3" for a state machine. */
static void append_suffix(struct name *name, const char *suffix, const char *end)
{
    if (starts_with(suffix, "g__")) {
        append_part(name, suffix + strlen("g__"), find_outside_brackets(suffix, end, "|"));
    } else if (starts_with(suffix, "b__")) {
        while (isdigit((unsigned char)end[-1]))
            end--;
        char lambda[48];
        int length = snprintf(lambda, sizeof lambda, "{lambda#%lu}", strtoul(end, NULL, 10) + 1);
        append_part(name, lambda, lambda + length);
    }
}

/* Appends a type's or a method's own name, less its type arguments. */
static void append_identifier(struct name *name, const char *start, const char *end)
{
    end = find_outside_brackets(start, end, "`[");
    const char *at = start + strspn(start, "<");
    size_t wrappers = at - start;
    const char *close = wrappers ? find_outside_brackets(at, end, ">") : end;
    append_part(name, at, close);
    while (close < end) {
        const char *suffix = close + 1;
        close = find_outside_brackets(suffix, end, ">");
        if (close - suffix > (ptrdiff_t)strlen("b__"))
            append_suffix(name, suffix, close);
    }
}

static bool append_method(const char *description, struct readable_name *name)
{
    const char *colons = strstr(description, "::"), *type = NULL;
    const char *signature_end = strrchr(description, ')');
    for (const char *at = description; colons && (at = strstr(at, "] ")) && at < colons; at++)
        type = at + strlen("] ");
    if (!type || !signature_end || signature_end < colons ||
        (signature_end[1] && signature_end[1] != '['))
        return false;
    for (const char *end; type < colons; type = end + 1) {
        end = find_outside_brackets(type, colons, "+");
        append_identifier(&name->shown, type, end);
    }
    const char *method = colons + strlen("::");
    append_identifier(&name->shown, method, find_outside_brackets(method, signature_end, "("));
    name_append_bytes(&name->full, description, signature_end + 1 - description);
    return name->shown.length > 0;
}

enum function_kind dotnet_method_name(const char *description, struct readable_name *name)
{
    name_clear(&name->shown);
    name_clear(&name->full);
    /* All stubs have one name, since their own would depend on when the map was turned on, or
     * on whether they were precompiled. */
    if (dotnet_is_stub(description) || strstr(description, "::IL_STUB_")) {
        name_append(&name->shown, "(runtime stub)");
    } else if (!append_method(description, name)) {
        name_clear(&name->full);
        name_append(&name->shown, description);
        return FUNCTION_JIT;
    }
    return FUNCTION_DOTNET;
}
