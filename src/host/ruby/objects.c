#include "host/ruby/objects.h"

#include "host/hooks/heap.h"
#include "host/hooks/mappings.h"
#include "host/hooks/shutdown.h"
#include "host/process/symbols.h"
#include "host/ruby/signal/layout.h"
#include "host/signal/runtime.h"

enum { SMALLEST_SLOT_BYTES = 40 };

static VALUE tracepoint;
static bool is_enabled;
static void *(*event_of)(VALUE tracepoint);
static VALUE (*object_of)(void *event);
static size_t (*slot_size)(VALUE object); /* from 3.2 on */
static void *const *single_ractor; /* in the versions that crash if a second meets this hook */
static const VALUE *ractor_class;
static VALUE (*is_kind_of)(VALUE object, VALUE class);
static bool has_made_ractor;

static bool is_wanted(void)
{
    return channel.open && channel.samples_heap && !has_made_ractor &&
           (!single_ractor || *single_ractor);
}

/* A Ractor's thread may crash before its parent allocates again, so the hook must go with the
 * Ractor's own object. Of a new object, only the flags and the class are set. */
static bool is_fatal_ractor(VALUE self)
{
    if (!single_ractor)
        return false;
    VALUE object = object_of(event_of(self));
    return (word_at(object, 0) & TYPE_MASK) == TYPE_WRAPPED && word_at(object, CLASS_WORD) &&
           is_kind_of(object, *ractor_class);
}

/* It must not allocate. */
static void count_object(VALUE self, void *unused)
{
    size_t size = slot_size ? slot_size(object_of(event_of(self))) : SMALLEST_SLOT_BYTES;
    if (!heap_passes(size))
        heap_sample_untracked(size);
    has_made_ractor |= is_fatal_ractor(self);
    if (is_wanted())
        return;
    if (channel.samples_heap)
        channel_note(
            "Ruby's objects are missing from the first Ractor on: this version would crash.");
    is_enabled = false;
    ruby.rb_tracepoint_disable(self);
}

static bool has_vm_ended(void)
{
    return ruby.state == VM_ENDED;
}

void objects_follow_recording(void)
{
    if (is_enabled || !is_wanted())
        return;
    if (!tracepoint) {
        event_of = symbol_find("rb_tracearg_from_tracepoint");
        object_of = symbol_find("rb_tracearg_object");
        slot_size = symbol_find("rb_gc_obj_slot_size");
        single_ractor = symbol_find("ruby_single_main_ractor");
        ractor_class = symbol_find("rb_cRactor");
        is_kind_of = symbol_find("rb_obj_is_kind_of");
        tracepoint = ruby.rb_tracepoint_new(ruby.nil, RUBY_EVENT_NEW_OBJECT, count_object, NULL);
        ruby.rb_gc_register_mark_object(tracepoint);
        runtime_is_shutting_down = has_vm_ended;
        mappings_leave_to(CAUSE_RUNTIME, object_of);
    }
    if (channel.tracks_frees)
        channel_note(
            "The live heap has the strings, arrays and tables that Ruby's objects own, but "
            "not the slots of the objects themselves, which its collector moves.");
    is_enabled = is_wanted();
    if (is_enabled)
        ruby.rb_tracepoint_enable(tracepoint);
}
