/* The input is taken as a method's description, as its code, and as a runtime's answer. */
#include "symbolize/dotnet/diagnostics.h"
#include "symbolize/dotnet/frame_rule.h"
#include "symbolize/dotnet/method_name.h"
#include "util/memory.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = xmemdup(data, size, size + 1);
    static struct readable_name name;
    dotnet_method_name(text, &name);
    assert(name.shown.length == strlen(name.shown.text));
    assert(name.shown.length || !*text);
    free(text);
    struct frame_rule rule = frame_rule_of_prologue(data, size);
    assert(rule.saves_fp || !rule.has_own_fp);
    frame_rule_of_epilogue(data, size, 0, size, &rule);
    diagnostics_parse_info(data, size, &(struct runtime_info){0});
    return 0;
}
