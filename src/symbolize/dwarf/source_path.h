#ifndef WICK_SYMBOLIZE_SOURCE_PATH_H
#define WICK_SYMBOLIZE_SOURCE_PATH_H

/* One spelling for a source file, however each unit reached it: under the compiler's folder
 * (which may be NULL), and without "." or "..". The caller frees it. */
char *source_path(const char *folder, const char *file);

#endif
