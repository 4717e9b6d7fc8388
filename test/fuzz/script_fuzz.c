/* The input is a script, and may go on after a NUL with its source map. */
#include "symbolize/script/script.h"

#include <assert.h>
#include <fcntl.h>
#include <resolv.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char *script_of(const uint8_t *data, size_t size)
{
    const uint8_t *end = memchr(data, '\0', size);
    if (!end)
        return xmemdup(data, size, size + 1);
    char *base64 = xmalloc(2 * size + 8);
    b64_ntop(end + 1, data + size - end - 1, base64, 2 * size + 8);
    return reconcat(base64, (const char *)data, "\n//# sourceMappingURL=data:;base64,", base64,
                    NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { QUESTIONS = 64, ROOM = 16 };
    static const char names[][ROOM] = {"", "q", "get q", "t.q"};
    static int root_fd; /* in which no path leads to a file */
    root_fd = root_fd ?: open("/dev/null", O_PATH);
    struct activity activity = {0};
    struct file_access access = {&(struct reading_context){.activity = &activity}, root_fd};

    struct script_record *record = xcalloc(1, sizeof *record + ROOM);
    record->header.flags = SCRIPT_HAS_MAP;
    memcpy(record->path, "/dist/a.js", sizeof "/dist/a.js");
    char *text = script_of(data, size);
    struct script *script = script_new(record, text);
    free(script_load(script, &access));
    script_text_keeps_lines(&script->file.text, &script->file.text);

    struct script_question *question = xcalloc(1, sizeof *question + ROOM);
    for (uint32_t i = 0; i < QUESTIONS; i++) {
        struct script_answer answer;
        *question = (struct script_question){.start = i, .offset = i * size / (QUESTIONS - 2)};
        memcpy(question->name, names[(i + size) % 4], ROOM);
        bool is_answered = script_answer(script, &access, question, &answer);
        assert(is_answered && answer.name && answer.file);
        free(answer.name);
    }
    script_free(script);
    free(question);
    free(record);
    free(text);
    return 0;
}
