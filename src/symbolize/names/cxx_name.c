/* Shortens C++ names on the demangler's tree: in text, operators look like brackets. */
#include "symbolize/names/names.h"

#include "util/memory.h"

#include <libiberty/demangle.h>
#include <stdio.h>
#include <string.h>

static int print_tree(const char *tree, int options, demangle_callbackref print, void *context)
{
    return cplus_demangle_print_callback(options, (struct demangle_component *)tree, print,
                                         context);
}

static void append_leaf(struct name *name, struct demangle_component *leaf)
{
    struct name printed;
    name_clear(&printed);
    unsigned clang_lambda;
    /* Only a conversion to a template's parameter cannot be printed apart from the template. */
    if (!name_demangle(&printed, print_tree, (const char *)leaf, 0))
        name_append(&printed, "operator T");
    else if (sscanf(printed.text, "$_%9u", &clang_lambda) == 1)
        snprintf(printed.text, sizeof printed.text, "{lambda#%u}", clang_lambda + 1);
    name_append_identifier(name, printed.text);
}

static bool ends_in_lambda(const struct name *name)
{
    const char *brace = strrchr(name->text, '{');
    return brace && strncmp(brace, "{lambda", 7) == 0 &&
           strcmp(brace + strcspn(brace, "}"), "}::") == 0;
}

static void append_short(struct name *name, struct demangle_component *node)
{
    if (name->length == MAX_NAME_BYTES - 1)
        return;
    char lambda[32];
    switch (node->type) {
    case DEMANGLE_COMPONENT_QUAL_NAME:
    case DEMANGLE_COMPONENT_LOCAL_NAME:
        append_short(name, node->u.s_binary.left);
        name_append(name, "::");
        append_short(name, node->u.s_binary.right);
        break;
    case DEMANGLE_COMPONENT_TEMPLATE:
    case DEMANGLE_COMPONENT_TYPED_NAME:
    case DEMANGLE_COMPONENT_TAGGED_NAME:
    case DEMANGLE_COMPONENT_CONST_THIS:
    case DEMANGLE_COMPONENT_VOLATILE_THIS:
    case DEMANGLE_COMPONENT_RESTRICT_THIS:
    case DEMANGLE_COMPONENT_REFERENCE_THIS:
    case DEMANGLE_COMPONENT_RVALUE_REFERENCE_THIS:
    case DEMANGLE_COMPONENT_THUNK:
    case DEMANGLE_COMPONENT_VIRTUAL_THUNK:
    case DEMANGLE_COMPONENT_COVARIANT_THUNK:
        append_short(name, node->u.s_binary.left);
        break;
    case DEMANGLE_COMPONENT_DEFAULT_ARG:
        append_short(name, node->u.s_unary_num.sub);
        break;
    case DEMANGLE_COMPONENT_LAMBDA:
        snprintf(lambda, sizeof lambda, "{lambda#%u}", node->u.s_unary_num.num + 1U);
        name_append(name, lambda);
        break;
    case DEMANGLE_COMPONENT_CTOR:
    case DEMANGLE_COMPONENT_DTOR:
        /* The demangler names those of a lambda after whichever class it saw last. */
        if (ends_in_lambda(name))
            name_append(name, node->type == DEMANGLE_COMPONENT_DTOR ? "~{lambda}" : "{lambda}");
        else
            append_leaf(name, node);
        break;
    default:
        append_leaf(name, node);
    }
}

bool cxx_name(const char *symbol, struct readable_name *name)
{
    if (strncmp(symbol, "_Z", 2) != 0)
        return false;
    /* What follows a dot marks a clone, or a coroutine's body. */
    char *mangled = xstrndup(symbol, strcspn(symbol, "."));
    void *memory = NULL;
    /* The default limit refuses symbols over 1,024 bytes. MAX_NAME_BYTES bounds the stack. */
    struct demangle_component *tree =
        cplus_demangle_v3_components(mangled, DMGL_NO_RECURSE_LIMIT, &memory);
    if (tree) {
        append_short(&name->shown, tree);
        if (!name_demangle(&name->full, cplus_demangle_v3_callback, mangled,
                           DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT))
            name_append(&name->full, mangled);
    }
    free(memory);
    free(mangled);
    return tree;
}
