/* The injectors of Ruby, Python and Node. */
#include "attach/injector.h"
#include "attach/library_loading.h"
#include "common/ruby_versions.h"

#define INTERPRETER_INJECTOR(interpreter, optional)                                       \
    static bool recognizes_##interpreter(const struct target *target)                     \
    {                                                                                     \
        return interpreter_is_in(&(interpreter), target);                                 \
    }                                                                                     \
    static int inject_##interpreter(const struct target *target, const char *library,     \
                                    const char *options, struct error *error)             \
    {                                                                                     \
        return interpreter_load_library(&(interpreter), target, library, options, error); \
    }                                                                                     \
    INJECTOR(interpreter##_injector, .recognizes = recognizes_##interpreter,              \
             .inject = inject_##interpreter, .is_optional = (optional))

static int check_ruby_version(const int version[2], struct error *error)
{
    return ruby_version_is_known(version)
               ? 0
               : fail(error, "it runs Ruby %d.%d, and wick knows " KNOWN_RUBY_VERSIONS, version[0],
                      version[1]);
}

static const struct interpreter ruby = {"Ruby", "ruby_api_version", check_ruby_version},
                                python = {"Python", "_PyEval_EvalFrameDefault", NULL},
                                node = {"Node", "v8dbg_SmiTag", NULL};

INTERPRETER_INJECTOR(ruby, false);
INTERPRETER_INJECTOR(python, true);
INTERPRETER_INJECTOR(node, true);
