/* The two files in which runtimes describe their code for perf. Both only ever grow. */
#ifndef WICK_SYMBOLIZE_JIT_FORMATS_H
#define WICK_SYMBOLIZE_JIT_FORMATS_H

#include "symbolize/jit/code_map.h"

struct jit_reader {
    uint64_t offset;         /* of the first record not yet read */
    int64_t unread_since_ns; /* when the file was last read to its end */
    bool is_in_long_line;    /* perf map */
    bool has_own_clock;      /* jitdump */
    bool is_invalid;
};

/* Each reads the whole records among the bytes at reader->offset, and moves that past them.
 * A record's name must lie within JIT_CHUNK_BYTES of its start. */
enum { JIT_CHUNK_BYTES = 1 << 16 };
typedef void jit_parser(struct jit_reader *reader, const char *bytes, size_t size,
                        struct code_map *map);
jit_parser perf_map_parse, jitdump_parse;

#endif
