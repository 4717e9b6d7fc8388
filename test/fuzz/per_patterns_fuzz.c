/* Any two outputs give patterns that compile, and are safe to paste between single quotes. */
#include "compare/per_patterns.h"

#include <assert.h>
#include <regex.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *plain = xmemdup(data, size / 2, size / 2 + 1);
    char *slowed = xmemdup(data + size / 2, size - size / 2, size + 1);
    pattern_list patterns = per_patterns_find(plain, slowed, 3, 3);
    vector_each (pattern, &patterns) {
        regex_t regex;
        int status = regcomp(&regex, *pattern, REG_EXTENDED);
        assert(status == 0 && regex.re_nsub == 1);
        regfree(&regex);
        for (const char *c = *pattern; *c; c++)
            assert(*c >= ' ' && *c <= '~' && *c != '\'');
        free(*pattern);
    }
    vector_free(&patterns);
    free(plain);
    free(slowed);
    return 0;
}
