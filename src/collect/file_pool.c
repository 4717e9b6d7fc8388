#include "collect/file_pool.h"

#include "collect/elf_headers.h"
#include "util/clock.h"
#include "util/id_table.h"
#include "util/limits.h"

#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

/* A program that is run again and again should be read once. */
#define IDLE_NS (5 * NS_PER_S)
#define IDLE_ON_OTHER_MOUNT_NS (50 * NS_PER_MS)

enum {
    MAX_FILES = 1 << 16,
    MAX_IDLE_FILES = 48,
    MAX_COPY_BYTES = 16 << 20,
    MAX_COPIED_BYTES = 128 << 20,
};

struct identity {
    uint64_t fingerprint;
    uint64_t device, inode, modified_s, modified_ns; /* all 0 for a file that is absent */
};

struct pooled_file {
    struct identity identity;
    struct module_file *file;
    struct pooled_file *same_build; /* the next with this fingerprint */
    uint32_t users;
    int64_t idle_since_ns;
    size_t copied_bytes;
    bool is_on_lasting_mount;
    bool is_fresh_offer; /* no image has used it since a host offered it */
};

struct file_pool {
    struct aggregator *aggregator;
    htab_t builds;  /* the first file of each fingerprint */
    file_uses idle; /* oldest first */
    size_t count, copied_bytes;
    time_t start_s;
    dev_t lasting_devices[3];
};

static hashval_t hash_build(const void *fingerprint)
{
    return *(const uint64_t *)fingerprint >> 32;
}

static int is_same_build(const void *a, const void *b)
{
    return *(const uint64_t *)a == *(const uint64_t *)b;
}

struct file_pool *file_pool_new(struct aggregator *aggregator)
{
    struct file_pool *pool = xmalloc(sizeof *pool);
    *pool = (struct file_pool){.aggregator = aggregator,
                               .builds = htab_create(64, hash_build, is_same_build, NULL),
                               .start_s = clock_ns(CLOCK_REALTIME) / NS_PER_S};
    static const char *const lasting[] = {"/", "/usr", "."};
    struct stat status;
    for (size_t i = 0; i < COUNT_OF(lasting); i++)
        pool->lasting_devices[i] = stat(lasting[i], &status) == 0 ? status.st_dev : 0;
    return pool;
}

static bool is_lasting(const struct file_pool *pool, dev_t device)
{
    for (size_t i = 0; i < COUNT_OF(pool->lasting_devices); i++)
        if (pool->lasting_devices[i] == device)
            return true;
    return false;
}

/* Returns a descriptor of a copy in memory, and closes fd. If the copy fails, returns fd itself. */
static int copy_into_memory(int fd, size_t size)
{
    int copy = memfd_create("wick-module", MFD_CLOEXEC);
    bool is_whole = copy >= 0 && sendfile(copy, fd, &(off_t){0}, size) == (ssize_t)size;
    if (copy >= 0)
        close(is_whole ? fd : copy);
    return is_whole ? copy : fd;
}

static struct pooled_file *add_file(struct file_pool *pool, struct identity identity, int fd,
                                    const struct stat *status)
{
    struct pooled_file *pooled = xcalloc(1, sizeof *pooled);
    size_t size = status->st_size;
    pooled->identity = identity;
    pooled->is_on_lasting_mount = is_lasting(pool, status->st_dev);
    if (fd >= 0 && (!pooled->is_on_lasting_mount || status->st_ctime >= pool->start_s) &&
        size <= MAX_COPY_BYTES && pool->copied_bytes + size <= MAX_COPIED_BYTES) {
        int original = fd;
        fd = copy_into_memory(fd, size);
        pool->copied_bytes += pooled->copied_bytes = fd == original ? 0 : size;
    }
    pooled->file = xmalloc(sizeof *pooled->file);
    *pooled->file = (struct module_file){
        .fd = fd, .may_be_closed = is_past_share_of_descriptors(fd, 2), .inode = status->st_ino};
    void **slot = htab_find_slot(pool->builds, &identity.fingerprint, INSERT);
    pooled->same_build = *slot;
    *slot = pooled;
    pool->count++;
    return pooled;
}

static struct pooled_file *find_file(const struct file_pool *pool, struct identity identity)
{
    struct pooled_file *found = NULL;
    for (struct pooled_file *pooled = htab_find(pool->builds, &identity.fingerprint); pooled;
         pooled = pooled->same_build)
        if (identity.inode ? memcmp(&pooled->identity, &identity, sizeof identity) == 0
                           : !found || !found->identity.inode)
            found = pooled;
    return found;
}

bool file_pool_holds(const struct file_pool *pool, uint64_t fingerprint)
{
    const struct pooled_file *pooled =
        find_file(pool, (struct identity){.fingerprint = fingerprint});
    return pooled && pooled->identity.inode;
}

static void remove_idle(struct file_pool *pool, size_t index)
{
    struct pooled_file **place = &pool->idle.items[index];
    memmove(place, place + 1, (--pool->idle.count - index) * sizeof *pool->idle.items);
}

static struct identity identity_of(uint64_t fingerprint, const struct stat *status)
{
    return (struct identity){fingerprint, status->st_dev, status->st_ino, status->st_mtim.tv_sec,
                             status->st_mtim.tv_nsec};
}

static struct module_file *add_use(struct file_pool *pool, file_uses *uses,
                                   struct pooled_file *pooled)
{
    pooled->is_fresh_offer = false;
    vector_each (used, uses)
        if (*used == pooled)
            return pooled->file;
    for (size_t i = pooled->users++ ? 0 : pool->idle.count; i-- > 0;)
        if (pool->idle.items[i] == pooled)
            remove_idle(pool, i);
    vector_push(uses, pooled);
    return pooled->file;
}

struct module_file *file_pool_use_again(struct file_pool *pool, file_uses *uses, const char *path,
                                        uint64_t fingerprint)
{
    struct stat status;
    struct pooled_file *pooled = file_pool_holds(pool, fingerprint) && stat(path, &status) == 0
                                     ? find_file(pool, identity_of(fingerprint, &status))
                                     : NULL;
    return pooled ? add_use(pool, uses, pooled) : NULL;
}

struct module_file *file_pool_use(struct file_pool *pool, file_uses *uses, int fd,
                                  uint64_t fingerprint)
{
    struct stat status = {0};
    if (fd >= 0)
        fstat(fd, &status);
    struct identity identity = identity_of(fingerprint, &status);
    struct pooled_file *pooled = find_file(pool, identity);
    if (fd >= 0 && (pooled || pool->count == MAX_FILES))
        close(fd);
    if (!pooled && pool->count == MAX_FILES)
        return NULL;
    return add_use(pool, uses, pooled ?: add_file(pool, identity, fd, &status));
}

void file_pool_offer(struct file_pool *pool, int fd)
{
    struct stat status;
    file_uses uses = {0};
    uint64_t fingerprint =
        fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? elf_file_fingerprint(fd) : 0;
    if (fingerprint)
        file_pool_use(pool, &uses, fd, fingerprint);
    else
        close(fd);
    vector_each (offered, &uses)
        (*offered)->is_fresh_offer = true;
    file_pool_release(pool, &uses);
}

void file_pool_release(struct file_pool *pool, file_uses *uses)
{
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    vector_each (used, uses) {
        if (--(*used)->users == 0) {
            (*used)->idle_since_ns = now_ns;
            vector_push(&pool->idle, *used);
        }
    }
    vector_free(uses);
}

static void drop_idle(struct file_pool *pool, size_t index)
{
    struct pooled_file *pooled = pool->idle.items[index];
    void **slot = htab_find_slot(pool->builds, &pooled->identity.fingerprint, NO_INSERT);
    struct pooled_file **link = (struct pooled_file **)slot;
    while (*link != pooled)
        link = &(*link)->same_build;
    if (link == (struct pooled_file **)slot && !pooled->same_build)
        htab_clear_slot(pool->builds, slot);
    else
        *link = pooled->same_build;
    remove_idle(pool, index);
    pool->count--;
    pool->copied_bytes -= pooled->copied_bytes;
    aggregator_drop_file(pool->aggregator, pooled->file);
    free(pooled);
}

static bool is_in_the_way(const struct pooled_file *pooled, int64_t idle_ns)
{
    struct stat status;
    if (pooled->copied_bytes || !pooled->identity.inode)
        return false;
    return pooled->file->may_be_closed ||
           (!pooled->is_on_lasting_mount && idle_ns > IDLE_ON_OTHER_MOUNT_NS) ||
           (fstat(pooled->file->fd, &status) == 0 && status.st_nlink == 0);
}

bool file_pool_prune(struct file_pool *pool, int64_t now_ns)
{
    bool is_urgent = false;
    for (size_t i = pool->idle.count; i-- > 0;) {
        struct pooled_file *pooled = pool->idle.items[i];
        int64_t idle_ns = now_ns - pooled->idle_since_ns;
        bool hinders = is_in_the_way(pooled, idle_ns);
        /* The host may have announced the module, and deleted it, since its ring was last read. */
        if (hinders && pooled->is_fresh_offer) {
            pooled->is_fresh_offer = false;
            continue;
        }
        is_urgent |= hinders;
        if (hinders || idle_ns > IDLE_NS || pool->idle.count - i > MAX_IDLE_FILES)
            drop_idle(pool, i);
    }
    return is_urgent;
}

bool file_pool_has_idle(const struct file_pool *pool)
{
    return pool->idle.count;
}

void file_pool_free(struct file_pool *pool)
{
    while (pool->idle.count)
        drop_idle(pool, pool->idle.count - 1);
    vector_free(&pool->idle);
    htab_delete(pool->builds);
    free(pool);
}
