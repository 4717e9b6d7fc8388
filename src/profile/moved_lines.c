#include "profile/moved_lines.h"

#include "common/macros.h"
#include "profile/names.h"

/* What a pair of functions is worth to an alignment, and what each edit that it assumes costs. One
 * name that moved outweighs one edit, but not a second, which would move the lines below it back.
 */
#define SOLE_NAME_WORTH 2.9
#define RARE_NAMESAKE_WORTH 0.3
#define NAMESAKE_WORTH 1.0
#define LIKENESS_WORTH 0.5 /* for each of the caller, the callee and the share of the time */
#define EDIT_COST 1.5
#define EDIT_COST_IN_SAME_WORK 0.75

enum { FEWEST_TELLING_SAMPLES = 3, MAX_ALIGNED_PAIRS = 1 << 22 };

/* The name of a function's heaviest caller or callee. */
struct neighbour {
    uint32_t name;
    double share;
};

struct entry {
    function_id id;
    const char *path;
    uint32_t name, line;
    double share, samples;
    struct neighbour caller, callee;
    bool has_sole_name; /* it has a name, and neither profile has a namesake in its file */
    struct entry *partner;
};
typedef VECTOR(struct entry) entry_list;

/* One profile's functions in one file, by line. */
struct file {
    struct entry *first, *end;
};
typedef VECTOR(struct file) file_list;

#define entries_each(item, file) \
    for (struct entry * (item) = (file).first; (item) < (file).end; (item)++)

static int by_place(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    int order = a->path == b->path ? 0 : strcmp(a->path, b->path);
    order = order ?: (a->line > b->line) - (a->line < b->line);
    return order ?: (a->name > b->name) - (a->name < b->name);
}

static void meet(struct neighbour *neighbour, uint32_t name, double share)
{
    if (share > neighbour->share)
        *neighbour = (struct neighbour){name, share};
}

static void weigh(struct entry *by_function, const struct profile *profile)
{
    struct weight {
        double share, samples;
    } *stacks = XCNEWVEC(struct weight, profile->stacks.count);
    double total = MAX((double)metric_total(first_metric(profile)), 1);
    samples_each (sample, first_metric(profile)) {
        stacks[sample->stack].share += (double)sample->value / total;
        stacks[sample->stack].samples += (double)sample->count;
    }
    for (stack_id id = profile->stacks.count - 1; id > 0; id--) {
        stack_id above = profile_stack(profile, id)->caller;
        struct entry *entry = &by_function[profile_leaf_frame(profile, id)->function];
        struct entry *caller = &by_function[profile_leaf_frame(profile, above)->function];
        stacks[above].share += stacks[id].share;
        stacks[above].samples += stacks[id].samples;
        entry->share += stacks[id].share;
        entry->samples += stacks[id].samples;
        meet(&entry->caller, caller->name, stacks[id].share);
        meet(&caller->callee, entry->name, stacks[id].share);
    }
    free(stacks);
}

static entry_list list_entries(const struct profile *profile, struct string_table *names)
{
    struct entry *by_function = XCNEWVEC(struct entry, profile->functions.count);
    for (function_id id = 0; id < profile->functions.count; id++) {
        const struct function *function = profile_function(profile, id);
        const char *name = profile_string(profile, function->name);
        by_function[id] = (struct entry){id, profile_string(profile, function->file),
                                         string_table_intern(names, name, strlen(name)),
                                         .line = function->identifying_line};
    }
    weigh(by_function, profile);
    entry_list entries = {0};
    for (function_id id = 1; id < profile->functions.count; id++)
        if (by_function[id].line)
            vector_push(&entries, by_function[id]);
    free(by_function);
    if (entries.count)
        qsort(entries.items, entries.count, sizeof *entries.items, by_place);
    return entries;
}

static file_list list_files(const entry_list *entries)
{
    file_list files = {0};
    vector_each (entry, entries) {
        if (!files.count || entry->path != entry[-1].path)
            vector_push(&files, (struct file){entry, entry});
        files.items[files.count - 1].end++;
    }
    return files;
}

static int by_path(const void *path, const void *file)
{
    return strcmp(path, ((const struct file *)file)->first->path);
}

static const struct file *find_file(const file_list *files, const char *path)
{
    return files->count ? bsearch(path, files->items, files->count, sizeof *files->items, by_path)
                        : NULL;
}

/* Of the files of that name that only a has, the one whose path ends most alike. */
static const struct file *find_copy(const file_list *a, const file_list *b, const char *path)
{
    const struct file *best = NULL;
    size_t most = strlen(lbasename(path)), length = strlen(path);
    vector_each (file, a) {
        const char *other = file->first->path;
        size_t same = 0, other_length = strlen(other);
        while (same < MIN(length, other_length) &&
               path[length - 1 - same] == other[other_length - 1 - same])
            same++;
        if (same > most && !find_file(b, other)) {
            most = same;
            best = file;
        }
    }
    return best;
}

static void mark_sole_names(struct file a, struct file b, const struct string_table *names)
{
    struct uses {
        uint32_t name, count[2];
    };
    struct table table = TABLE_MAP(struct uses, count);
    for (int side = 0; side < 2; side++)
        entries_each (entry, side ? b : a)
            ((struct uses *)table_at(&table,
                                     table_intern(&table, &(struct uses){entry->name, {0}})))
                ->count[side]++;
    entries_each (entry, b) {
        const struct uses *uses = table_find(&table, &entry->name);
        entry->has_sole_name = uses->count[0] == 1 && uses->count[1] == 1 &&
                               !name_is_anonymous(names->strings.items[entry->name]);
    }
    table_clear(&table);
}

static double worth_of_pair(const struct entry *a, const struct entry *b)
{
    if (b->has_sole_name)
        return SOLE_NAME_WORTH;
    if (MIN(a->samples, b->samples) < FEWEST_TELLING_SAMPLES || !a->share || !b->share)
        return RARE_NAMESAKE_WORTH;
    /* A callee that has little of the time may be missing from either profile by chance. */
    uint32_t a_callee = a->callee.share > a->share / 4 ? a->callee.name : 0;
    uint32_t b_callee = b->callee.share > b->share / 4 ? b->callee.name : 0;
    return NAMESAKE_WORTH +
           LIKENESS_WORTH * ((a->caller.name == b->caller.name) + (a_callee == b_callee) +
                             MIN(a->share, b->share) / MAX(a->share, b->share));
}

/* The last pair of an alignment. The first in the list of these is the empty alignment. */
struct alignment {
    struct entry *a, *b;
    double worth;
    uint32_t before;
};
typedef VECTOR(struct alignment) alignment_list;

/* The best alignment whose last pair lies this far apart. */
struct best_by_shift {
    int64_t shift;
    uint64_t alignment;
};

static int64_t shift_of(const struct entry *a, const struct entry *b)
{
    return (int64_t)b->line - a->line;
}

/* Adds the pair to the best alignment with its shift, or at the cost of an edit to any other. */
static void extend(alignment_list *all, struct table *by_shift, struct alignment pair,
                   double edit_cost)
{
    struct best_by_shift key = {shift_of(pair.a, pair.b), 0};
    struct best_by_shift *same = table_at(by_shift, table_intern(by_shift, &key));
    const struct alignment *last = &all->items[same->alignment];
    pair.worth = all->items[pair.before].worth - edit_cost;
    bool can_go_on = same->alignment ? last->a < pair.a && last->b < pair.b : !key.shift;
    if (can_go_on && last->worth >= pair.worth) {
        pair.before = same->alignment;
        pair.worth = last->worth;
    }
    pair.worth += worth_of_pair(pair.a, pair.b);
    same->alignment = all->count;
    vector_push(all, pair);
}

/* Gives partners to b's entries, by the alignment that is worth most. */
static void align(struct file a, struct file b, double edit_cost)
{
    size_t width = b.end - b.first;
    alignment_list all = {0};
    vector_push(&all, (struct alignment){0});
    struct table by_shift = TABLE_MAP(struct best_by_shift, alignment);
    uint32_t *best_before = XCNEWVEC(uint32_t, width + 1); /* each entry of b, in the rows so far */
    entries_each (entry, a) {
        uint32_t next = all.count, best = 0;
        entries_each (other, b)
            if (other->name == entry->name && all.count < MAX_ALIGNED_PAIRS)
                extend(&all, &by_shift,
                       (struct alignment){entry, other, .before = best_before[other - b.first]},
                       edit_cost);
        for (size_t i = 1; i <= width; i++) {
            if (next < all.count && all.items[next].b == b.first + i - 1) {
                best = all.items[next].worth > all.items[best].worth ? next : best;
                next++;
            }
            if (all.items[best].worth > all.items[best_before[i]].worth)
                best_before[i] = best;
        }
    }
    for (uint32_t id = best_before[width]; id; id = all.items[id].before)
        all.items[id].b->partner = all.items[id].a;
    free(best_before);
    table_clear(&by_shift);
    vector_free(&all);
}

/* A named function may also have moved past others, unless one below it has kept its line. */
static void pair_reordered(struct file a, struct file b)
{
    uint32_t unmoved_until = 0;
    entries_each (entry, b)
        if (entry->has_sole_name && entry->partner && !shift_of(entry->partner, entry))
            unmoved_until = entry->line;
    entries_each (entry, b)
        if (entry->has_sole_name && !entry->partner)
            entries_each (other, a)
                if (other->name == entry->name && MIN(other->line, entry->line) > unmoved_until)
                    entry->partner = other;
}

/* Whether a named function has moved, or two neighbours by the same distance. Otherwise the file
 * may be as it was, and each profile may have met other namesakes in it. */
static bool shows_an_edit(struct file b)
{
    int64_t last_shift = 0;
    entries_each (entry, b) {
        if (!entry->partner)
            continue;
        int64_t shift = shift_of(entry->partner, entry);
        if (shift && (entry->has_sole_name || shift == last_shift))
            return true;
        last_shift = shift;
    }
    return false;
}

static bool has_entry_at(struct file file, uint32_t name, uint32_t line)
{
    entries_each (entry, file)
        if (entry->name == name && entry->line == line)
            return true;
    return false;
}

/* One without a partner must not fall on a namesake that has come to its line. */
static uint32_t free_line_for(const struct entry *entry, struct file a, struct file b)
{
    uint32_t line = entry->line;
    while (has_entry_at(a, entry->name, line) ||
           (line != entry->line && has_entry_at(b, entry->name, line)))
        line++;
    return line;
}

/* Returns whether any line changed. */
static bool move_lines(uint32_t *lines, struct file a, struct file b, enum kinship kinship)
{
    align(a, b, kinship == SAME_WORK ? EDIT_COST_IN_SAME_WORK : EDIT_COST);
    pair_reordered(a, b);
    bool has_moved = false;
    entries_each (entry, b)
        has_moved |= entry->partner && shift_of(entry->partner, entry);
    if (!has_moved || (kinship != SAME_WORK && !shows_an_edit(b)))
        return false;
    bool is_copy = strcmp(a.first->path, b.first->path) != 0;
    entries_each (entry, b)
        if (!(is_copy && entry->has_sole_name)) /* which is one function at any line */
            lines[entry->id] = entry->partner ? entry->partner->line : free_line_for(entry, a, b);
    return true;
}

uint32_t *moved_lines(const struct profile *a, const struct profile *b, enum kinship kinship)
{
    struct string_table names = {0};
    entry_list a_entries = list_entries(a, &names), b_entries = list_entries(b, &names);
    file_list a_files = list_files(&a_entries), b_files = list_files(&b_entries);
    uint32_t *lines = XCNEWVEC(uint32_t, b->functions.count);
    bool has_moved = false;
    vector_each (file, &b_files) {
        const struct file *other = find_file(&a_files, file->first->path);
        if (!other && kinship != SAME_CHECKOUT)
            other = find_copy(&a_files, &b_files, file->first->path);
        if (!other)
            continue;
        mark_sole_names(*other, *file, &names);
        has_moved |= move_lines(lines, *other, *file, kinship);
    }
    vector_free(&a_files);
    vector_free(&b_files);
    vector_free(&a_entries);
    vector_free(&b_entries);
    string_table_free(&names);
    if (has_moved)
        return lines;
    free(lines);
    return NULL;
}
