#include "symbolize/dotnet/loaders.h"

#include "common/macros.h"
#include "util/file_scan.h"
#include "util/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

/* A package keeps its code for one system in runtimes/SYSTEM/lib/FRAMEWORK. */
enum { PACKAGE_DEPTH = 4 };

enum finding {
    IS_LOADER = 1,
    /* These two together stand for Assembly.Load(byte[]). Its other forms stay in the folder. */
    NAMES_LOAD = 2,
    MAKES_OBJECT_OF_BYTES = 4,
    HAS_METADATA = 8,
};

/* Metadata has each type and member that an assembly uses as a name that ends with a zero, and that
 * may be the tail of a longer one. A name for reflection is a literal in UTF-16. */
#define NAME(text) text, sizeof(text)
#define LITERAL(text) text, sizeof(text) - sizeof *(text)
static const struct sign {
    const void *bytes;
    size_t size;
    enum finding finding;
} signs[] = {
    {NAME("AssemblyLoadContext"), IS_LOADER},
    {LITERAL(u"AssemblyLoadContext"), IS_LOADER},
    {NAME("DefineDynamicAssembly"), IS_LOADER},
    {LITERAL(u"DefineDynamicAssembly"), IS_LOADER},
    {NAME("LoadFrom"), IS_LOADER},
    {NAME("LoadFile"), IS_LOADER},
    {NAME("ExecuteAssembly"), IS_LOADER},
    {NAME("CreateInstanceFrom"), IS_LOADER},
    {NAME("CreateInstanceFromAndUnwrap"), IS_LOADER},
    {NAME("Load"), NAMES_LOAD},
    {LITERAL("BSJB"), HAS_METADATA},
};

/* These files of the framework show such signs, but make a collectible assembly only for a program
 * that already has one. A self-contained program has them among its own. */
static const char *const framework_files[] = {
    "Microsoft.AspNetCore.DataProtection.dll",
    "Microsoft.AspNetCore.Mvc.Core.dll",
    "Microsoft.AspNetCore.Mvc.RazorPages.dll",
    "Microsoft.AspNetCore.Server.Kestrel.Core.dll",
    "Microsoft.AspNetCore.SignalR.Core.dll",
    "System.Linq.Expressions.dll",
    "System.Private.CoreLib.dll",
    "System.Private.DataContractSerialization.dll",
    "System.Private.Xml.dll",
    "System.Reflection.DispatchProxy.dll",
    "System.Runtime.InteropServices.dll",
    "System.Runtime.Loader.dll",
    "System.Security.Cryptography.Xml.dll",
    "System.Security.Cryptography.dll",
};

struct search {
    int root_fd;
    VECTOR(char *) folders;
    struct loader_search result;
};

/* Seeks the signature of a method that returns a class and takes a byte array first (ECMA-335,
 * II.23.2): a convention, the count of parameters, CLASS and its token, then SZARRAY and U1. */
static bool has_signature_of_load(const uint8_t *bytes, size_t size)
{
    enum { HAS_THIS = 0x20, CLASS = 0x12, LONGEST = 9 };
    for (const uint8_t *at = bytes; at + LONGEST <= bytes + size; at++) {
        if (at[2] != CLASS || at[0] & ~HAS_THIS || (at[1] != 1 && at[1] != 2))
            continue;
        size_t token_bytes = at[3] < 0x80 ? 1 : at[3] < 0xc0 ? 2 : 4;
        if (memcmp(at + 3 + token_bytes, "\x1d\x05", 2) == 0)
            return true;
    }
    return false;
}

static bool add_findings(void *findings, const uint8_t *bytes, size_t size)
{
    unsigned *found = findings;
    for (const struct sign *sign = signs; sign < signs + COUNT_OF(signs); sign++)
        *found |= memmem(bytes, size, sign->bytes, sign->size) ? sign->finding : 0;
    *found |= has_signature_of_load(bytes, size) ? MAKES_OBJECT_OF_BYTES : 0;
    return !(*found & IS_LOADER);
}

/* Closes the file. */
static unsigned read_findings(int fd)
{
    unsigned found = 0;
    bool is_read = file_scan(fd, 0, UINT64_MAX, add_findings, &found);
    if (fd >= 0)
        close(fd);
    bool loads_bytes = found & HAS_METADATA && found & NAMES_LOAD && found & MAKES_OBJECT_OF_BYTES;
    return !is_read || loads_bytes ? found | IS_LOADER : found;
}

static void blame(struct search *search, const char *path)
{
    search->result.loader = search->result.loader ?: xstrdup(path);
}

static bool is_own_assembly(const char *path)
{
    const char *ending = strrchr(path, '.') ?: "";
    for (size_t i = 0; i < COUNT_OF(framework_files); i++)
        if (strcmp(basename(path), framework_files[i]) == 0)
            return false;
    return (strncasecmp(ending, ".dll", 4) == 0 || strncasecmp(ending, ".exe", 4) == 0) &&
           (!ending[4] || strcmp(ending + 4, " (deleted)") == 0) &&
           !strstr(path, "/shared/Microsoft.NETCore.App/") &&
           !strstr(path, "/shared/Microsoft.AspNetCore.App/");
}

static void search_assembly(struct search *search, const char *path)
{
    if (read_findings(open_regular_file(search->root_fd, path, 0, &(struct stat){0})) & IS_LOADER)
        blame(search, path);
}

/* Returns false if it is no folder that can be read. */
static bool search_folder(struct search *search, const char *path, int depth)
{
    int fd = open_under_root(search->root_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder)
        return false;
    for (struct dirent *entry; !search->result.loader && (entry = readdir(folder));) {
        char inner[PATH_MAX];
        int length = snprintf(inner, sizeof inner, "%s%s/", path, entry->d_name);
        if (length >= (int)sizeof inner)
            continue;
        if (depth ? depth < PACKAGE_DEPTH && entry->d_name[0] != '.'
                  : strcmp(entry->d_name, "runtimes") == 0)
            search_folder(search, inner, depth + 1);
        inner[length - 1] = '\0';
        if (is_own_assembly(inner))
            search_assembly(search, inner);
    }
    closedir(folder);
    return true;
}

/* The runtime loads an assembly when it is first used, so those that are not mapped count too. */
static void search_beside(struct search *search, const char *path)
{
    char *folder = xstrdup(path);
    *basename(folder) = '\0';
    bool is_known = false;
    for (size_t i = 0; i < search->folders.count; i++)
        is_known |= strcmp(search->folders.items[i], folder) == 0;
    search->result.has_seen_program = true;
    if (is_known) {
        free(folder);
        return;
    }
    vector_push(&search->folders, folder);
    if (!search_folder(search, folder, 0))
        blame(search, path);
}

static void visit(void *search, const struct mapping *mapping)
{
    if (!is_own_assembly(mapping->path))
        return;
    /* The folder no longer shows what a replaced assembly refers to. */
    if (strstr(mapping->path, " (deleted)"))
        blame(search, mapping->path);
    search_beside(search, mapping->path);
}

/* A program that was published as one file has its assemblies inside its executable. */
static void search_bundle(struct search *search, pid_t pid)
{
    char link[64], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/exe", proc_live_thread(pid));
    if (readlink(link, path, sizeof path - 1) < 0)
        return;
    unsigned found = read_findings(open_regular_file(-1, link, 0, &(struct stat){0}));
    if (found & IS_LOADER)
        blame(search, path);
    else if (found & HAS_METADATA)
        search_beside(search, path);
}

struct loader_search dotnet_seek_loader(pid_t pid, int root_fd)
{
    struct search search = {.root_fd = root_fd};
    proc_each_mapping(pid, visit, &search);
    search_bundle(&search, pid);
    for (size_t i = 0; i < search.folders.count; i++)
        free(search.folders.items[i]);
    vector_free(&search.folders);
    return search.result;
}
