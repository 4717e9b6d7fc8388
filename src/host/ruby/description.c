#include "host/ruby/description.h"

#include "common/macros.h"
#include "host/ruby/signal/layout.h"

#include <string.h>

static struct frame_description describe_place(VALUE frame, VALUE name)
{
    struct frame_description description = {name, ruby.nil, 0};
    if (!method_body(frame, METHOD_IN_C)) {
        description.file = ruby.rb_profile_frame_absolute_path(frame);
        if (description.file == ruby.nil)
            description.file = ruby.rb_profile_frame_path(frame);
        VALUE line = ruby.rb_profile_frame_first_lineno(frame);
        description.line = line == ruby.nil ? 0 : MAX(ruby.rb_num2long(line), 0);
    }
    return description;
}

struct frame_description describe_frame(VALUE frame)
{
    return describe_place(frame, ruby.rb_profile_frame_full_label(frame));
}

struct frame_description describe_frame_without_class(VALUE frame)
{
    VALUE label = ruby.rb_profile_frame_label(frame);
    return describe_place(frame,
                          label == ruby.nil ? ruby.rb_profile_frame_method_name(frame) : label);
}

/* Addresses change from run to run, which leaves the code's length and its small operands. */
uint32_t hash_of_evaluated(VALUE frame, const char *file)
{
    enum { MAX_HASHED_WORDS = 1024, LOWEST_ADDRESS = 0x10000, FNV_PRIME = 16777619 };
    if (*file != '(')
        return 0;
    struct instructions code = instructions_of(frame);
    uint32_t hash = code.count;
    for (uint32_t i = 0; i < MIN(code.count, MAX_HASHED_WORDS); i++) {
        VALUE word = word_at(code.words, (int)i);
        hash = (hash ^ (word < LOWEST_ADDRESS ? word : LOWEST_ADDRESS)) * FNV_PRIME;
    }
    return hash;
}

size_t copy_without_addresses(char out[MAX_DESCRIPTION_BYTES], const char *name)
{
    enum { ADDRESS_DIGITS = 16 };
    size_t length = 0;
    while (*name && length < MAX_DESCRIPTION_BYTES) {
        if (strncmp(name, ":0x", 3) == 0 && strspn(name + 3, "0123456789abcdef") == ADDRESS_DIGITS)
            name += 3 + ADDRESS_DIGITS;
        else
            out[length++] = *name++;
    }
    return length;
}
