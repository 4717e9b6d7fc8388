/* Finds names in JavaScript or TypeScript by the few words around a place. */
#ifndef WICK_SYMBOLIZE_SCRIPT_WORDS_H
#define WICK_SYMBOLIZE_SCRIPT_WORDS_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A part of a text, by its bytes. With a size of 0 there is none. */
struct word {
    uint32_t start, size;
};

static inline bool is_word_byte(char byte)
{
    return (uint8_t)((byte | 0x20) - 'a') < 26 || (uint8_t)(byte - '0') < 10 || byte == '_' ||
           byte == '$' || byte == '#' || byte & 0x80;
}

/* words has a space before and after each. */
bool word_is_among(const char *text, struct word word, const char *words);

/* The word that ends at a byte, or before the white space that does. */
struct word word_before(const char *text, uint32_t byte);

/* The name that the declaration at a byte gives, after words such as `export async function`. */
struct word declared_name(const char *text, uint32_t byte);

/* The variable or property that the expression at a byte is given to. */
struct word assigned_name(const char *text, uint32_t byte);

/* Where the variable of that name is assigned to, shortly before a byte. */
struct word variable_before(const char *text, uint32_t byte, const char *name);

/* start is where V8 says that a function starts, which is at its parameters. */
struct word function_name(const char *text, uint32_t start);

/* The brackets that open at a byte, with what they hold, if that is short and on one line. */
struct word bracketed_at(const char *text, uint32_t byte);

/* The key in brackets, such as `[Symbol.iterator]`, of the function that starts there. */
struct word computed_key(const char *text, uint32_t start);

/* Given the last word of `a.b.c`, the first. */
struct word root_of_property(const char *text, struct word property);

/* Where the function that starts there is first written, at any `async` or `function`. */
uint32_t function_head(const char *text, uint32_t start);

/* Where the call starts whose first argument is at head; or else head. */
uint32_t wrapping_call(const char *text, uint32_t head);

bool may_start_function(const char *text, uint32_t byte);

/* How many functions without a name start on its line before the one that starts there. */
unsigned count_nameless_on_line(const char *text, uint32_t start);

/* The name of the helper for async functions, written by tsc or esbuild, that holds a byte. */
struct word enclosing_helper(const char *text, uint32_t start);

/* Whether the function that starts there has no name, and is an argument or follows a comma. */
bool is_passed_on(const char *text, uint32_t start);

/* Given a first parameter, the name of its declared function, private method or default export. */
struct word name_before_parameter(const char *text, uint32_t parameter);

/* For targets without async functions, a compiler moves such a function's body into an anonymous
 * one, which it passes to a helper. Given where any function starts, returns where the one starts
 * whose body it is. */
uint32_t owner_of_body(const char *text, uint32_t start);

#endif
