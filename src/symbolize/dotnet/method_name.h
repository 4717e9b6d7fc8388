/* Shortens the names in .NET's perf map. */
#ifndef WICK_SYMBOLIZE_DOTNET_METHOD_NAME_H
#define WICK_SYMBOLIZE_DOTNET_METHOD_NAME_H

#include "common/frame_kinds.h"
#include "symbolize/names/names.h"

/* Describes a stub that the runtime never lists: one that it had before its map was turned on, or
 * a precompiled one, as for a call to native code. */
#define DOTNET_UNLISTED_STUB "stub <unlisted>"

bool dotnet_is_stub(const char *description);

/* Takes a description such as "instance void [Shop] Store.Cart::Add(int32)[OptimizedTier1]". The
 * full name is that less its tier. One in another form, unless it is a stub's, stays as it is and
 * has the kind FUNCTION_JIT. */
enum function_kind dotnet_method_name(const char *description, struct readable_name *name);

#endif
