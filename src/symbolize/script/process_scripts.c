#include "symbolize/script/process_scripts.h"

#include <unistd.h>

enum { MAX_NOTES = 2 };

struct process_scripts {
    struct file_access access;
    VECTOR(struct script *) by_index;
    uint32_t note_count;
};

struct process_scripts *process_scripts_new(struct file_access access)
{
    struct process_scripts *scripts = xmalloc(sizeof *scripts);
    *scripts = (struct process_scripts){.access = access};
    return scripts;
}

void process_scripts_free(struct process_scripts *scripts)
{
    vector_each (script, &scripts->by_index)
        if (*script)
            script_free(*script);
    vector_free(&scripts->by_index);
    if (scripts->access.root_fd >= 0)
        close(scripts->access.root_fd);
    free(scripts);
}

void process_scripts_add(struct process_scripts *scripts, const struct script_record *record,
                         bool has_text)
{
    uint32_t index = record->header.id;
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers */
    vector_extend(&scripts->by_index, index + 1);
    scripts->by_index.items[index] =
        script_new(record, has_text ? (const char *)record + record->header.size : NULL);
    char *note = script_load(scripts->by_index.items[index], &scripts->access);
    if (note && scripts->note_count++ <= MAX_NOTES)
        scripts->access.context->add_note(scripts->note_count <= MAX_NOTES
                                              ? note
                                              : "More scripts lack a source map that can be used.");
    free(note);
}

bool process_scripts_answer(struct process_scripts *scripts, const struct script_question *question,
                            struct script_answer *answer)
{
    return question->script < scripts->by_index.count &&
           script_answer(scripts->by_index.items[question->script], &scripts->access, question,
                         answer);
}
