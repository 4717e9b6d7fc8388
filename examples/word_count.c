/* A small program to profile: it makes up a text, counts its words and sorts them.
 *
 *   cc -O2 -g examples/word_count.c -o word_count && wick record -- ./word_count */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORDS = 3000000, SLOTS = 1 << 21, WORD_BYTES = 12 };

static struct entry {
    char word[WORD_BYTES];
    unsigned count;
} table[SLOTS];

static void make_word(char *word)
{
    snprintf(word, WORD_BYTES, "w%lx", random() % (1 + random() % 1000000));
}

static uint32_t hash(const char *word)
{
    uint32_t value = 2166136261;
    while (*word)
        value = (value ^ (unsigned char)*word++) * 16777619;
    return value;
}

static void count_word(const char *word)
{
    uint32_t slot = hash(word) % SLOTS;
    while (table[slot].count && strcmp(table[slot].word, word) != 0)
        slot = (slot + 1) % SLOTS;
    memcpy(table[slot].word, word, WORD_BYTES);
    table[slot].count++;
}

static int by_count(const void *a, const void *b)
{
    const struct entry *first = a, *second = b;
    if (first->count != second->count)
        return first->count > second->count ? -1 : 1;
    return strcmp(first->word, second->word);
}

int main(void)
{
    for (int i = 0; i < WORDS; i++) {
        char word[WORD_BYTES] = "";
        make_word(word);
        count_word(word);
    }
    qsort(table, SLOTS, sizeof *table, by_count);
    printf("The most common word is %s, seen %u times.\n", table[0].word, table[0].count);
    return 0;
}
