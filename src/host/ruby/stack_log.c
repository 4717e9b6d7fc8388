/* Nothing here may allocate from Ruby while it logs: that would be an allocation to log. */
#include "host/ruby/stack_log.h"

#include "common/macros.h"
#include "host/ruby/names.h"
#include "host/signal/runtime.h"
#include "wire/records.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

struct logged_frame {
    VALUE frame;
    long index;
    struct logged_frame *next;
};

struct logged_stack {
    long index, count, depth;
    struct logged_stack *next;
    VALUE *frames; /* leaf first; the lines follow */
    int *lines;
};

struct logged_time {
    long stack_index, microseconds;
};

/* Each list is in order of arrival, and has a search tree over it. */
struct contents {
    void *frame_tree, *stack_tree;
    struct logged_frame *first_frame, *last_frame;
    struct logged_stack *first_stack, *last_stack;
    struct logged_time *times;
    size_t time_count, time_capacity;
    long missed;
};

static struct contents logged;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* Ractors allocate in parallel */
static VALUE tracepoint;
static long allocation_interval;
static _Atomic long allocations;
static bool keeps_times;

static int compare_frames(const void *a, const void *b)
{
    VALUE left = *(const VALUE *)a, right = *(const VALUE *)b;
    return (left > right) - (left < right);
}

static int compare_stacks(const void *a, const void *b)
{
    const struct logged_stack *left = a, *right = b;
    if (left->depth != right->depth)
        return left->depth < right->depth ? -1 : 1;
    int order = memcmp(left->frames, right->frames, left->depth * sizeof *left->frames);
    return order ? order : memcmp(left->lines, right->lines, left->depth * sizeof *left->lines);
}

static const struct logged_frame *intern_frame(VALUE frame)
{
    struct logged_frame **found = tfind(&frame, &logged.frame_tree, compare_frames);
    if (found)
        return *found;
    struct logged_frame *added = malloc(sizeof *added), *last = logged.last_frame;
    if (added)
        *added = (struct logged_frame){frame, last ? last->index + 1 : 0, NULL};
    if (!added || !tsearch(added, &logged.frame_tree, compare_frames)) {
        free(added);
        return NULL;
    }
    *(last ? &last->next : &logged.first_frame) = added;
    return logged.last_frame = added;
}

static struct logged_stack *intern_stack(const struct logged_stack *stack)
{
    struct logged_stack **found = tfind(stack, &logged.stack_tree, compare_stacks);
    if (found)
        return *found;
    for (long i = 0; i < stack->depth; i++)
        if (!intern_frame(stack->frames[i]))
            return NULL;

    size_t frame_bytes = stack->depth * sizeof(VALUE), line_bytes = stack->depth * sizeof(int);
    struct logged_stack *added = malloc(sizeof *added + frame_bytes + line_bytes);
    if (!added)
        return NULL;
    struct logged_stack *last = logged.last_stack;
    *added = (struct logged_stack){.index = last ? last->index + 1 : 0, .depth = stack->depth};
    added->frames = memcpy(added + 1, stack->frames, frame_bytes);
    added->lines = memcpy(added->frames + stack->depth, stack->lines, line_bytes);
    if (!tsearch(added, &logged.stack_tree, compare_stacks)) {
        free(added);
        return NULL;
    }
    *(last ? &last->next : &logged.first_stack) = added;
    return logged.last_stack = added;
}

static bool add_time(const struct logged_stack *stack)
{
    if (logged.time_count == logged.time_capacity) {
        size_t capacity = MAX(2 * logged.time_capacity, 1024);
        struct logged_time *times = reallocarray(logged.times, capacity, sizeof *times);
        if (!times)
            return false;
        logged.times = times;
        logged.time_capacity = capacity;
    }
    logged.times[logged.time_count++] =
        (struct logged_time){stack->index, monotonic_ns() / NS_PER_US};
    return true;
}

static void log_stack(void)
{
    static VALUE frames[MAX_FRAMES] LARGE_VARIABLE; /* a fiber's stack is small */
    static int lines[MAX_FRAMES] LARGE_VARIABLE;
    pthread_mutex_lock(&lock);
    int depth = ruby.rb_profile_frames(0, MAX_FRAMES, frames, lines);
    struct logged_stack *stack =
        intern_stack(&(struct logged_stack){.depth = depth, .frames = frames, .lines = lines});
    if (stack && (!keeps_times || add_time(stack)))
        stack->count++;
    else
        logged.missed++;
    pthread_mutex_unlock(&lock);
}

static void on_allocation(VALUE point, void *unused)
{
    if (++allocations % allocation_interval == 0)
        log_stack();
}

static void mark_frames(void *unused)
{
    for (const struct logged_frame *frame = logged.first_frame; frame; frame = frame->next)
        ruby.rb_gc_mark_maybe(frame->frame);
}

void stack_log_prepare(void)
{
    static const struct ruby_data_type type = {"wick stack log", .mark = mark_frames};
    ruby.rb_gc_register_mark_object(ruby.rb_data_typed_object_wrap(0, &logged, &type));
    tracepoint = ruby.rb_tracepoint_new(ruby.nil, RUBY_EVENT_NEW_OBJECT, on_allocation, NULL);
    ruby.rb_gc_register_mark_object(tracepoint);
}

VALUE stack_log_start(VALUE self, VALUE interval, VALUE with_times)
{
    keeps_times = with_times == RUBY_TRUE;
    if (interval != ruby.nil) {
        allocation_interval = MAX(ruby.rb_num2long(interval), 1);
        ruby.rb_tracepoint_enable(tracepoint);
    }
    return ruby.nil;
}

VALUE stack_log_stop(VALUE self)
{
    ruby.rb_tracepoint_disable(tracepoint);
    return ruby.nil;
}

VALUE stack_log_sample(VALUE self)
{
    log_stack();
    return ruby.nil;
}

static VALUE array_of(const VALUE *items, size_t count)
{
    VALUE array = ruby.rb_ary_new();
    for (size_t i = 0; i < count; i++)
        ruby.rb_ary_push(array, items[i]);
    return array;
}

static VALUE list_frames(void)
{
    VALUE list = ruby.rb_ary_new();
    for (const struct logged_frame *frame = logged.first_frame; frame; frame = frame->next) {
        struct frame_description about = describe_frame(frame->frame);
        ruby.rb_ary_push(list,
                         array_of((VALUE[]){about.name, about.file, ruby_fixnum(about.line)}, 3));
    }
    return list;
}

static VALUE list_stacks(void)
{
    VALUE list = ruby.rb_ary_new();
    for (const struct logged_stack *stack = logged.first_stack; stack; stack = stack->next) {
        VALUE indexes = ruby.rb_ary_new(), lines = ruby.rb_ary_new();
        for (long i = 0; i < stack->depth; i++) {
            ruby.rb_ary_push(indexes, ruby_fixnum(intern_frame(stack->frames[i])->index));
            ruby.rb_ary_push(lines, ruby_fixnum(stack->lines[i]));
        }
        ruby.rb_ary_push(list, array_of((VALUE[]){indexes, lines, ruby_fixnum(stack->count)}, 3));
    }
    return list;
}

static VALUE list_times(void)
{
    VALUE list = ruby.rb_ary_new();
    for (size_t i = 0; i < logged.time_count; i++) {
        struct logged_time time = logged.times[i];
        VALUE pair[] = {ruby_fixnum(time.stack_index), ruby_fixnum(time.microseconds)};
        ruby.rb_ary_push(list, array_of(pair, 2));
    }
    return list;
}

VALUE stack_log_take(VALUE self)
{
    VALUE all = ruby.rb_ary_new();
    ruby.rb_ary_push(all, list_frames());
    ruby.rb_ary_push(all, list_stacks());
    ruby.rb_ary_push(all, list_times());
    ruby.rb_ary_push(all, ruby_fixnum(logged.missed));
    tdestroy(logged.frame_tree, free);
    tdestroy(logged.stack_tree, free);
    free(logged.times);
    logged = (struct contents){0};
    allocations = 0;
    return all;
}
