/* The injectors of interpreters: Ruby's, and one for each language that has an attach_symbol. */
#include "attach/injector.h"
#include "attach/library_loading.h"
#include "common/ruby_versions.h"
#include "profile/languages.h"

static int check_ruby_version(const int version[2], struct error *error)
{
    return ruby_version_is_known(version)
               ? 0
               : fail(error, "it runs Ruby %d.%d, and wick knows " KNOWN_RUBY_VERSIONS, version[0],
                      version[1]);
}

static const struct interpreter ruby = {"Ruby", "ruby_api_version", check_ruby_version,
                                        .needs_main_thread = true};

static bool recognizes_ruby(const struct target *target)
{
    return interpreter_is_in(&ruby, target);
}

static int inject_ruby(const struct target *target, const char *library, const char *options,
                       struct error *error)
{
    return interpreter_load_library(&ruby, target, library, options, error);
}

static bool find_interpreter(const struct target *target, struct interpreter *found)
{
    languages_each (language) {
        *found = (struct interpreter){language->runtime_name ?: language->name,
                                      language->attach_symbol, .check_version = NULL};
        if (language->attach_symbol && interpreter_is_in(found, target))
            return true;
    }
    return false;
}

static bool recognizes_listed(const struct target *target)
{
    return find_interpreter(target, &(struct interpreter){0});
}

static int inject_listed(const struct target *target, const char *library, const char *options,
                         struct error *error)
{
    struct interpreter interpreter;
    return find_interpreter(target, &interpreter)
               ? interpreter_load_library(&interpreter, target, library, options, error)
               : fail(error, "it has ended, or started another program");
}

INJECTOR(ruby_injector, .recognizes = recognizes_ruby, .inject = inject_ruby);
INJECTOR(listed_injector, .recognizes = recognizes_listed, .inject = inject_listed,
         .is_optional = true);
