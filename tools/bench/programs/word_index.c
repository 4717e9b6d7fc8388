/* A fixed job that allocates for every item: builds a tree of words and frees it, this many times.
 */
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int compare_words(const void *a, const void *b)
{
    return strcmp(a, b);
}

int main(int count, char **words)
{
    for (long round = count > 1 ? strtol(words[1], NULL, 10) : 1; round > 0; round--) {
        void *tree = NULL;
        for (unsigned i = 0; i < 10000; i++) {
            char word[64];
            snprintf(word, sizeof word, "%x-%ld", i * 2654435761U, round);
            if (!tsearch(strdup(word), &tree, compare_words))
                return 1;
        }
        tdestroy(tree, free);
    }
    return 0;
}
