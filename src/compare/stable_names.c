#include "compare/stable_names.h"

#include "common/macros.h"
#include "compare/renumbering.h"
#include "compare/script_folders.h"
#include "profile/identity.h"

#include <ctype.h>
#include <regex.h>

#define ANY_NUMBER "…"
/* Of a family's time, how much must be in names that both sides have. */
#define SAME_BUILD_SHARE 0.95
/* Of its family's time, or of all time, how much a member or an instance needs for its own row. */
#define MEMBER_SHARE 0.02
#define INSTANCE_SHARE 0.005

/* The first group of each is cut from a name. */
static const char *const unstable_parts[] = {
    "(:[0-9]+)\\)?$", /* a line, or the column after one */
    "((\\.(isra|part|constprop|cold|llvm|lto_priv)\\.[0-9]+)+)$",    /* a compiler's clone */
    "(( \\[clone [.a-z_]+\\.[0-9]+\\])+)$",                          /* the same, demangled */
    "(::h[0-9a-f]{16})$",                                            /* Rust's hash */
    "\\$\\$Lambda(\\$[0-9]+([/.][0-9][0-9a-fx]*)?|[/.]0x[0-9a-f]+)", /* Java's numbering */
};

/* A number after one of these is a lambda's or a line's, which an edit above it changes. */
static const char *const ordinal_marks[] = {"{lambda#", "{closure#", "'lambda",  "$_",         "$",
                                            ".func",    ":",         "<lambda#", "<generator#"};

static void weigh_functions(struct stable_names *names, const struct profile *pool)
{
    double(*stacks)[SIDES] = xcalloc(pool->stacks.count, sizeof *stacks);
    samples_each (sample, first_metric(pool)) {
        stacks[sample->stack][side_of_pooled(sample)] += sample->value;
    }
    for (stack_id id = pool->stacks.count - 1; id > 0; id--) {
        const struct stack *stack = profile_stack(pool, id);
        for (enum side side = BASE; side < SIDES; side++) {
            stacks[stack->caller][side] += stacks[id][side];
            names->weight[profile_frame(pool, stack->frame)->function][side] += stacks[id][side];
        }
    }
    free(stacks);
}

struct root {
    double value[SIDES];
    double own; /* as a leaf, which a program hardly is */
};

/* In collapsed stacks the program is the first frame. */
static struct root *weigh_roots(const struct profile *pool)
{
    struct root *roots = XCNEWVEC(struct root, pool->strings.strings.count);
    string_id *first_names = XCNEWVEC(string_id, pool->stacks.count);
    for (stack_id id = 1; id < pool->stacks.count; id++) {
        stack_id caller = profile_stack(pool, id)->caller;
        first_names[id] = caller ? first_names[caller] : profile_leaf(pool, id)->name;
    }
    samples_each (sample, first_metric(pool)) {
        string_id program = profile_origin(pool, sample->origin)->program;
        struct root *root = &roots[program ? program : first_names[sample->stack]];
        root->value[side_of_pooled(sample)] += sample->value;
        if (!program && !profile_stack(pool, sample->stack)->caller)
            root->own += sample->value;
    }
    free(first_names);
    return roots;
}

/* Takes the heaviest program that only base has for the heaviest that only head has. */
static void pair_programs(struct stable_names *names, const struct profile *pool)
{
    struct root *roots = weigh_roots(pool);
    for (enum side side = BASE; side < SIDES; side++) {
        double heaviest = 0;
        for (string_id id = 1; id < pool->strings.strings.count; id++) {
            const struct root *root = &roots[id];
            if (root->value[side] > MAX(heaviest, 10 * root->own) && !root->value[!side]) {
                heaviest = root->value[side];
                names->program[side] = id;
            }
        }
    }
    if (!names->program[BASE] || !names->program[HEAD])
        names->program[BASE] = names->program[HEAD] = 0;
    free(roots);
}

/* "old+0x55a00" becomes "new+0x55a00". */
static char *with_program_renamed(const struct stable_names *names, const struct profile *pool,
                                  const char *name)
{
    const char *old = profile_string(pool, names->program[BASE]);
    size_t length = strlen(old);
    if (length && strncmp(name, old, length) == 0 && strncmp(name + length, "+0x", 3) == 0)
        return concat(profile_string(pool, names->program[HEAD]), name + length, NULL);
    return xstrdup(name);
}

/* Each side is one build. */
static void tell_namesakes_apart(char **texts, const struct stable_names *names,
                                 const struct profile *pool)
{
    build_set *builds = XCNEWVEC(build_set, pool->functions.count);
    for (function_id id = 0; id < pool->functions.count; id++)
        for (enum side side = BASE; side < SIDES; side++)
            builds[id] |= (build_set)(names->weight[id][side] > 0) << side;
    struct identity *identities = identities_of(pool, NAME_ALONE, builds);
    for (function_id id = 0; id < pool->functions.count; id++) {
        char *plain = texts[id];
        texts[id] = identity_name(&identities[id], plain);
        free(plain);
    }
    free(identities);
    free(builds);
}

static void cut_unstable_parts(struct stable_names *names, const struct profile *pool)
{
    regex_t patterns[COUNT_OF(unstable_parts)];
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (regcomp(&patterns[i], unstable_parts[i], REG_EXTENDED) != 0)
            xmalloc_failed(sizeof *patterns);
    char **texts = XNEWVEC(char *, pool->functions.count);
    for (function_id id = 0; id < pool->functions.count; id++) {
        const char *original = profile_string(pool, profile_function(pool, id)->name);
        char *name = texts[id] = with_program_renamed(names, pool, original);
        regmatch_t match[2];
        for (size_t i = 0; i < COUNT_OF(patterns) && strlen(name) <= LONGEST_SEARCHED_NAME; i++)
            if (regexec(&patterns[i], name, 2, match, 0) == 0 && match[1].rm_so > 0)
                memmove(name + match[1].rm_so, name + match[1].rm_eo,
                        strlen(name + match[1].rm_eo) + 1);
    }
    script_folders_shorten(texts, names->weight, pool->functions.count);
    tell_namesakes_apart(texts, names, pool);
    for (function_id id = 0; id < pool->functions.count; id++) {
        names->of_function[BASE][id] =
            string_table_intern(&names->texts, texts[id], strlen(texts[id]));
        free(texts[id]);
    }
    free(texts);
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        regfree(&patterns[i]);
}

static bool starts_ordinal(const char *name, const char *at)
{
    for (size_t i = 0; i < COUNT_OF(ordinal_marks) && isdigit((unsigned char)*at); i++) {
        size_t length = strlen(ordinal_marks[i]);
        if ((size_t)(at - name) >= length && memcmp(at - length, ordinal_marks[i], length) == 0)
            return true;
    }
    return false;
}

/* A family is the names that differ only in their addresses and ordinals. */
static uint32_t family_of(struct string_table *texts, const char *name)
{
    char *family = xmalloc(strlen(ANY_NUMBER) * strlen(name) + 1), *end = family;
    for (const char *c = name; *c;) {
        if (c[0] == '0' && c[1] == 'x' && isxdigit((unsigned char)c[2]) &&
            (c == name || !isalnum((unsigned char)c[-1]))) {
            end = stpcpy(end, "0x" ANY_NUMBER);
            c += 2 + strspn(c + 2, "0123456789abcdefABCDEF");
        } else if (starts_ordinal(name, c)) {
            end = stpcpy(end, ANY_NUMBER);
            c += strspn(c, "0123456789");
        } else {
            *end++ = *c++;
        }
    }
    uint32_t id = string_table_intern(texts, family, end - family);
    free(family);
    return id;
}

struct name_weight {
    uint32_t family;
    bool is_paired; /* its number is a line, which runs_filter has made the same on both sides */
    double value[SIDES];
    double in_family[SIDES], shared_in_family[SIDES];
    uint32_t matched[SIDES];            /* the name that it goes by on each side */
    uint32_t next_member, first_member; /* plus one */
};

static bool is_renumbered(const struct name_weight *family)
{
    for (enum side side = BASE; side < SIDES; side++)
        if (family->in_family[!side] &&
            family->shared_in_family[side] < SAME_BUILD_SHARE * family->in_family[side])
            return true;
    return false;
}

static int by_number(const void *a, const void *b, void *texts)
{
    char *const *items = texts;
    return strverscmp(items[*(const uint32_t *)a], items[*(const uint32_t *)b]);
}

/* An edit above a function's lambdas shifts their numbers, and keeps their order. */
static void pair_members(const struct stable_names *names, struct name_weight *weights,
                         uint32_t family)
{
    uint32_t members[SIDES][MAX_RENUMBERED];
    double values[SIDES][MAX_RENUMBERED];
    size_t count[SIDES] = {0};
    for (enum side side = BASE; side < SIDES; side++) {
        for (uint32_t id = weights[family].first_member; id--; id = weights[id].next_member) {
            if (weights[id].value[side] <= MEMBER_SHARE * weights[family].in_family[side])
                continue;
            if (count[side] == MAX_RENUMBERED)
                return;
            members[side][count[side]++] = id;
        }
        qsort_r(members[side], count[side], sizeof(uint32_t), by_number,
                names->texts.strings.items);
        for (size_t i = 0; i < count[side]; i++)
            values[side][i] = weights[members[side][i]].value[side];
    }
    if (MIN(count[BASE], count[HEAD]) < 2 ||
        strstr(names->texts.strings.items[family], "0x" ANY_NUMBER))
        return;
    int partners[MAX_RENUMBERED];
    renumbering_align(values[BASE], count[BASE], values[HEAD], count[HEAD], partners);
    for (size_t i = 0; i < count[BASE]; i++) {
        if (partners[i] >= 0) {
            uint32_t name = members[HEAD][partners[i]];
            weights[members[BASE][i]].matched[BASE] = weights[name].matched[HEAD] = name;
        }
    }
}

/* Numbers tell functions apart only if they stayed put. Otherwise the members of a family that
 * cannot be paired count as one. */
static void pool_renumbered(struct stable_names *names, const struct profile *pool)
{
    size_t function_count = pool->functions.count;
    size_t count = names->texts.strings.count;
    struct name_weight *weights = XCNEWVEC(struct name_weight, 2 * count);
    for (function_id id = 0; id < function_count; id++)
        for (enum side side = BASE; side < SIDES; side++)
            weights[names->of_function[BASE][id]].value[side] += names->weight[id][side];
    for (function_id id = 0; id < function_count; id++) {
        const struct function *function = profile_function(pool, id);
        weights[names->of_function[BASE][id]].is_paired |=
            function->identifying_line && !strchr(profile_string(pool, function->name), '@');
    }
    for (uint32_t id = 0; id < count; id++) {
        struct name_weight *name = &weights[id];
        name->family =
            name->is_paired ? id : family_of(&names->texts, names->texts.strings.items[id]);
        name->next_member = weights[name->family].first_member;
        weights[name->family].first_member = id + 1;
        for (enum side side = BASE; side < SIDES; side++) {
            weights[name->family].in_family[side] += name->value[side];
            weights[name->family].shared_in_family[side] +=
                name->value[!side] ? name->value[side] : 0;
        }
    }
    for (uint32_t id = 0; id < count; id++) {
        uint32_t family = weights[id].family;
        weights[id].matched[BASE] = weights[id].matched[HEAD] =
            is_renumbered(&weights[family]) ? family : id;
    }
    for (uint32_t family = 0; family < names->texts.strings.count; family++)
        if (is_renumbered(&weights[family]))
            pair_members(names, weights, family);
    for (function_id id = 0; id < function_count; id++) {
        const struct name_weight *name = &weights[names->of_function[BASE][id]];
        for (enum side side = BASE; side < SIDES; side++)
            names->of_function[side][id] = name->matched[side];
    }
    free(weights);
}

struct instance {
    uint32_t name;
    string_id full_name;
    double value[SIDES];
};

static bool stands_alone(const struct instance *instance, double least)
{
    return instance->full_name && MIN(instance->value[BASE], instance->value[HEAD]) > least;
}

/* A template's instances and a function's overloads share a name, but one's gain must not hide
 * another's loss. So where both sides have several, those go by their full names. */
static void part_instances(struct stable_names *names, const struct profile *pool)
{
    struct table instances = TABLE_MAP(struct instance, value);
    uint32_t *of_function = XNEWVEC(uint32_t, pool->functions.count);
    for (function_id id = 0; id < pool->functions.count; id++) {
        uint32_t name = names->of_function[BASE][id];
        const struct function *function = profile_function(pool, id);
        bool keeps_name =
            name == names->of_function[HEAD][id] &&
            strcmp(names->texts.strings.items[name], profile_string(pool, function->name)) == 0;
        struct instance key = {name, keeps_name ? function->full_name : 0, {0}};
        of_function[id] = table_intern(&instances, &key);
        for (enum side side = BASE; side < SIDES; side++)
            ((struct instance *)table_at(&instances, of_function[id]))->value[side] +=
                names->weight[id][side];
    }
    double least = INSTANCE_SHARE * (double)metric_total(first_metric(pool)) / SIDES;
    uint32_t *counts = XCNEWVEC(uint32_t, names->texts.strings.count);
    for (uint32_t i = 0; i < instances.count; i++) {
        const struct instance *instance = table_at(&instances, i);
        counts[instance->name] += stands_alone(instance, least);
    }
    for (function_id id = 0; id < pool->functions.count; id++) {
        const struct instance *instance = table_at(&instances, of_function[id]);
        const char *text = profile_string(pool, instance->full_name);
        if (counts[instance->name] > 1 && stands_alone(instance, least))
            names->of_function[BASE][id] = names->of_function[HEAD][id] =
                string_table_intern(&names->texts, text, strlen(text));
    }
    free(counts);
    free(of_function);
    table_clear(&instances);
}

struct stable_names stable_names_of(const struct profile *pool)
{
    struct stable_names names = {
        .of_function = {XNEWVEC(uint32_t, pool->functions.count),
                        XNEWVEC(uint32_t, pool->functions.count)},
        .weight = xcalloc(pool->functions.count, sizeof *names.weight),
    };
    weigh_functions(&names, pool);
    pair_programs(&names, pool);
    cut_unstable_parts(&names, pool);
    pool_renumbered(&names, pool);
    part_instances(&names, pool);
    return names;
}

void stable_names_free(struct stable_names *names)
{
    string_table_free(&names->texts);
    free(names->of_function[BASE]);
    free(names->of_function[HEAD]);
    free(names->weight);
}
