/* One of the files in which a .NET process describes its code.
 *
 * A file that wick asked for is unlinked as soon as it appears, so it vanishes with the process
 * however that or wick ends. Other wicks reach it through the process's descriptor. */
#ifndef WICK_SYMBOLIZE_DOTNET_MAP_FILE_H
#define WICK_SYMBOLIZE_DOTNET_MAP_FILE_H

#include <stdbool.h>
#include <sys/types.h>

struct map_file {
    pid_t pid;
    char name[32];
    int fd;        /* or -1 */
    int writer_fd; /* the process's own descriptor for it, or -1 */
};

/* The file is called PREFIX-OWN_PID.ENDING. */
void map_file_init(struct map_file *file, pid_t pid, const char *prefix, pid_t own_pid,
                   const char *ending);
void map_file_close(struct map_file *file);

bool map_file_exists(const struct map_file *file, int folder_fd);

/* Both replace the open file if they find one. The first opens one that the process is writing. The
 * second opens one that it has just made at our request, marks it as wick's and unlinks it. */
bool map_file_join(struct map_file *file);
bool map_file_take(struct map_file *file, int folder_fd);

bool map_file_is_being_written(struct map_file *file);
bool map_file_is_wicks(const struct map_file *file);
off_t map_file_size(const struct map_file *file);

/* Frees the space of a file of wick's that the process may keep open, but no longer writes. */
void map_file_discard(const struct map_file *file);

#endif
