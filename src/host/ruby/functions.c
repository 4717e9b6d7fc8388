#include "host/ruby/functions.h"

#include "host/process/symbols.h"

bool ruby_find_functions(void)
{
    bool all_found = true;
#define FIND(type, name, parameters) all_found &= (ruby.name = symbol_find(#name)) != NULL;
    RUBY_FUNCTIONS(FIND)
#undef FIND
    ruby.preregister_job = symbol_find("rb_postponed_job_preregister");
    ruby.trigger_job = symbol_find("rb_postponed_job_trigger");
    ruby.register_job = symbol_find("rb_postponed_job_register_one");
    ruby.flush_jobs = symbol_find("rb_postponed_job_flush");
    ruby.attached_object = symbol_find("rb_class_attached_object");
    ruby.argv0 = symbol_find("rb_argv0");
    return all_found && ruby.argv0 && (ruby.trigger_job || ruby.register_job);
}
