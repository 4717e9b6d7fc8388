#include "host/ruby/signal/thread_name.h"

#include "host/ruby/signal/layout.h"

enum { THREAD_WORDS = 80, LOWEST_ADDRESS = 1 << 16, CUT_LENGTH = THREAD_NAME_BYTES - 1 };

static bool peek_text(uint64_t address, const char *cut_name, char *name)
{
    size_t size = runtime_peek(name, address, WHOLE_THREAD_NAME_BYTES - 1);
    name[size] = '\0';
    return size >= CUT_LENGTH && bytes_equal(name, cut_name, CUT_LENGTH);
}

static bool peek_string(VALUE string, const char *cut_name, char *name)
{
    VALUE words[STRING_TEXT_WORD + 1];
    if (string < LOWEST_ADDRESS || string % sizeof string != 0 ||
        runtime_peek(words, string, sizeof words) != sizeof words ||
        (words[0] & TYPE_MASK) != TYPE_STRING)
        return false;
    if (words[0] & STRING_IS_APART)
        return peek_text(words[STRING_TEXT_WORD], cut_name, name);
    uint64_t inside = string + STRING_TEXT_WORD * sizeof(VALUE);
    return peek_text(inside, cut_name, name) || peek_text(inside - sizeof(VALUE), cut_name, name);
}

bool find_ruby_thread_name(uint64_t thread_object, const char *cut_name,
                           char name[WHOLE_THREAD_NAME_BYTES])
{
    static _Atomic size_t name_word;
    /* A thread without a name is called after its file, which ends so if it is long. */
    if (!name_word && cut_name[CUT_LENGTH - 1] == '*')
        return false;
    VALUE thread = 0, words[THREAD_WORDS];
    runtime_peek(&thread, thread_object + WRAPPED_DATA_WORD * sizeof(VALUE), sizeof thread);
    size_t count = runtime_peek(words, thread, sizeof words) / sizeof *words, known = name_word;
    if (known)
        return known < count && peek_string(words[known], cut_name, name);
    for (size_t word = 1; word < count; word++) {
        if (peek_string(words[word], cut_name, name)) {
            name_word = word;
            return true;
        }
    }
    return false;
}
