#include "host/jvm/signal/spelling.h"

#include "common/bytes.h"
#include "common/macros.h"

static bool ends_with(struct text text, const char *ending)
{
    size_t length = text_length(ending, SIZE_MAX);
    return text.length >= length && bytes_equal(text.bytes + text.length - length, ending, length);
}

static struct text without_digits(struct text text, bool hexadecimal)
{
    for (; text.length > 0; text.length--) {
        char last = text.bytes[text.length - 1];
        if (!(last >= '0' && last <= '9') && !(hexadecimal && last >= 'a' && last <= 'f'))
            break;
    }
    return text;
}

/* A hidden class has its address in its name, and other generated classes a serial number. */
static struct text without_serial(struct text holder)
{
    static const char *const numbered[] = {
        "/$Proxy",
        "/GeneratedMethodAccessor",
        "/GeneratedConstructorAccessor",
        "/GeneratedSerializationConstructorAccessor",
    };
    struct text stem = without_digits(holder, true);
    if (ends_with(stem, "+0x") || ends_with(stem, "/0x") || ends_with(stem, ".0x"))
        holder.length = stem.length - 3;

    stem = without_digits(holder, false);
    if (ends_with(stem, "$$Lambda$"))
        return (struct text){stem.bytes, stem.length - 1};
    for (size_t i = 0; i < COUNT_OF(numbered); i++)
        if (ends_with(stem, numbered[i]))
            return stem;
    return holder;
}

static void put(struct spelling *out, uint32_t byte)
{
    if (out->length < sizeof out->bytes)
        out->bytes[out->length++] = (char)byte;
}

/* The VM's modified UTF-8 has two surrogates of three bytes where UTF-8 has four bytes. */
static void append(struct spelling *out, struct text text, char slash)
{
    const uint8_t *in = (const uint8_t *)text.bytes, *end = in + text.length;
    for (; in < end; in++) {
        if (end - in >= 6 && in[0] == 0xed && in[1] >> 4 == 0xa && in[3] == 0xed) {
            uint32_t point = 0x10000 + ((in[1] & 0xf) << 16 | (in[2] & 0x3f) << 10 |
                                        (in[4] & 0xf) << 6 | (in[5] & 0x3f));
            put(out, 0xf0 | point >> 18);
            for (int shift = 12; shift >= 0; shift -= 6)
                put(out, 0x80 | (point >> shift & 0x3f));
            in += 5;
        } else {
            put(out, *in == '/' ? (uint8_t)slash : *in);
        }
    }
}

struct text spell_method(struct spelling *out, struct text holder, struct text name)
{
    static const char proxies[] = "jdk/proxy"; /* then the number of a module made for them */
    out->length = 0;
    holder = without_serial(holder);
    if (ends_with(holder, "/$Proxy") && holder.length > sizeof proxies &&
        bytes_equal(holder.bytes, proxies, sizeof proxies - 1))
        holder = (struct text){"jdk/proxy/$Proxy", sizeof "jdk/proxy/$Proxy" - 1};
    append(out, holder, '.');
    put(out, '.');
    append(out, name, '.');
    return (struct text){out->bytes, out->length};
}

struct text spell_source_path(struct spelling *out, struct text holder, struct text file)
{
    struct text package = without_serial(holder);
    while (package.length > 0 && package.bytes[package.length - 1] != '/')
        package.length--;
    out->length = 0;
    if (file.length > 0) {
        append(out, package, '/');
        append(out, file, '/');
    }
    return (struct text){out->bytes, out->length};
}

struct text spell_type(struct spelling *out, struct text signature)
{
    static const char *const primitives[] = {"Zboolean", "Bbyte", "Cchar",  "Sshort",
                                             "Iint",     "Jlong", "Ffloat", "Ddouble"};
    size_t dimensions = 0;
    while (dimensions < signature.length && signature.bytes[dimensions] == '[')
        dimensions++;
    struct text name = {signature.bytes + dimensions, signature.length - dimensions};
    if (name.length >= 2)
        name = without_serial((struct text){name.bytes + 1, name.length - 2});
    for (size_t i = 0;
         name.length == 1 && signature.length == dimensions + 1 && i < COUNT_OF(primitives); i++)
        if (name.bytes[0] == primitives[i][0])
            name = (struct text){primitives[i] + 1, text_length(primitives[i], SIZE_MAX) - 1};
    out->length = 0;
    append(out, name, '.');
    while (dimensions-- > 0)
        append(out, (struct text){"[]", 2}, '.');
    return (struct text){out->bytes, out->length};
}

struct text spell_as_vm(struct spelling *out, const uint16_t *characters, size_t count)
{
    out->length = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t point = characters[i];
        int more_bytes = point >= 0x800 ? 2 : point >= 0x80 || point == 0;
        put(out, (const uint8_t[]){0, 0xc0, 0xe0}[more_bytes] | point >> 6 * more_bytes);
        while (more_bytes-- > 0)
            put(out, 0x80 | (point >> 6 * more_bytes & 0x3f));
    }
    return (struct text){out->bytes, out->length};
}

struct text spell_as_utf8(struct spelling *out, struct text text)
{
    out->length = 0;
    append(out, text, '/');
    return (struct text){out->bytes, out->length};
}
