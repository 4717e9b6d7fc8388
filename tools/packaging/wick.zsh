#compdef wick
# Completion for zsh. Commands and options come from wick's own help.

if ((CURRENT == 2)); then
    compadd -- $($words[1] --help | sed -n 's/^  \([a-z]*\)  *[A-Z].*/\1/p')
elif [[ $PREFIX == -* ]]; then
    compadd -- $($words[1] $words[2] --help | sed -n 's/^  \(-., \|    \)\(--[a-z-]*\).*/\2/p')
else
    _files
fi
