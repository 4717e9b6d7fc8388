#include "symbolize/rights.h"

#include "common/macros.h"
#include "util/proc.h"

#include <grp.h>
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Reads the effective set of a process, or our own for pid 0. Returns false if it has ended. */
static bool read_capabilities(pid_t pid, uint64_t *capabilities)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, pid};
    struct __user_cap_data_struct halves[2] = {0};
    bool is_read = syscall(SYS_capget, &header, halves) == 0;
    *capabilities = (uint64_t)halves[1].effective << 32 | halves[0].effective;
    return is_read;
}

static bool set_capabilities(uint64_t capabilities)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    uint32_t low = capabilities, high = capabilities >> 32;
    struct __user_cap_data_struct halves[2] = {{low, low, 0}, {high, high, 0}};
    return syscall(SYS_capset, &header, halves) == 0;
}

/* Capabilities that a process has in another user namespace mean nothing in ours. */
static bool shares_user_namespace(pid_t pid)
{
    char path[48];
    static struct stat ours; /* a process with threads cannot change it */
    struct stat theirs;
    snprintf(path, sizeof path, "/proc/%d/ns/user", pid);
    if (!ours.st_ino && stat("/proc/self/ns/user", &ours) < 0)
        return true; /* the kernel has no such namespaces */
    return stat(path, &theirs) == 0 && theirs.st_ino == ours.st_ino;
}

struct rights own_rights(void)
{
    struct rights rights = {.uid = geteuid(), .gid = getegid()};
    int count = getgroups(MAX_GROUP_IDS, rights.groups);
    rights.group_count = MAX(count, 0);
    read_capabilities(0, &rights.capabilities);
    return rights;
}

struct rights rights_of_process(const struct credentials *process)
{
    struct rights own = own_rights(), rights = own;
    if (own.uid == 0) {
        rights = (struct rights){0, process->group_count, process->uid, process->gid, {0}};
        memcpy(rights.groups, process->groups, process->group_count * sizeof(gid_t));
    }
    uint64_t theirs;
    bool has_some = own.capabilities && process->uid == own.uid &&
                    read_capabilities(process->pid, &theirs) && shares_user_namespace(process->pid);
    rights.capabilities = has_some ? theirs & own.capabilities : 0;
    return rights;
}

bool rights_follow_process(struct rights *rights, pid_t pid)
{
    uint64_t theirs;
    if (!rights->capabilities || !read_capabilities(pid, &theirs) ||
        !(rights->capabilities & ~theirs))
        return false;
    struct credentials process = {.pid = pid, .uid = NOBODY, .gid = NOBODY};
    proc_read_credentials(pid, &process);
    uint64_t before = rights->capabilities;
    *rights = rights_of_process(&process);
    rights->capabilities &= before & theirs;
    return true;
}

bool rights_equal(const struct rights *a, const struct rights *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

/* Each call is made only if it changes something, since a service's seccomp filter, which we may
 * have inherited, often kills for these. */
bool rights_assume(const struct rights *rights)
{
    struct rights own = own_rights();
    bool has_groups = own.group_count == rights->group_count &&
                      memcmp(own.groups, rights->groups, sizeof own.groups) == 0;
    bool changes_user = own.uid != rights->uid;
    /* A user namespace may forbid setgroups. Its own user then cannot have left a group either. */
    if ((changes_user || !has_groups) && setgroups(rights->group_count, rights->groups) < 0 &&
        !has_groups && changes_user)
        return false;
    if ((own.gid != rights->gid && setresgid(rights->gid, rights->gid, rights->gid) < 0) ||
        (changes_user && setresuid(rights->uid, rights->uid, rights->uid) < 0) ||
        (own.capabilities != rights->capabilities && !set_capabilities(rights->capabilities)))
        return false;
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return true;
}
