# shellcheck shell=bash
# Completion for bash. Commands, options and their choices come from wick's own help.

_wick() {
    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} help choices=
    if [[ $previous == -- ]]; then
        mapfile -t COMPREPLY < <(compgen -c -- "$word")
        return
    elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then
        choices= # the profiled command's own arguments
    elif ((COMP_CWORD == 1)) && [[ $word == -* ]]; then
        choices="--help --version"
    elif ((COMP_CWORD == 1)); then
        choices=$("$1" --help | sed -n 's/^  \([a-z]*\)  *[A-Z].*/\1/p')
    else
        help=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null)
        if [[ $word == -* ]]; then
            choices=$(sed -n 's/^\(  -., \|      \|Usage: .* \)\(--[a-z][a-z-]*\).*/\2/p' <<<"$help")
        elif [[ $previous =~ ^--[a-z-]+$ ]]; then
            choices=$(sed -n "s/^ *$previous \([a-z]*|[a-z|]*\).*/\1/p" <<<"$help" | tr '|' ' ')
        fi
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _wick wick
