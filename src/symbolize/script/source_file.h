/* A script or one of its sources. Either may have a source map, which leads to further sources. */
#ifndef WICK_SYMBOLIZE_SCRIPT_SOURCE_FILE_H
#define WICK_SYMBOLIZE_SCRIPT_SOURCE_FILE_H

#include "symbolize/reading_context.h"
#include "symbolize/script/classes.h"
#include "symbolize/script/source_map.h"

#include <sys/stat.h>

struct file_access {
    const struct reading_context *context;
    int root_fd; /* the process's "/", or -1 */
};

struct source_file {
    char *path;
    struct script_text text;
    time_t saved_at, mapped_at; /* when it and its map were last written, or 0 if unknown */
    bool has_other_lines;       /* its text is a map's, and is not what the file holds */
    bool is_saved;              /* a source whose file could be read */
    bool has_outline;
    class_outline outline;

    const struct source_file *compiled; /* the file whose map names this one, or NULL */
    char *map_path;                     /* that its map's URLs start from; NULL if it has no map */
    struct source_map map;
    struct source_file **sources; /* as in the map, and each made at its first use */
};

/* Where a piece of generated code came from. */
struct origin_in_source {
    struct source_file *file; /* NULL if no map says */
    struct text_position position;
    const char *name; /* that the last map gives there, or NULL */
    bool is_exact;    /* every map had a mapping at the very position */
};

/* The bytes are NULL if it cannot be read, or is too large. */
struct script_text read_script_text(const struct file_access *access, const char *path,
                                    struct stat *status);

/* Returns NULL, or why the map cannot be had. */
const char *source_file_load_map(struct source_file *file, const struct file_access *access,
                                 const char *url);
void source_file_drop_map(struct source_file *file);

/* Follows maps for as long as there are any. */
struct origin_in_source source_file_trace(struct source_file *file,
                                          const struct file_access *access,
                                          struct text_position position);

/* The file must have its text. */
struct word source_file_class_at(struct source_file *file, uint32_t byte);

void source_file_free(struct source_file *file);

#endif
