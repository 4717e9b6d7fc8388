/* In the reader, this takes the place of the frame table and of the postponed job. A frame can be
 * named at once, since what Ruby allocates for that stays in the reader's copy. */
#include "common/macros.h"
#include "host/reader/agent.h"
#include "host/ruby/description.h"
#include "host/ruby/signal/frame_table.h"
#include "host/ruby/signal/job.h"
#include "host/ruby/signal/layout.h"

struct frame_table frame_table;

struct naming {
    VALUE frame;
    uint64_t hash;
    bool may_allocate, adds_owner;
    uint32_t id;
};

bool frame_table_enter(void)
{
    return true;
}

void frame_table_leave(void)
{
}

void frame_table_prefetch(const VALUE *frames, int count)
{
}

void job_request(struct thread *thread, uint64_t leaf_word)
{
}

static const char *text_of(volatile VALUE *string)
{
    return *string == ruby.nil ? "" : ruby.rb_string_value_cstr(string);
}

/* Pages that were copied while another thread allocated disagree on which slots are free, so a new
 * string may overwrite one that is in use. A name that has lost its class or all its text shows
 * that.
 */
static bool is_torn(struct text name)
{
    return !name.length || name.bytes[0] == '.' ||
           (name.bytes[0] == '#' && name.length > 1 && name.bytes[1] != '<');
}

/* Writes "Thread#" or "Process." from a string that Ruby has already, or nothing if the method's
 * owner has no name. Returns the length. */
static size_t copy_owner(char out[MAX_DESCRIPTION_BYTES + 1], VALUE frame)
{
    VALUE owner = is_method_entry(frame) ? word_at(frame, CLASS_WORD) : 0;
    if (!owner || owner == ruby.nil)
        return 0;
    bool is_singleton = ruby.rb_profile_frame_singleton_method_p(frame) == RUBY_TRUE;
    if (is_singleton)
        owner = ruby.attached_object ? ruby.attached_object(owner)
                                     : ruby.rb_attr_get(owner, ruby.rb_intern("__attached__"));
    else if ((word_at(owner, 0) & TYPE_MASK) == TYPE_INCLUDED)
        owner = word_at(owner, CLASS_WORD);
    VALUE type = owner == ruby.nil ? 0 : word_at(owner, 0) & TYPE_MASK;
    VALUE name = type == TYPE_CLASS || type == TYPE_MODULE ? ruby.rb_mod_name(owner) : ruby.nil;
    size_t length = copy_without_addresses(out, text_of(&name));
    if (length)
        out[length++] = is_singleton ? '.' : '#';
    return length;
}

static void send_name(void *argument)
{
    struct naming *naming = argument;
    struct frame_description description = naming->may_allocate
                                               ? describe_frame(naming->frame)
                                               : describe_frame_without_class(naming->frame);
    char name[2 * MAX_DESCRIPTION_BYTES + 1], file[MAX_DESCRIPTION_BYTES];
    size_t length = naming->adds_owner ? copy_owner(name, naming->frame) : 0;
    length += copy_without_addresses(name + length, text_of(&description.name));
    struct text name_text = {name, MIN(length, MAX_DESCRIPTION_BYTES)};
    if (naming->may_allocate && is_torn(name_text))
        return;
    const char *path = text_of(&description.file);
    struct text file_text = {file, text_length(path, sizeof file)};
    copy_bytes(file, path, file_text.length);
    char made_up[MAX_SCRIPT_PATH];
    uint32_t content = hash_of_evaluated(naming->frame, path);
    if (content)
        file_text = function_name_made_up_path(content, file_text, made_up);
    uint64_t hash = naming->may_allocate
                        ? naming->hash
                        : function_name_hash_at(file_text, description.line, name_text);
    naming->id =
        function_name_find(hash)
            ?: function_name_send(hash, FUNCTION_RUBY, description.line, name_text, file_text);
}

uint32_t frame_table_id(VALUE frame, enum frame_state state_if_new)
{
    enum { FRAME_WORDS = 5 };
    if (!frame || frame % sizeof frame != 0 || !flags_are_of_frame(word_at(frame, 0)))
        return 0;
    /* Another frame may get the address, but hardly the same class, definition and name. */
    VALUE key[FRAME_WORDS] = {frame, ruby.rb_profile_frame_label(frame)};
    for (int i = 2; i < (is_method_entry(frame) ? FRAME_WORDS : 3); i++)
        key[i] = word_at(frame, i);
    struct naming naming = {
        .frame = frame,
        .hash = function_name_hash((struct text){(void *)key, sizeof key}, (struct text){"", 0}),
        .may_allocate = true};
    naming.id = function_name_find(naming.hash);
    /* Allocating fails if the copy shows a collection under way or due, or the allocator's lock
     * held. */
    for (int tries = 0; !naming.id && tries < 4; tries++) {
        naming.may_allocate = tries < 2 && !ruby.rb_during_gc();
        naming.adds_owner = !naming.may_allocate && tries < 3;
        if (!fault_guard_run(NULL, NULL, send_name, &naming) || !naming.id)
            target_discard_changes();
    }
    return naming.id;
}
