#include "symbolize/names/names.h"

#include "common/macros.h"

#include <ctype.h>
#include <setjmp.h>
#include <string.h>

void name_clear(struct name *name)
{
    name->length = 0;
    name->text[0] = '\0';
}

void name_append_bytes(struct name *name, const char *text, size_t length)
{
    length = MIN(length, sizeof name->text - 1 - name->length);
    memcpy(name->text + name->length, text, length);
    name->length += length;
    name->text[name->length] = '\0';
}

void name_append(struct name *name, const char *text)
{
    name_append_bytes(name, text, strlen(text));
}

struct printing {
    struct name *name;
    jmp_buf when_full;
};

/* Back-references let a short symbol stand for gigabytes of text. */
static void print_until_full(const char *text, size_t length, void *context)
{
    struct printing *printing = context;
    if (!text) /* an empty Rust identifier */
        return;
    name_append_bytes(printing->name, text, length);
    if (printing->name->length == MAX_NAME_BYTES - 1)
        longjmp(printing->when_full, 1);
}

bool name_demangle(struct name *name, demangler *demangle, const char *symbol, int options)
{
    struct printing printing = {.name = name};
    if (setjmp(printing.when_full) || demangle(symbol, options, print_until_full, &printing))
        return true;
    name_clear(name);
    return false;
}

/* The length of "operator<<" and its kin at the start of an identifier, or 0. */
static size_t angled_operator_length(const char *identifier)
{
    static const char *const operators[] = {"operator<=>", "operator<<=", "operator<<",
                                            "operator<=", "operator<"};
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        size_t length = strlen(operators[i]);
        /* Clang writes operator< of a template as "operator<<T>". */
        if (strncmp(identifier, operators[i], length) == 0 && strchr("< ", identifier[length]))
            return length;
    }
    return 0;
}

void name_append_identifier(struct name *name, const char *identifier)
{
    size_t length = angled_operator_length(identifier) ?: strcspn(identifier, "<");
    name_append_bytes(name, identifier, length ?: strlen(identifier));
}

/* The length of a symbol without its last suffix, if a compiler added that to mark a piece or a
 * specialized copy of the function. */
static size_t without_clone_suffix(const char *symbol, size_t length)
{
    static const struct {
        const char *text;
        bool is_numbered;
    } suffixes[] = {{".cold", false}, {".localalias", false}, {".isra", true},
                    {".part", true},  {".constprop", true},   {".lto_priv", true},
                    {".llvm", true},  {".__uniq", true},      {".specialized", true},
                    {".__part", true}};
    size_t digits = length;
    while (digits > 0 && isdigit((unsigned char)symbol[digits - 1]))
        digits--;
    bool has_number = digits > 0 && digits < length && symbol[digits - 1] == '.';
    size_t end = has_number ? digits - 1 : length;
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        size_t size = strlen(suffixes[i].text);
        if ((has_number || !suffixes[i].is_numbered) && end > size &&
            memcmp(symbol + end - size, suffixes[i].text, size) == 0)
            return end - size;
    }
    return length;
}

/* Crystal and Go put '@' in their symbols too, but not after a plain identifier. */
static size_t without_version(const char *symbol)
{
    size_t length = 0;
    while (isalnum((unsigned char)symbol[length]) || symbol[length] == '_')
        length++;
    return length && symbol[length] == '@' ? length : strlen(symbol);
}

bool readable_name_of(const char *symbol, struct readable_name *name)
{
    size_t length = without_version(symbol);
    for (size_t shorter; (shorter = without_clone_suffix(symbol, length)) < length;)
        length = shorter;
    struct name bare;
    name_clear(&bare);
    name_append_bytes(&bare, symbol, length);

    name_clear(&name->shown);
    name_clear(&name->full);
    /* Rust's older mangling is valid C++ too, so it goes first. */
    if (rust_name(bare.text, name) || cxx_name(bare.text, name) || crystal_name(bare.text, name) ||
        other_name(bare.text, name))
        return true;
    name_append(&name->shown, bare.text);
    name_append(&name->full, bare.text);
    return false;
}
