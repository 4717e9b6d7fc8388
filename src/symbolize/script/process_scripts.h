/* The scripts of one process, in the symbolizer process. */
#ifndef WICK_SYMBOLIZE_PROCESS_SCRIPTS_H
#define WICK_SYMBOLIZE_PROCESS_SCRIPTS_H

#include "symbolize/script/script.h"

struct process_scripts;

/* Takes over the descriptor. */
struct process_scripts *process_scripts_new(struct file_access access);
void process_scripts_free(struct process_scripts *scripts);

/* Both take the body of a request. */
void process_scripts_add(struct process_scripts *scripts, const struct script_record *record,
                         bool has_text);
bool process_scripts_answer(struct process_scripts *scripts, const struct script_question *question,
                            struct script_answer *answer);

#endif
