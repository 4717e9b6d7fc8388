/* Says what the user calls a function of a script that ran, and where the user wrote it. */
#ifndef WICK_SYMBOLIZE_SCRIPT_H
#define WICK_SYMBOLIZE_SCRIPT_H

#include "symbolize/script/source_file.h"
#include "wire/scripts.h"

struct script {
    struct source_file file;
    uint16_t flags; /* enum script_flag */
    struct script_facts facts;
    bool has_true_lines; /* those of its text are those of the file that it is named after */
};

struct script_answer {
    struct reply_place place;
    char *name; /* for the caller to free */
    const char *file;
};

/* text is NULL unless it came from the process. */
struct script *script_new(const struct script_record *record, const char *text);
void script_free(struct script *script);

/* Reads its text and its map. Returns NULL, or a note on what is amiss for the caller to free. */
char *script_load(struct script *script, const struct file_access *access);

/* Fails if the script's text cannot be had. */
bool script_answer(struct script *script, const struct file_access *access,
                   const struct script_question *question, struct script_answer *answer);

#endif
