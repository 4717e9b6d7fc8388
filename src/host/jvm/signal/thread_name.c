#include "host/jvm/signal/thread_name.h"

#include "host/jvm/signal/layout.h"
#include "host/jvm/signal/spelling.h"

enum { MAX_CHARACTERS = WHOLE_THREAD_NAME_BYTES };

static uint64_t peek_word(uint64_t address)
{
    uint64_t word = 0;
    runtime_peek(&word, address, sizeof word);
    return word;
}

static uint64_t peek_field(uint64_t object, struct vm_field offset)
{
    return object && offset.size ? peek_word(object + vm_static(offset)) : 0;
}

/* The VM's own references are never compressed. */
static uint64_t find_thread_object(uint64_t vm_thread)
{
    uint64_t word = peek_word(vm_thread + vm.thread_name.thread_object.offset);
    if (vm.thread_name.has_handle)
        word = peek_word(word);
    return vm.oops.colored ? uncolor_reference(word) : word;
}

/* Returns how many it read. JDK 8 has an array of UTF-16; later ones of bytes, and a coder that
 * says whether those are Latin-1 or UTF-16. */
static size_t peek_characters(uint64_t string, uint16_t characters[MAX_CHARACTERS])
{
    uint64_t array = vm_object(peek_field(string, vm.thread_name.value_at));
    size_t count = array ? (uint32_t)peek_word(array + vm.thread_name.array_length_offset) : 0;
    size_t width = vm.version == 8 || (uint8_t)peek_field(string, vm.thread_name.coder_at) ? 2 : 1;
    count = MIN(vm.version == 8 ? count : count / width, MAX_CHARACTERS);
    count =
        runtime_peek(characters, array + vm.thread_name.array_items_offset, count * width) / width;
    for (size_t i = count; width == 1 && i-- > 0;)
        characters[i] = ((const uint8_t *)characters)[i];
    return count;
}

bool find_java_thread_name(uint64_t vm_thread, const char *cut_name,
                           char name[WHOLE_THREAD_NAME_BYTES])
{
    uint16_t characters[MAX_CHARACTERS];
    struct spelling internal, spelled;
    uint64_t string = vm_object(peek_field(find_thread_object(vm_thread), vm.thread_name.name_at));
    struct text text = spell_as_vm(&internal, characters, peek_characters(string, characters));
    if (text.length < THREAD_NAME_BYTES - 1 ||
        !bytes_equal(text.bytes, cut_name, THREAD_NAME_BYTES - 1))
        return false;
    text = spell_as_utf8(&spelled, text);
    size_t length = MIN(text.length, WHOLE_THREAD_NAME_BYTES - 1);
    copy_bytes(name, text.bytes, length);
    name[length] = '\0';
    return true;
}
