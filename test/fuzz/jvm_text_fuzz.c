#include "host/jvm/command.h"
#include "host/jvm/signal/spelling.h"
#include "util/memory.h"

#include <assert.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct agent_command command;
    static char pattern[2 * PATH_MAX];
    struct error error;
    char *text = xmemdup(data, size, size + 1);
    if (agent_command_parse(&command, text, &error) == 0) {
        agent_command_pattern(&command, pattern);
        agent_command_add_output(&command, pattern, &error);
    }
    free(text);

    struct spelling room;
    struct text name = {(const char *)data, size};
    assert(spell_method(&room, name, name).length <= sizeof room.bytes);
    assert(spell_source_path(&room, name, name).length <= sizeof room.bytes);
    return 0;
}
