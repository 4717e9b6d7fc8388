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
    LONG_CHAIN_FRAMES = 64,
    MAX_FOLLOWED_FRAMES = 1024,
    LOWEST_CODE = 64 << 10,
};

enum evidence { NO_CALL, CALLS_ANOTHER, CALLS_UNKNOWN, CALLS_THIS };

/* Where the call before a return address went, or 0 if its code does not tell. */
static uint64_t call_target(const struct process_view *view, const uint8_t *before,
                            uint64_t return_address)
{
    uint8_t stub[STUB_BYTES];
    uint64_t slot, target = direct_call_target(before, return_address, &slot);
    if (target && view->read_code(view->process, target, stub, sizeof stub)) {
        slot = stub_got_slot(stub, sizeof stub, target);
        target = stub_jump_target(stub, STUB_JUMP_BYTES, target) ?: target;
    }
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
                                            !view->function_start(view->process, *target);
    return fits ? CALLS_THIS : CALLS_ANOTHER;
}

enum chain { CHAIN_BROKEN, CHAIN_ODD, CHAIN_SOUND };

/* Follows CFI from the frame for a few steps. A call that leads elsewhere than to the frame below
 * it is odd: it is long over, or went on by a jump. */
static enum chain check_callers(const struct process_view *view, struct bare_frame frame)
{
    uint8_t before[CALL_BYTES_BEFORE_RETURN];
    enum chain chain = CHAIN_SOUND;
    for (int steps = 0; steps < CHECKED_STEPS; steps++) {
        uint64_t callee = view->function_start(view->process, frame.pc - 1);
        enum bare_step step = callee ? view->step(view->process, &frame) : BARE_UNKNOWN;
        if (step != BARE_STEPPED)
            return step == BARE_UNKNOWN && (callee || steps > 0) ? chain : CHAIN_BROKEN;
        if (!view->read_code(view->process, frame.pc - sizeof before, before, sizeof before) ||
            !follows_call(before)) /* generated code, perhaps, or a signal's return */
            return steps > 0 ? CHAIN_ODD : CHAIN_BROKEN;
        uint64_t target = call_target(view, before, frame.pc);
        if (target && target != callee && steps == 0)
            chain = CHAIN_ODD;
    }
    return chain;
}

/* Where the return address is if the frame pointer is this function's own, or 0. */
static uint64_t slot_of_frame_pointer(struct bare_frame frame)
{
    return frame.fp % WORD == 0 && frame.fp - frame.sp < MAX_FRAME_BYTES ? frame.fp + WORD : 0;
}

/* Generated code cannot be read, so its return addresses look like any data. But where it keeps
 * frame pointers, they lead from this saved one, past such addresses only, to a call in a module,
 * or further than they would by chance. A linked list on the stack does so too, but ends in NULL.
 */
static bool is_called_by_generated_code(const struct process_view *view, uint64_t fp)
{
    uint8_t before[CALL_BYTES_BEFORE_RETURN];
    uint64_t next = 0, pc;
    int frames = 0;
    for (; frames < MAX_FOLLOWED_FRAMES && view->read_word(view->process, fp + WORD, &pc);
         frames++, fp = next) {
        pc = strip_pointer_signature(pc);
        if (view->read_code(view->process, pc - sizeof before, before, sizeof before))
            return frames >= LONG_CHAIN_FRAMES || (frames > 0 && follows_call(before));
        bool is_on_stack = pc - (fp - MAX_FRAME_BYTES) < (uint64_t)2 * MAX_FRAME_BYTES;
        if (pc < LOWEST_CODE || is_on_stack || !view->read_word(view->process, fp, &next) ||
            next % WORD || next - fp - 1 >= MAX_FRAME_BYTES)
            break;
    }
    return frames >= LONG_CHAIN_FRAMES && next;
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
         (evidence != NO_CALL && (!slot || view->function_start(view->process, caller->pc - 1))));
    return is_caller ? CALLER_FOUND : CALLER_BY_FRAME_POINTER;
}

/* The best word of each kind; pc is 0 for none. */
struct findings {
    struct bare_frame proven;   /* its call leads here */
    struct bare_frame indirect; /* its call may, and it has sound callers */
    struct bare_frame on_top;   /* its call went to a function that may have jumped here */
    uint64_t proven_target;
    bool has_doubt;      /* some word may be the return address */
    bool fp_may_be_own;  /* the call above the frame pointer may lead here */
    bool is_past_caller; /* so a call of code without CFI would be some other function's */
};

static void consider(const struct process_view *view, const struct caller_query *query,
                     uint64_t slot, uint64_t word, struct findings *found)
{
    uint64_t target = 0, fp_slot = slot_of_frame_pointer(query->frame);
    enum evidence evidence = weigh(view, query, word, &target);
    struct bare_frame caller = {strip_pointer_signature(word), slot + WORD, query->frame.fp};
    if (query->saves_fp && !view->read_word(view->process, slot - WORD, &caller.fp))
        return;
    if (evidence == NO_CALL) {
        if (query->saves_fp && !found->has_doubt &&
            is_called_by_generated_code(view, slot - WORD)) {
            found->indirect = caller;
            found->has_doubt = true;
            found->is_past_caller = slot == query->frame.sp + WORD;
        }
        return;
    }
    if (evidence == CALLS_THIS) {
        /* Of two starts below the pc, the nearer is the function's. */
        if (target > found->proven_target || (target == found->proven_target && slot == fp_slot)) {
            found->proven = caller;
            found->proven_target = target;
        }
    } else if (slot == fp_slot) {
        found->fp_may_be_own = evidence == CALLS_UNKNOWN;
    } else if (!found->has_doubt) {
        bool is_on_top = query->saves_fp ? slot == query->frame.sp + WORD
                                         : slot == query->frame.sp && query->was_interrupted;
        enum chain chain = check_callers(view, caller);
        bool is_uncheckable = is_on_top && !view->function_start(view->process, caller.pc - 1);
        if (evidence == CALLS_UNKNOWN &&
            (chain == CHAIN_SOUND || is_uncheckable || (is_on_top && chain == CHAIN_ODD)))
            found->indirect = caller;
        else if (is_on_top && chain == CHAIN_SOUND)
            found->on_top = caller;
        found->has_doubt = chain != CHAIN_BROKEN || found->indirect.pc;
    }
    found->is_past_caller = found->indirect.pc && !query->function_start &&
                            !view->function_start(view->process, caller.pc - 1);
}

/* Whether the first return address in a small frame is that of a thread's very first call. */
static bool is_outermost(const struct process_view *view, uint64_t sp)
{
    enum { MAX_WORDS = 8 };
    uint8_t before[FIRST_CALL_BYTES + CALL_BYTES_BEFORE_RETURN];
    uint64_t word;
    for (int i = 0; i < MAX_WORDS && view->read_word(view->process, sp + (uint64_t)i * WORD, &word);
         i++)
        if (view->read_code(view->process, word - sizeof before, before, sizeof before) &&
            follows_call(before + FIRST_CALL_BYTES))
            return follows_first_call(before + CALL_BYTES_BEFORE_RETURN);
    return false;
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

    if (!query->function_start && is_outermost(view, sp))
        return CALLER_NONE;

    struct findings found = {0};
    for (uint64_t slot = sp + (query->saves_fp ? WORD : 0);
         slot - sp < MAX_SEARCHED_BYTES && (!fp_slot || slot <= fp_slot) &&
         view->read_word(view->process, slot, &word);
         slot += WORD) {
        consider(view, query, slot, word, &found);
        if (found.is_past_caller || (found.proven.pc && (!fp_slot || query->function_start)))
            break;
    }
    *caller = found.proven.pc ? found.proven : found.indirect.pc ? found.indirect : found.on_top;
    if (!found.proven.pc && !found.indirect.pc && (found.fp_may_be_own || !found.has_doubt))
        return CALLER_BY_FRAME_POINTER;
    if (!caller->pc)
        return CALLER_NOT_FOUND;
    return caller->sp == fp_slot + WORD ? CALLER_BY_FRAME_POINTER : CALLER_FOUND;
}
