#include "export/views/views.h"

#include "common/macros.h"
#include "export/shared/quantity.h"
#include "profile/names.h"
#include "profile/stack_sums.h"
#include "symbolize/disassembler.h"
#include "symbolize/symbolizer.h"

struct site {
    module_id module;
    uint32_t elf_address;
    struct tally tally;
};

struct listing {
    FILE *out;
    const struct profile *profile;
    int64_t total;
    struct profile *names; /* of every instruction, sampled or not */
    struct symbol_file *binary;
    frame_id last_frame;
    const struct site *site, *end;
};

/* Whether one of the frames at the stack's last instruction is chosen. */
static bool is_at_chosen(const struct profile *profile, stack_id stack, const bool *chosen)
{
    for (; stack; stack = profile_stack(profile, stack)->caller) {
        const struct frame *frame = profile_leaf_frame(profile, stack);
        if (chosen[frame->function] || !(frame->flags & FRAME_INLINED))
            return chosen[frame->function];
    }
    return false;
}

static int compare_sites(const void *a, const void *b)
{
    const struct site *left = a, *right = b;
    return left->module != right->module
               ? (left->module > right->module) - (left->module < right->module)
               : (left->elf_address > right->elf_address) -
                     (left->elf_address < right->elf_address);
}

/* In order of address, after a first item that gathers all others. */
static struct table sum_sites(const struct profile *profile, const struct metric *metric,
                              const bool *chosen, int64_t *total)
{
    struct table sites = TABLE_MAP(struct site, tally);
    table_intern(&sites, &(struct site){0});
    uint32_t *keys = XCNEWVEC(uint32_t, profile->stacks.count);
    struct stack_sum *sums = stack_sums_new(profile, metric);
    for (stack_id stack = 1; stack < profile->stacks.count; stack++) {
        struct site site = {.module = profile_leaf(profile, stack)->module,
                            .elf_address = profile_leaf_frame(profile, stack)->elf_address};
        if (site.elf_address && sums[stack].total && is_at_chosen(profile, stack, chosen))
            keys[stack] = table_intern(&sites, &site);
    }
    struct tally *tallies = stack_sums_by_key(profile, sums, keys, sites.count);
    for (uint32_t i = 0; i < sites.count; i++)
        ((struct site *)table_at(&sites, i))->tally = tallies[i];
    qsort(table_at(&sites, 1), sites.count - 1, sizeof(struct site), compare_sites);
    *total = sums[0].total;
    free(keys);
    free(sums);
    free(tallies);
    return sites;
}

static void print_place(struct listing *listing, uint64_t elf_address)
{
    struct frame_span span = symbol_file_frames(listing->binary, elf_address);
    struct frame frame = *profile_frame(listing->names, span.frames[span.count - 1]);
    frame.elf_address = 0;
    frame_id id = profile_add_frame(listing->names, frame);
    if (id == listing->last_frame)
        return;
    char *name = name_of_frame(listing->names, NULL, listing->last_frame = id, true);
    fprintf(listing->out, "%18s%s\n", "", name);
    free(name);
}

static void print_instruction(void *data, uint64_t elf_address, size_t size, const char *text)
{
    struct listing *listing = data;
    struct tally tally = {0};
    for (; listing->site < listing->end && listing->site->elf_address < elf_address + size;
         listing->site++) {
        tally.self += listing->site->tally.self;
        tally.total += listing->site->tally.total;
    }
    print_place(listing, elf_address);
    fprintf(listing->out, "%7s  %7s  %8llx  %s\n",
            tally.self ? quantity_share(tally.self, listing->total).text : "",
            tally.total ? quantity_share(tally.total, listing->total).text : "",
            (unsigned long long)elf_address, text);
}

/* Prints the functions that hold the sites, which are of one module. */
static int print_module(struct listing *listing, struct symbolizer *symbolizer, struct error *error)
{
    const struct module *module = profile_module(listing->profile, listing->site->module);
    listing->binary =
        symbolizer_open_file(symbolizer, profile_string(listing->profile, module->path),
                             profile_string(listing->profile, module->build_id));
    char *path = name_of_string(listing->profile, module->path);
    int status = 0;
    while (status == 0 && listing->site < listing->end) {
        struct machine_code code = symbol_file_code(listing->binary, listing->site->elf_address);
        if (code.bytes)
            fprintf(listing->out, "\n%7s  %7s  %8s  in %s\n", "self%", "total%", "address", path);
        listing->last_frame = 0;
        status = code.bytes
                     ? disassemble(&code, print_instruction, listing, error)
                     : fail(error, "--asm needs %s, which is missing or has been built anew", path);
        free(code.bytes);
    }
    free(path);
    return status;
}

int print_annotated_instructions(FILE *out, const struct profile *profile,
                                 const struct metric *metric, const bool *chosen,
                                 struct error *error)
{
    struct listing listing = {out, profile, .names = profile_new()};
    struct table sites = sum_sites(profile, metric, chosen, &listing.total);
    struct symbolizer *symbolizer = symbolizer_new(listing.names);
    const struct site *end = table_at(&sites, sites.count);
    int status = sites.count > 1 ? 0
                                 : fail(error, "the profile has no addresses there: they are kept "
                                               "for native code, in .pb.gz and .html files");
    for (listing.site = table_at(&sites, 1); status == 0 && listing.site < end;) {
        for (listing.end = listing.site;
             listing.end < end && listing.end->module == listing.site->module;)
            listing.end++;
        status = print_module(&listing, symbolizer, error);
    }
    symbolizer_free(symbolizer);
    profile_free(listing.names);
    table_clear(&sites);
    return status;
}
