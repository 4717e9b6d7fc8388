#include "profile/own_code.h"

#include "profile/languages.h"
#include "util/text.h"

/* What the whole profile says about where its code came from. */
struct surroundings {
    const struct profile *profile;
    struct string_table installed_folders; /* whose shared objects came with a runtime */
    struct string_table standard_folders;  /* whose source files are a standard library's */
    bool has_agent_frames;
    bool has_files[FUNCTION_KIND_COUNT];
    bool *is_caller; /* by function */
};

static const char *const system_folders[] = {"^/lib", "^/usr/lib", "^/usr/local/lib",
                                             "^/nix/store/", NULL};

static bool is_in_any(const struct string_table *folders, const char *path)
{
    vector_each (folder, &folders->strings)
        if (**folder && starts_with(path, *folder))
            return true;
    return false;
}

static bool is_runtime_with_agent(const char *path)
{
    const struct language *runtime = language_of_runtime_file(path);
    return runtime && language_has_agent(runtime);
}

static void add_lib_folder(struct string_table *folders, const char *prefix, const char *end)
{
    if (!end)
        return;
    char *folder = xasprintf("%.*s/lib", (int)(end - prefix), prefix);
    string_table_intern(folders, folder, strlen(folder));
    free(folder);
}

/* PREFIX/bin/python3 and PREFIX/lib/server/libjvm.so both stand for PREFIX/lib. Beside
 * PREFIX/bin/../lib/libruby.so, libraries are loaded by either spelling of that folder. */
static void add_installed_folder(struct string_table *folders, const char *runtime)
{
    const char *end = NULL;
    for (const char *at = runtime; (at = strchr(at, '/')); at++)
        if (starts_with(at, "/bin/") || starts_with(at, "/lib/") || starts_with(at, "/lib64/"))
            end = at;
    add_lib_folder(folders, runtime, end);
    add_lib_folder(folders, runtime, strstr(runtime, "/bin/../lib"));
}

static void add_standard_folder(struct string_table *folders, const char *name, const char *file)
{
    languages_each (language) {
        const char *landmark = language->standard_package;
        const char *at = landmark ? strstr(file, landmark) : NULL;
        if (at && patterns_match(language->platform_symbols, name))
            string_table_intern(folders, file, strchr(at + 1, '/') + 1 - file);
    }
}

static struct surroundings survey(const struct profile *profile)
{
    struct surroundings around = {profile, .is_caller = XCNEWVEC(bool, profile->functions.count)};
    for (module_id id = 1; id < profile->modules.count; id++) {
        const char *path = profile_string(profile, profile_module(profile, id)->path);
        if (is_runtime_with_agent(path))
            add_installed_folder(&around.installed_folders, path);
    }
    for (function_id id = 1; id < profile->functions.count; id++) {
        const struct function *function = profile_function(profile, id);
        around.has_agent_frames |= language_has_agent(language_of_kind(function->kind));
        around.has_files[function->kind] |= function->file != 0;
        if (function->kind == FUNCTION_NATIVE && function->file)
            add_standard_folder(&around.standard_folders, profile_string(profile, function->name),
                                profile_string(profile, function->file));
    }
    for (stack_id id = 1; id < profile->stacks.count; id++)
        around
            .is_caller[profile_leaf_frame(profile, profile_stack(profile, id)->caller)->function] =
            true;
    return around;
}

static enum owner owner_of_module(const struct surroundings *around, const char *path)
{
    if (any_language_matches(platform_modules, lbasename(path)) || is_runtime_with_agent(path))
        return OWNER_PLATFORM;
    bool is_installed =
        patterns_match(system_folders, path) || is_in_any(&around->installed_folders, path);
    return any_language_matches(library_files, path) || (is_installed && strstr(path, ".so"))
               ? OWNER_NATIVE_LIBRARY
               : OWNER_PROGRAM;
}

/* Rust's "<Type as Trait>::method" is written by whoever owns either. */
static bool is_platform_symbol(const char *name)
{
    const char *trait = *name == '<' ? strstr(name, " as ") : NULL;
    return any_language_matches(platform_symbols, name) &&
           (!trait || any_language_matches(platform_symbols, trait + strlen(" as ")));
}

/* A C++ program may define these for its own types. The standard library's are in its headers. */
static bool is_specialization(const char *name, const char *file)
{
    static const char *const names[] = {"^std::hash::operator()$", "^std::less::operator()$",
                                        "^std::equal_to::operator()$", "^std::formatter::", NULL};
    return patterns_match(names, name) && strchr(file, '/') && !strstr(file, "c++") &&
           !strstr(file, "libcxx");
}

static enum owner owner_of_native(const struct surroundings *around,
                                  const struct function *function, enum owner of_module)
{
    const char *name = profile_string(around->profile, function->name);
    const char *file = profile_string(around->profile, function->file);
    if (of_module == OWNER_PLATFORM)
        return strstr(name, "+0x") ? OWNER_NAMELESS : OWNER_PLATFORM;
    if ((is_platform_symbol(name) && !is_specialization(name, file)) ||
        any_language_matches(platform_sources, file) || is_in_any(&around->standard_folders, file))
        return OWNER_PLATFORM;
    return any_language_matches(library_files, file) ? OWNER_NATIVE_LIBRARY : of_module;
}

static enum owner owner_in_language(const struct surroundings *around, function_id id)
{
    const struct function *function = profile_function(around->profile, id);
    const struct language *language = language_of_kind(function->kind);
    const char *name = profile_string(around->profile, function->name);
    const char *file = profile_string(around->profile, function->file);
    file = made_up_file_name(file) ?: file;
    if (patterns_match(language->forwarders, name))
        return OWNER_NAMELESS;
    if (patterns_match(language->library_files, file) ||
        patterns_match(language->library_functions, name))
        return OWNER_LANGUAGE_LIBRARY;
    if (patterns_match(language->template_files, file))
        return OWNER_PROGRAM;
    /* The last frame of an allocation is its type, which is no code at all. */
    bool is_type = !*file && around->has_files[function->kind] && !around->is_caller[id];
    return is_type || patterns_match(language->platform_functions, name) ||
                   patterns_match(language->platform_files, file)
               ? OWNER_LANGUAGE_PLATFORM
               : OWNER_PROGRAM;
}

static enum owner guess_owner(const struct surroundings *around, const uint8_t *by_module,
                              function_id id)
{
    const struct function *function = profile_function(around->profile, id);
    if (function->kind != FUNCTION_MARKER && !function->module &&
        strcmp(profile_string(around->profile, function->name), NAME_UNKNOWN) == 0)
        return OWNER_NAMELESS;
    switch (function->kind) {
    case FUNCTION_NATIVE:
        return owner_of_native(around, function, by_module[function->module]);
    case FUNCTION_MARKER:
        return OWNER_NONE;
    case FUNCTION_KERNEL:
        return OWNER_PLATFORM;
    case FUNCTION_GC:
    case FUNCTION_COMPILER:
        return OWNER_LANGUAGE_PLATFORM;
    case FUNCTION_JIT: /* beside an agent's frames, it is a virtual machine's stubs */
        return around->has_agent_frames ? OWNER_PLATFORM : OWNER_PROGRAM;
    default:
        return owner_in_language(around, id);
    }
}

/* A stripped program's _start has no name to be known by, but it calls __libc_start_main. */
static void disown_entry_points(const struct profile *profile, uint8_t *owners)
{
    for (stack_id id = 1; id < profile->stacks.count; id++) {
        stack_id caller = profile_stack(profile, id)->caller;
        if (caller && !profile_stack(profile, caller)->caller &&
            starts_with(profile_string(profile, profile_leaf(profile, id)->name), "__libc_start"))
            owners[profile_leaf_frame(profile, caller)->function] = OWNER_NAMELESS;
    }
}

/* One that was built on this machine, and then installed, still has the paths of its sources. */
static bool is_of_system_program(const struct profile *profile, const struct function *function)
{
    static const char *const program_folders[] = {
        "^/bin/", "^/sbin/", "^/usr/bin/", "^/usr/sbin/", "^/usr/lib", "^/lib/", NULL};
    const char *file = profile_string(profile, function->file);
    return function->kind == FUNCTION_NATIVE && (*file != '/' || starts_with(file, "/usr/")) &&
           patterns_match(program_folders,
                          profile_string(profile, profile_module(profile, function->module)->path));
}

/* Alone, bash or sort is what the user has asked about. Beside other code it is a tool. */
static void disown_system_programs(const struct profile *profile, uint8_t *owners)
{
    bool *is_own = XCNEWVEC(bool, profile->modules.count), has_own_code = false;
    for (function_id id = 1; id < profile->functions.count; id++) {
        const struct function *function = profile_function(profile, id);
        bool is_placed = function->module || function->file;
        if (owners[id] == OWNER_PROGRAM && is_placed && !is_of_system_program(profile, function))
            is_own[function->module] = has_own_code = true;
    }
    for (function_id id = 1; has_own_code && id < profile->functions.count; id++) {
        const struct function *function = profile_function(profile, id);
        if (owners[id] == OWNER_PROGRAM && !is_own[function->module] &&
            is_of_system_program(profile, function))
            owners[id] = OWNER_NATIVE_LIBRARY;
    }
    free(is_own);
}

/* The text of `python -c` has the file name of all code that libraries generate, and they start
 * their helper processes so too. It is the program if a stack starts in it, and nothing else is.
 * Another string's top level, such as a line of a .pth file, belongs to whoever evaluates it. */
static void own_command_text(const struct profile *profile, uint8_t *owners)
{
    for (function_id id = 1; id < profile->functions.count; id++)
        if (owners[id] == OWNER_PROGRAM &&
            !is_of_system_program(profile, profile_function(profile, id)))
            return;
    const struct function *text = NULL;
    for (stack_id id = 1; id < profile->stacks.count && !text; id++) {
        const struct function *root = profile_leaf(profile, id);
        if (!profile_stack(profile, id)->caller &&
            patterns_match(language_of_kind(root->kind)->command_files,
                           profile_string(profile, root->file)))
            text = root;
    }
    for (stack_id id = 1; text && id < profile->stacks.count; id++) {
        const struct function *function = profile_leaf(profile, id);
        stack_id caller = profile_stack(profile, id)->caller;
        bool is_foreign = function->name == text->name && function != text && caller &&
                          owners[profile_leaf_frame(profile, caller)->function] != OWNER_PROGRAM;
        if (!is_foreign && strcmp(lbasename(profile_string(profile, function->file)),
                                  lbasename(profile_string(profile, text->file))) == 0)
            owners[profile_leaf_frame(profile, id)->function] = OWNER_PROGRAM;
    }
}

uint8_t *owners_of_functions(const struct profile *profile)
{
    struct surroundings around = survey(profile);
    uint8_t *by_module = xmalloc(profile->modules.count);
    for (module_id id = 0; id < profile->modules.count; id++)
        by_module[id] =
            owner_of_module(&around, profile_string(profile, profile_module(profile, id)->path));
    uint8_t *owners = xcalloc(profile->functions.count, 1);
    for (function_id id = 1; id < profile->functions.count; id++)
        owners[id] = guess_owner(&around, by_module, id);
    disown_entry_points(profile, owners);
    own_command_text(profile, owners);
    disown_system_programs(profile, owners);
    for (function_id id = 1; id < profile->functions.count; id++) {
        const struct function *function = profile_function(profile, id);
        if (function->claim == CLAIMED_OWN && function->kind != FUNCTION_MARKER)
            owners[id] = OWNER_PROGRAM;
        else if (function->claim == CLAIMED_LIBRARY && owners[id] == OWNER_PROGRAM)
            owners[id] =
                function->kind == FUNCTION_NATIVE ? OWNER_NATIVE_LIBRARY : OWNER_LANGUAGE_LIBRARY;
    }
    free(by_module);
    free(around.is_caller);
    string_table_free(&around.installed_folders);
    string_table_free(&around.standard_folders);
    return owners;
}

function_id *nearest_own_functions(const struct profile *profile, const uint8_t *owners)
{
    function_id *nearest = XCNEWVEC(function_id, profile->stacks.count);
    for (stack_id id = 1; id < profile->stacks.count; id++) {
        function_id above = nearest[profile_stack(profile, id)->caller];
        function_id leaf = profile_leaf_frame(profile, id)->function;
        /* "(garbage collection)" says more than the collector's functions do. */
        enum function_kind kind = profile_function(profile, above)->kind;
        bool stays = (kind == FUNCTION_GC || kind == FUNCTION_COMPILER) &&
                     owners[leaf] == owners[above] && owners[leaf] != OWNER_PROGRAM;
        nearest[id] = owners[leaf] >= owners[above] && !stays ? leaf : above;
    }
    return nearest;
}
