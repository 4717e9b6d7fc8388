/* Tells from a .NET process's mappings whether it unloads assemblies: it has some that it can
 * unload, or has unloaded some before. */
#ifndef WICK_SYMBOLIZE_DOTNET_COLLECTIBLE_H
#define WICK_SYMBOLIZE_DOTNET_COLLECTIBLE_H

#include <stdbool.h>
#include <sys/types.h>

bool dotnet_unloads_code(pid_t pid);

#endif
