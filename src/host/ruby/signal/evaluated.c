#include "host/ruby/signal/evaluated.h"

#include "host/ruby/signal/layout.h"

/* A thread's record points to its context, which is known by pointing back. */
static VALUE context_of(VALUE thread)
{
    enum { FIRST_WORD = 5, LAST_WORD = 6 }; /* of 3.1, and of later versions */
    VALUE record = word_at(thread, WRAPPED_DATA_WORD);
    for (int i = FIRST_WORD; i <= LAST_WORD; i++) {
        VALUE context = word_at(record, i);
        if (context && word_at(context, CONTEXT_THREAD_WORD) == record)
            return context;
    }
    return 0;
}

/* Ruby keeps one string for each path. Gives 0 while compaction moves it. */
static VALUE path_of(VALUE code)
{
    VALUE path = word_at(word_at(code, 2), BODY_PATH_WORD);
    if ((word_at(path, 0) & TYPE_MASK) == TYPE_ARRAY) /* the path and the real path */
        path = word_at(path, 2);
    return (word_at(path, 0) & TYPE_MASK) == TYPE_STRING ? path : 0;
}

static bool is_from_other_file(VALUE code, VALUE method_code)
{
    if (code == method_code || (word_at(code, 0) & INTERNAL_TYPE_MASK) != TYPE_INSTRUCTIONS)
        return false;
    VALUE path = path_of(code), method_path = path_of(method_code);
    return path && method_path && path != method_path;
}

/* The method's own scope has its entry, or once it has set $~ or $_ an object that does. */
static bool is_scope_in(VALUE scope, VALUE method)
{
    enum { MAX_SCOPES = 256, POINTER_TAGS = 3 };
    for (int i = 0; i < MAX_SCOPES; i++) {
        VALUE holder = word_at(scope, SCOPE_METHOD_WORD);
        if (word_at(scope, 0) & SCOPE_IS_OUTERMOST)
            return holder == method || (holder && word_at(holder, 1) == method);
        scope = word_at(scope, SCOPE_OUTER_WORD) & ~(VALUE)POINTER_TAGS;
    }
    return false;
}

/* Both lists have the frames of Ruby code in one order. They may still be out of step, as while
 * fibers switch, so a pair counts only if the scope confirms it. */
void restore_evaluated_frames(VALUE thread, VALUE *frames, int count)
{
    VALUE context = context_of(thread);
    if (!context)
        return;
    size_t step = (ruby.trigger_job ? 7 : 8) * sizeof(VALUE); /* a word less from 3.3 on */
    VALUE end = word_at(context, CONTEXT_STACK_WORD) +
                word_at(context, CONTEXT_STACK_SIZE_WORD) * sizeof(VALUE);
    VALUE *frame = frames;
    for (VALUE call = word_at(context, CONTEXT_CALL_WORD); call < end; call += step) {
        VALUE scope = word_at(call, CALL_SCOPE_WORD), code = word_at(call, CALL_CODE_WORD);
        if ((word_at(scope, 0) & SCOPE_IS_OF_C) || !word_at(call, CALL_PC_WORD))
            continue;
        while (frame < frames + count && method_body(*frame, METHOD_IN_C))
            frame++;
        if (frame == frames + count)
            return;
        VALUE method_code = method_body(*frame, METHOD_IN_RUBY);
        if (method_code && is_from_other_file(code, method_code) && is_scope_in(scope, *frame))
            *frame = code;
        frame++;
    }
}
