#include "host/php/signal/function.h"

#include "host/php/signal/vm.h"

#define TEXT(literal) ((struct text){literal, sizeof(literal) - 1})

enum php_function_sort php_function_sort(uint64_t function)
{
    enum { INTERNAL = 1, USER = 2, EVAL = 4, IS_TRAMPOLINE = 1 << 18 };
    uint8_t type = php_byte(function, ZEND_FUNCTION_TYPE);
    if (type == INTERNAL)
        return php_word(function, ZEND_FUNCTION_NAME) ? PHP_BUILT_IN : PHP_STAND_IN;
    if (type != USER && type != EVAL)
        return PHP_NO_FUNCTION;
    return php_int(function, ZEND_FUNCTION_FLAGS) & IS_TRAMPOLINE ? PHP_STAND_IN : PHP_SCRIPT;
}

bool php_function_holds(uint64_t function, uint64_t instruction)
{
    uint64_t offset = instruction - php_word(function, php.layout->instructions);
    return offset % INSTRUCTION_BYTES == 0 &&
           offset / INSTRUCTION_BYTES < php_int(function, php.layout->instruction_count);
}

static struct text text_of(uint64_t string, size_t limit)
{
    return (struct text){(const char *)string + STRING_TEXT,
                         MIN(php_word(string, STRING_LENGTH), limit)};
}

/* A closure is "{closure}" after its namespace, and from 8.4 "{closure:PLACE:LINE}". It gets one
 * name in all releases, which stays the same when its lines move. */
static struct text name_of(uint64_t function)
{
    uint64_t string = php_word(function, ZEND_FUNCTION_NAME);
    if (!string)
        return TEXT("{main}");
    bool is_closure = php_byte(string, STRING_TEXT + php_word(string, STRING_LENGTH) - 1) == '}';
    return is_closure ? TEXT("{closure}") : text_of(string, MAX_SCRIPT_NAME);
}

static void append(char *name, size_t *length, struct text part)
{
    /* An anonymous class has a NUL after "class@anonymous", and then its place. */
    size_t size = text_length(part.bytes, MIN(part.length, MAX_SCRIPT_NAME - *length));
    copy_bytes(name + *length, part.bytes, size);
    *length += size;
}

/* The key is the text, since a server frees all code after each request and reuses its memory. */
uint32_t php_function_id(uint64_t function, enum php_function_sort sort)
{
    bool is_script = sort == PHP_SCRIPT;
    /* A file that a method includes has that method's class, but is none of its methods. */
    uint64_t class =
        php_word(function, ZEND_FUNCTION_NAME) ? php_word(function, ZEND_FUNCTION_CLASS) : 0;
    struct text class_name =
        class ? text_of(php_word(class, CLASS_NAME), MAX_SCRIPT_NAME) : TEXT("");
    struct text name = name_of(function);
    struct text file =
        is_script ? text_of(php_word(function, php.layout->file), MAX_SCRIPT_PATH) : TEXT("");
    uint32_t first_line = is_script ? php_int(function, php.layout->first_line) : 0;
    uint64_t hash = function_name_hash_at(file, first_line, name) +
                    (class ? function_name_hash(class_name, TEXT("::")) : 0);
    uint32_t id = function_name_find(hash);
    if (id)
        return id;

    char whole_name[MAX_SCRIPT_NAME], path[MAX_SCRIPT_PATH];
    size_t length = 0;
    if (class) {
        append(whole_name, &length, class_name);
        append(whole_name, &length, TEXT("::"));
    }
    append(whole_name, &length, name);
    copy_bytes(path, file.bytes, file.length);
    return function_name_send(hash, FUNCTION_PHP, first_line, (struct text){whole_name, length},
                              (struct text){path, text_length(path, file.length)});
}
