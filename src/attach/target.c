#include "attach/target.h"

#include "common/macros.h"
#include "util/memory.h"
#include "util/proc.h"
#include "util/safe_open.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { OVERFLOW_UID = 65534 };

int target_open(struct target *target, pid_t pid, struct error *error)
{
    *target = (struct target){.pid = proc_status_number(pid, "Tgid", 0, 0)};
    if (!target->pid || !proc_status_field(pid, "Name", target->name, sizeof target->name))
        return fail(error, "there is no process %d", pid);
    target->own_pid = proc_status_number(pid, "NStgid", LAST_COLUMN, target->pid);
    target->uid = proc_status_number(pid, "Uid", 1, -1);
    target->gid = proc_status_number(pid, "Gid", 1, -1);
    target->root_fd = proc_open(proc_live_thread(pid), "root", O_PATH);
    if (target->root_fd >= 0)
        return 0;
    if (errno == EACCES || errno == EPERM)
        return fail(error, "process %d belongs to uid %d%s: run wick as %sroot", pid, target->uid,
                    target->uid == geteuid() ? " but is not dumpable" : "",
                    target->uid == geteuid() ? "" : "that user or as ");
    return fail(error, "process %d has ended, or is a kernel thread", pid);
}

void target_close(struct target *target)
{
    close(target->root_fd);
}

int target_open_tmp(const struct target *target)
{
    struct open_how how = {.flags = O_PATH | O_DIRECTORY | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    return syscall(SYS_openat2, target->root_fd, "/tmp", &how, sizeof how);
}

bool target_maps_file(const struct target *target, const char *text)
{
    FILE *maps = proc_open_stream(proc_live_thread(target->pid), "maps");
    char line[PATH_MAX + 128];
    bool found = false;
    while (maps && !found && fgets(line, sizeof line, maps))
        found = strchr(line, '/') && strstr(strchr(line, '/'), text);
    if (maps)
        fclose(maps);
    return found;
}

static bool is_same_file(int a, int b)
{
    struct stat first, second;
    return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static bool shares_namespace(const struct target *target, const char *name)
{
    int ours = proc_open(getpid(), name, O_RDONLY);
    int theirs = proc_open(target->pid, name, O_RDONLY);
    bool shared = ours < 0 || theirs < 0 || is_same_file(ours, theirs);
    close(ours);
    close(theirs);
    return shared;
}

/* What the target sees when it asks who is listening. */
static uid_t our_uid_inside(const struct target *target)
{
    if (shares_namespace(target, "ns/user"))
        return geteuid();
    FILE *map = proc_open_stream(target->pid, "uid_map");
    uid_t uid = OVERFLOW_UID;
    for (char line[128], *next; map && fgets(line, sizeof line, map);) {
        unsigned long inside = strtoul(line, &next, 10), outside = strtoul(next, &next, 10);
        if (geteuid() - outside < strtoul(next, NULL, 10))
            uid = inside + geteuid() - outside;
    }
    if (map)
        fclose(map);
    return uid;
}

int target_listen(const struct target *target, struct session_key *key, struct error *error)
{
    int fd;
    if (shares_namespace(target, "ns/net")) {
        fd = session_key_listen(key, error);
    } else { /* a socket stays in the namespace where it was made */
        int ours = proc_open(getpid(), "ns/net", O_RDONLY);
        int theirs = proc_open(target->pid, "ns/net", O_RDONLY);
        fd = setns(theirs, CLONE_NEWNET) == 0
                 ? session_key_listen(key, error)
                 : fail(error,
                        "cannot enter the network namespace of process %d: %m; run wick as "
                        "root or inside the container",
                        target->pid);
        setns(ours, CLONE_NEWNET);
        close(ours);
        close(theirs);
    }
    key->worker_uid = our_uid_inside(target);
    return fd;
}

/* Whether every user can get at the file. */
static bool is_public(const char *path)
{
    char *folder = xstrdup(path);
    struct stat status;
    bool public = stat(path, &status) == 0 && status.st_mode & S_IROTH;
    for (char *slash; public && (slash = strrchr(folder, '/')) && slash != folder;) {
        *slash = '\0';
        public = stat(folder, &status) == 0 && status.st_mode & S_IXOTH;
    }
    free(folder);
    return public;
}

static bool can_load(const struct target *target, const char *library, int library_fd)
{
    int seen_fd = open_regular_file(target->root_fd, library, 0, &(struct stat){0});
    bool is_there = seen_fd >= 0 && is_same_file(seen_fd, library_fd);
    if (seen_fd >= 0)
        close(seen_fd);
    return is_there && (target->uid == 0 || target->uid == geteuid() || is_public(library));
}

static int copy_library(const struct target *target, int library_fd, struct library_copy *copy,
                        struct error *error)
{
    /* The same name each time, so that a later attach finds the library already loaded. */
    copy->path = xasprintf("/tmp/.libwick-%s-%d.so", WICK_VERSION, target->own_pid);
    copy->folder_fd = target_open_tmp(target);
    unlinkat(copy->folder_fd, lbasename(copy->path), 0);
    int fd = copy->folder_fd < 0 ? -1
                                 : openat(copy->folder_fd, lbasename(copy->path),
                                          O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    ssize_t sent = fd < 0 || fchmod(fd, 0555) < 0 ? -1 : 1;
    while (sent > 0)
        sent = sendfile(fd, library_fd, NULL, 1 << 20);
    if (sent < 0)
        fail(error, "cannot copy libwick.so to the /tmp of process %d: %m", target->pid);
    if (fd >= 0)
        close(fd);
    if (sent < 0)
        target_remove_copy(target, copy);
    return (int)sent;
}

int target_provide_library(const struct target *target, const char *library,
                           struct library_copy *copy, struct error *error)
{
    int library_fd = open(library, O_RDONLY | O_CLOEXEC), result = 0;
    if (library_fd < 0)
        return fail(error, "cannot read %s: %m", library);
    if (can_load(target, library, library_fd))
        *copy = (struct library_copy){xstrdup(library), -1};
    else
        result = copy_library(target, library_fd, copy, error);
    close(library_fd);
    return result;
}

void target_remove_copy(const struct target *target, struct library_copy *copy)
{
    if (copy->folder_fd >= 0) {
        unlinkat(copy->folder_fd, lbasename(copy->path), 0);
        close(copy->folder_fd);
    }
    free(copy->path);
    *copy = (struct library_copy){NULL, -1};
}
