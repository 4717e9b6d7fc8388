#include "profile/identity.h"

#include "common/macros.h"
#include "profile/languages.h"
#include "profile/own_code.h"
#include "profile/twin_libraries.h"

enum { MAX_PATH_PARTS = 32 }; /* two checkouts that agree on so many need agree on no more */
enum { MAX_STRINGS_APART = 5 };

const char many_strings[] = "many strings";

struct member {
    const struct function *function;
    function_id id;
    const char *library, *path;
    build_set builds;
};

/* The members of one name and library that are in one file, or in its copies in other builds. */
struct file_group {
    struct member *first, *end;
    build_set builds;
    struct file_group *leader; /* itself, or the group that it has joined */
    const char *path_end;      /* of a leader */
    bool has_many_strings;     /* likewise */
};
typedef VECTOR(struct file_group) file_groups;

/* A path's start sorts before a slash, and that before any other character. */
static int key_before(const char *path, size_t at)
{
    if (!at)
        return -2;
    return path[at - 1] == '/' ? -1 : (unsigned char)path[at - 1];
}

/* Orders paths by their ends, so that those with the same last parts are neighbours. */
static int compare_backwards(const char *a, const char *b)
{
    size_t left = strlen(a), right = strlen(b);
    while (left && right && a[left - 1] == b[right - 1])
        left--, right--;
    return key_before(a, left) - key_before(b, right);
}

static int compare_names(const struct member *a, const struct member *b)
{
    if (a->function->name != b->function->name)
        return a->function->name < b->function->name ? -1 : 1;
    return a->library == b->library ? 0 : strcmp(a->library, b->library);
}

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    int order = compare_names(a, b);
    if (!order && a->path != b->path)
        order = compare_backwards(a->path, b->path);
    return order ?: (a->id > b->id) - (a->id < b->id);
}

static const char *last_parts(const char *path, int count)
{
    const char *start = path + strlen(path);
    while (start > path && count > 0)
        count -= *--start == '/';
    return start + (count == 0 && *start == '/');
}

/* Overloads, and a class's members in its header and beside it, are in several files without being
 * namesakes. Native functions are namesakes only if their whole signatures are equal. */
static bool may_differ_by_file(const struct member *first, const struct member *end)
{
    struct signature {
        string_id full_name, file;
    };
    struct table signatures = TABLE_MAP(struct signature, file);
    bool differ = false;
    for (const struct member *member = first; member < end && !differ; member++) {
        struct signature key = {member->function->full_name, member->function->file};
        if (!key.file)
            key.file = ~member->function->module;
        if (member->function->kind != FUNCTION_NATIVE)
            key.full_name = 0;
        differ =
            *member->path &&
            ((struct signature *)table_at(&signatures, table_intern(&signatures, &key)))->file !=
                key.file;
    }
    table_clear(&signatures);
    return differ;
}

/* Joins the groups, unless a build has two of them. One that all builds have needs no partner. */
static void join_if_apart(struct file_group *first, struct file_group *end, build_set all)
{
    build_set seen = 0;
    struct file_group *leader = NULL;
    for (struct file_group *group = first; group < end; group++) {
        if (group->leader != group || group->builds == all || !*group->first->path)
            continue;
        if (seen & group->builds)
            return;
        seen |= group->builds;
        leader = !leader || group->builds > leader->builds ? group : leader;
    }
    for (struct file_group *group = first; leader && group < end; group++)
        if (group->leader->builds != all && *group->first->path)
            group->leader = leader;
    if (leader)
        leader->builds = seen;
}

/* The first group whose path does not end in the same parts as that of first. */
static struct file_group *end_of_alike(struct file_group *first, struct file_group *end, int parts)
{
    const char *ending = last_parts(first->first->path, parts);
    struct file_group *next = first + 1;
    while (next < end && strcmp(last_parts(next->first->path, parts), ending) == 0)
        next++;
    return next;
}

/* Pairs each file with its copies in other builds: those whose paths end most alike. */
static void join_checkouts(file_groups *groups)
{
    build_set all = 0;
    vector_each (group, groups)
        all |= group->builds;
    struct file_group *end = groups->items + groups->count;
    for (int parts = MAX_PATH_PARTS; parts >= 0 && all & (all - 1); parts--) {
        for (struct file_group *first = groups->items, *next; first < end; first = next) {
            next = end_of_alike(first, end, parts);
            join_if_apart(first, next, all);
        }
    }
}

static bool leads_string(const struct file_group *group)
{
    return group->leader == group && made_up_file_name(group->first->path);
}

/* For the groups of one file name. Code from ever-changing strings would have a row for each, too
 * small for any table. So the strings that a needed build lacks are joined, since their text may
 * hold a pid or a date, and all are joined if more than a handful remain. */
static void join_strings(struct file_group *first, struct file_group *end, build_set needed)
{
    size_t count = 0;
    for (struct file_group *group = first; group < end; group++)
        count += leads_string(group) && !(needed & ~group->builds);
    struct file_group *leader = NULL;
    for (struct file_group *group = first; group < end; group++) {
        if (!leads_string(group) || (count <= MAX_STRINGS_APART && !(needed & ~group->builds)))
            continue;
        if (leader)
            leader->has_many_strings = true;
        group->leader = leader = leader ?: group;
    }
}

/* Returns whether any were joined. */
static bool join_strings_by_file_name(file_groups *groups, build_set needed)
{
    struct file_group *end = groups->items + groups->count;
    for (struct file_group *first = groups->items, *next; first < end; first = next) {
        next = end_of_alike(first, end, 1);
        join_strings(first, next, needed);
    }
    bool is_any_joined = false;
    vector_each (group, groups) {
        group->leader = group->leader->leader;
        is_any_joined |= group->has_many_strings;
    }
    return is_any_joined;
}

static int parts_to_differ(const char *a, const char *b)
{
    int parts = 1;
    size_t left = strlen(a), right = strlen(b);
    for (; left && right && a[left - 1] == b[right - 1]; left--, right--)
        parts += a[left - 1] == '/';
    /* One path may be the other's end, as "<string>" is. */
    return parts + (!left && right && b[right - 1] == '/') + (!right && left && a[left - 1] == '/');
}

/* Gives each leader the shortest end of its path that no other has. Returns how many lead. */
static size_t choose_path_ends(file_groups *groups)
{
    size_t count = 0;
    struct file_group *previous = NULL;
    vector_each (group, groups) {
        if (group->leader != group || !*group->first->path)
            continue;
        const char *path = group->first->path;
        int parts = previous ? parts_to_differ(previous->first->path, path) : 1;
        group->path_end = last_parts(path, parts);
        if (previous && last_parts(previous->first->path, parts) < previous->path_end)
            previous->path_end = last_parts(previous->first->path, parts);
        previous = group;
        count++;
    }
    return count;
}

/* Gathers the builds of a leader's functions, those that start at one line or all of them. */
struct place {
    uint32_t leader, line;
    build_set builds;
    function_id first;
};

static struct place *find_place(struct table *places, uint32_t leader, uint32_t line)
{
    struct place key = {leader, line, 0, UINT32_MAX};
    return table_at(places, table_intern(places, &key));
}

/* Returns for each leader whether a build has its functions at two lines. */
static bool *find_line_clashes(const file_groups *groups)
{
    struct table places = TABLE_MAP(struct place, builds);
    vector_each (group, groups)
        for (const struct member *member = group->first; member < group->end; member++)
            if (member->function->identifying_line)
                find_place(&places, group->leader - groups->items,
                           member->function->identifying_line)
                    ->builds |= member->builds;
    bool *clashes = XCNEWVEC(bool, groups->count);
    build_set *seen = XCNEWVEC(build_set, groups->count);
    for (uint32_t i = 0; i < places.count; i++) {
        const struct place *place = table_at(&places, i);
        clashes[place->leader] |= (seen[place->leader] & place->builds) != 0;
        seen[place->leader] |= place->builds;
    }
    free(seen);
    table_clear(&places);
    return clashes;
}

static void give_identities(struct identity *identities, const file_groups *groups,
                            bool needs_paths)
{
    bool *clashes = find_line_clashes(groups);
    struct table places = TABLE_MAP(struct place, builds);
    /* The first pass finds each place's first function, and the second hands it out. */
    for (int pass = 0; pass < 2; pass++) {
        vector_each (group, groups) {
            uint32_t leader = group->leader - groups->items;
            bool is_many = group->leader->has_many_strings;
            for (const struct member *member = group->first; member < group->end; member++) {
                uint32_t line =
                    clashes[leader] && !is_many ? member->function->identifying_line : 0;
                struct place *place = find_place(&places, needs_paths ? leader : 0, line);
                place->first = MIN(place->first, member->id);
                const char *path_end = needs_paths || line ? group->leader->path_end : NULL;
                struct identity *identity = &identities[member->id];
                identity->first = place->first;
                identity->path_end = is_many ? many_strings : path_end;
                identity->line = line;
            }
        }
    }
    table_clear(&places);
    free(clashes);
}

static file_groups groups_by_path(struct member *first, struct member *end)
{
    file_groups groups = {0};
    for (struct member *member = first; member < end; member++) {
        if (member == first || member->path != member[-1].path)
            vector_push(&groups, (struct file_group){.first = member});
        groups.items[groups.count - 1].end = member + 1;
        groups.items[groups.count - 1].builds |= member->builds;
    }
    vector_each (group, &groups)
        group->leader = group;
    return groups;
}

/* For the members of one name and library. */
static void identify_namesakes(struct identity *identities, struct member *first,
                               struct member *end, build_set needed)
{
    file_groups groups = groups_by_path(first, end);
    bool may_differ = may_differ_by_file(first, end);
    if (may_differ)
        join_checkouts(&groups);
    bool has_many_strings = join_strings_by_file_name(&groups, needed);
    size_t file_count = choose_path_ends(&groups);
    give_identities(identities, &groups, has_many_strings || (may_differ && file_count > 1));
    vector_free(&groups);
}

static struct member member_of(const struct profile *profile, function_id id,
                               enum name_context context, const char *const *twins)
{
    const struct function *function = profile_function(profile, id);
    const char *module = profile_string(profile, profile_module(profile, function->module)->path);
    /* In a stack, each program of a pipeline has its main. A script's library is only its file. */
    bool has_library =
        context == BESIDE_LIBRARY || (context == IN_STACK && function->kind == FUNCTION_NATIVE);
    /* Without a source file, only the library's folder tells a function from its twin's. */
    bool goes_by_module = !function->file && twins && twins[function->module];
    return (struct member){function, id, has_library ? lbasename(module) : "",
                           goes_by_module ? module : profile_string(profile, function->file), 0};
}

struct identity *identities_of(const struct profile *profile, enum name_context context,
                               const build_set *builds)
{
    struct identity *identities = XNEWVEC(struct identity, profile->functions.count);
    uint32_t *uses = XCNEWVEC(uint32_t, profile->strings.strings.count);
    for (function_id id = 0; id < profile->functions.count; id++)
        uses[profile_function(profile, id)->name]++;
    VECTOR(struct member) members = {0};
    bool has_paths = false;
    uint8_t *owners = NULL;
    const char **twins = twin_libraries(profile);
    for (function_id id = 0; id < profile->functions.count; id++) {
        const struct function *function = profile_function(profile, id);
        identities[id] = (struct identity){.first = id, .library_end = twins[function->module]};
        if (uses[function->name] < 2)
            continue;
        if (context == IN_STACK && !owners)
            owners = owners_of_functions(profile);
        if (!owners || owners[id] == OWNER_PROGRAM) {
            vector_push(&members, member_of(profile, id, context, twins));
            has_paths |= *members.items[members.count - 1].path != '\0';
        }
    }
    free(uses);
    free(twins);

    build_set *derived = !builds && has_paths ? builds_of_functions(profile) : NULL;
    free(owners);
    builds = builds ?: derived;
    build_set needed = 0; /* a verdict can compare only what both sides have */
    for (function_id id = 0; context == NAME_ALONE && builds && id < profile->functions.count; id++)
        needed |= builds[id];
    vector_each (member, &members) {
        member->builds = builds ? builds[member->id] : 0;
        /* A function that no sample holds must not make another's name longer. */
        member->path = member->builds ? member->path : profile_string(profile, 0);
    }
    if (members.count)
        qsort(members.items, members.count, sizeof *members.items, compare_members);
    for (size_t first = 0, end; first < members.count; first = end) {
        for (end = first + 1;
             end < members.count && compare_names(&members.items[first], &members.items[end]) == 0;)
            end++;
        if (end - first > 1)
            identify_namesakes(identities, &members.items[first], &members.items[end], needed);
    }
    free(derived);
    vector_free(&members);
    return identities;
}

static int compare_paths(const void *left, const void *right)
{
    return compare_backwards(((const struct member *)left)->path,
                             ((const struct member *)right)->path);
}

void identities_tell_files_apart(const struct profile *profile, struct identity *identities)
{
    size_t count = profile->functions.count;
    struct member *members = XNEWVEC(struct member, count);
    for (function_id id = 0; id < count; id++) {
        members[id] = member_of(profile, id, NAME_ALONE, NULL);
        /* A file's copy in another checkout is the same file. */
        const char *first = member_of(profile, identities[id].first, NAME_ALONE, NULL).path;
        if (strcmp(lbasename(first), lbasename(members[id].path)) == 0)
            members[id].path = first;
    }
    qsort(members, count, sizeof *members, compare_paths);
    file_groups groups = groups_by_path(members, members + count);
    choose_path_ends(&groups);
    vector_each (group, &groups)
        for (const struct member *member = group->first; member < group->end; member++)
            if (group->path_end && strchr(group->path_end, '/') &&
                identities[member->id].path_end != many_strings)
                identities[member->id].path_end = group->path_end;
    vector_free(&groups);
    free(members);
}

char *identity_name(const struct identity *identity, const char *plain_name)
{
    if (identity->line)
        return xasprintf("%s (%s:%u)", plain_name, identity->path_end ?: "", identity->line);
    return identity->path_end ? xasprintf("%s (%s)", plain_name, identity->path_end)
                              : xstrdup(plain_name);
}
