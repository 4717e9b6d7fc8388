/* The records by which a host describes JavaScript. The worker needs a script's text, for its
 * classes and its source map: it reads the script's file if that is what ran, and else is sent the
 * text. Offsets count the text's UTF-16 units. */
#ifndef WICK_WIRE_SCRIPTS_H
#define WICK_WIRE_SCRIPTS_H

#include "wire/records.h"

#include <sys/stat.h>

enum { MAX_SCRIPT_BYTES = (256 << 20) - 1 }; /* an offset fits where a frame's word has its line */

enum script_flag {
    SCRIPT_HAS_MAP = 1, /* its frames' words have offsets in place of lines */
    SCRIPT_IS_FILE = 2,
    SCRIPT_TEXT_FOLLOWS = 4,
};

struct script_facts {
    int32_t first_line, first_column; /* what its loader says that the text starts at, from 0 */
    int64_t file_size;                /* this and the next with SCRIPT_IS_FILE */
    uint64_t file_stamp;
};

/* Changes when the file is written. */
static inline uint64_t script_file_stamp(const struct stat *status)
{
    return (uint64_t)status->st_mtim.tv_sec << 30 ^ status->st_mtim.tv_nsec;
}

/* Comes before the script's functions. Its id is counted with theirs. */
struct script_record {
    struct record header;
    struct script_facts facts;
    uint64_t kind; /* the profile's enum function_kind */
    char path[];
};

/* RECORD_SCRIPT_TEXT is a struct text_record with the next piece, in UTF-8. Samples may come before
 * the last piece, and wait for it. */
enum script_text_flag { SCRIPT_TEXT_ENDS = 1 };

/* In place of a struct function_record. */
struct script_function_record {
    struct record header;
    uint32_t script;
    uint32_t start, start_line;
    char name[]; /* as V8 has it, which may be "" */
};

#endif
