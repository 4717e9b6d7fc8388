/* Tells from a .NET process's mappings whether it has assemblies that it can unload. */
#ifndef WICK_SYMBOLIZE_DOTNET_COLLECTIBLE_H
#define WICK_SYMBOLIZE_DOTNET_COLLECTIBLE_H

#include <stdbool.h>
#include <sys/types.h>

bool dotnet_has_collectible_code(pid_t pid);

#endif
