/* Gives the functions of all runtimes their ids, and tells the worker each name once. An id is 0 if
 * the name is not known, or the ring has no room for it. */
#ifndef WICK_HOST_SIGNAL_FUNCTION_NAMES_H
#define WICK_HOST_SIGNAL_FUNCTION_NAMES_H

#include "common/frame_kinds.h"
#include "host/signal/wide_text.h"

#include <stddef.h>
#include <stdint.h>

enum { NAME_SETS = 1 << 15, NAME_WAYS = 4, MAX_PLAIN_NAME = 128 };
enum { MAX_SCRIPT_NAME = 512, MAX_SCRIPT_PATH = 1024 }; /* bytes; the rest is cut */

struct text {
    const char *bytes;
    size_t length;
};

/* What the worker has been told: each entry is the top of a name's hash above the name's id. The
 * key is the text, since runtimes reuse the addresses of their functions. A name that is evicted,
 * or that two threads meet at once, is merely sent again under another id. */
struct sent_names {
    _Atomic uint64_t sets[NAME_SETS][NAME_WAYS];
};
extern struct sent_names *sent_names;

/* Unlike a name's hash, this is the same in a forked child and in every recording. */
uint64_t content_hash(struct text first, struct text second);

/* holder is what tells it from its namesakes, such as a class or a file. */
uint64_t function_name_hash(struct text holder, struct text name);

/* For a language whose files may hold namesakes, such as lambdas. */
uint64_t function_name_hash_at(struct text file, uint32_t start_line, struct text name);
uint32_t function_name_find(uint64_t hash);

/* The texts must be copies, which cannot fault. */
uint32_t function_name_send(uint64_t hash, enum function_kind kind, uint32_t start_line,
                            struct text name, struct text file);

/* The same for a record of another type, as channel_send takes it. This sets its id. */
struct record;
uint32_t function_name_send_record(uint64_t hash, struct record *record, size_t size,
                                   const char *text);

/* Hashes, finds and sends, for a function whose texts are in its runtime's heap. It may fault. */
uint32_t function_name_in_script(enum function_kind kind, uint32_t start_line,
                                 struct wide_text name, struct wide_text file);

/* Code that was compiled from a string has a made-up file name, which other strings share. So that
 * name is put in a folder for the code's content, as in "<3fa2c190>/<string>", which shows only
 * where it tells namesakes apart. Returns the path, cut to fit. */
struct text function_name_made_up_path(uint32_t content, struct text name,
                                       char path[MAX_SCRIPT_PATH]);

/* As function_name_in_script, for a function that has only a name. */
uint32_t function_name_of(enum function_kind kind, const char *name);

/* For an agent that sends a name later. Returns 0 if no id is left. Ids may start over. */
uint32_t function_name_new_id(void);

#endif
