#include "arch/caller_search.h"

#include "context.h"
#include "stubs.h"

enum {
    WORD = sizeof(uint64_t),
    MAX_SEARCHED_BYTES = 16 << 10,
    MAX_FRAME_BYTES = 1 << 20,
    MAX_FUNCTION_BYTES = 64 << 10,
    STUB_BYTES = 16,
    CHECKED_STEPS = 3,
};

enum evidence { NO_CALL, CALLS_ANOTHER, CALLS_UNKNOWN, CALLS_THIS };

/* Where the call before a return address went, or 0 if its code does not tell. */
static uint64_t call_target(const struct process_view *view, const uint8_t *before,
                            uint64_t return_address)
{
    uint8_t stub[STUB_BYTES];
    uint64_t slot, target = direct_call_target(before, return_address, &slot);
    if (target && view->read_code(view->process, target, stub, sizeof stub))
        slot = stub_got_slot(stub, sizeof stub, target);
    return !slot || view->read_word(view->process, slot, &target) ? target : 0;
}

static enum evidence weigh(const struct process_view *view, const struct caller_query *query,
                           uint64_t word, uint64_t *target)
{
    uint8_t before[CALL_BYTES_BEFORE_RETURN];
    word = strip_pointer_signature(word);
    if (!view->read_code(view->process, word - sizeof before, before, sizeof before) ||
        !follows_call(before))
        return NO_CALL;
    if (!(*target = call_target(view, before, word)))
        return CALLS_UNKNOWN;
    bool fits = query->function_start ? *target == query->function_start
                                      : query->frame.pc - *target < MAX_FUNCTION_BYTES &&
                                            !view->has_cfi(view->process, *target);
    return fits ? CALLS_THIS : CALLS_ANOTHER;
}

/* Whether CFI leads from the frame to further return addresses. */
static bool has_callers(const struct process_view *view, struct bare_frame frame)
{
    uint8_t before[CALL_BYTES_BEFORE_RETURN];
    if (!view->has_cfi(view->process, frame.pc - 1))
        return false;
    for (int steps = 0; steps < CHECKED_STEPS; steps++) {
        enum bare_step step = view->step(view->process, &frame);
        if (step != BARE_STEPPED)
            return step == BARE_UNKNOWN;
        if (!view->read_code(view->process, frame.pc - sizeof before, before, sizeof before))
            return steps > 0; /* generated code, perhaps */
        if (!follows_call(before))
            return steps > 0 && view->has_cfi(view->process, frame.pc); /* a signal's return */
    }
    return true;
}

/* Where the return address is if the frame pointer is this function's own, or 0. */
static uint64_t slot_of_frame_pointer(struct bare_frame frame)
{
    return frame.fp % WORD == 0 && frame.fp - frame.sp < MAX_FRAME_BYTES ? frame.fp + WORD : 0;
}

static enum caller_source search_link(const struct process_view *view,
                                      const struct caller_query *query, struct bare_frame *caller)
{
    uint64_t saved = 0, target, slot = slot_of_frame_pointer(query->frame);
    enum evidence evidence = weigh(view, query, query->link, &target);
    *caller = query->frame;
    caller->pc = strip_pointer_signature(query->link);
    if (slot)
        view->read_word(view->process, slot, &saved);
    /* After a call of its own, the register points back into this function. */
    bool is_caller =
        saved != query->link &&
        (evidence == CALLS_THIS ||
         (evidence != NO_CALL && (!slot || view->has_cfi(view->process, caller->pc - 1))));
    return is_caller ? CALLER_FOUND : CALLER_BY_FRAME_POINTER;
}

struct findings {
    struct bare_frame proven, possible; /* pc is 0 for none */
    uint64_t proven_target;
    bool has_doubt; /* some word looked like a live return address */
};

static void consider(const struct process_view *view, const struct caller_query *query,
                     uint64_t slot, uint64_t word, struct findings *found)
{
    uint64_t target = 0, fp_slot = slot_of_frame_pointer(query->frame);
    enum evidence evidence = weigh(view, query, word, &target);
    struct bare_frame caller = {strip_pointer_signature(word), slot + WORD, query->frame.fp};
    if (evidence == NO_CALL ||
        (query->saves_fp && !view->read_word(view->process, slot - WORD, &caller.fp)))
        return;
    /* Of two starts below the pc, the nearer is the function's. */
    if (evidence == CALLS_THIS &&
        (target > found->proven_target || (target == found->proven_target && slot == fp_slot))) {
        found->proven = caller;
        found->proven_target = target;
    } else if (evidence != CALLS_THIS && slot != fp_slot && !found->has_doubt) {
        /* A call of another function may have gone on to this one by a jump. */
        bool is_on_top = slot <= query->frame.sp + (query->saves_fp ? WORD : 0) &&
                         (query->was_interrupted || query->saves_fp);
        found->has_doubt = (is_on_top && evidence == CALLS_UNKNOWN) || has_callers(view, caller);
        if (found->has_doubt && (is_on_top || evidence == CALLS_UNKNOWN))
            found->possible = caller;
    }
}

enum caller_source caller_search(const struct process_view *view, const struct caller_query *query,
                                 struct bare_frame *caller)
{
    if (HAS_LINK_REGISTER && !query->saves_fp)
        return query->was_interrupted ? search_link(view, query, caller) : CALLER_BY_FRAME_POINTER;
    uint64_t sp = query->frame.sp, fp_slot = slot_of_frame_pointer(query->frame), word, target;
    if (!query->was_interrupted && fp_slot && view->read_word(view->process, fp_slot, &word) &&
        weigh(view, query, word, &target) == CALLS_THIS)
        return CALLER_BY_FRAME_POINTER;

    struct findings found = {0};
    for (uint64_t slot = sp + (query->saves_fp ? WORD : 0);
         slot - sp < MAX_SEARCHED_BYTES && (!fp_slot || slot <= fp_slot) &&
         view->read_word(view->process, slot, &word);
         slot += WORD) {
        consider(view, query, slot, word, &found);
        if (found.possible.pc ? query->function_start == 0 || found.proven.pc
                              : found.proven.pc && (!fp_slot || query->function_start))
            break;
    }
    *caller = found.proven.pc ? found.proven : found.possible;
    if (!caller->pc)
        return found.has_doubt ? CALLER_NOT_FOUND : CALLER_BY_FRAME_POINTER;
    return caller->sp == fp_slot + WORD ? CALLER_BY_FRAME_POINTER : CALLER_FOUND;
}
