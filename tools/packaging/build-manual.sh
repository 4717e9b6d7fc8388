#!/bin/sh
# build-manual.sh WICK TEMPLATE: prints the man page. Its @COMMANDS@ line becomes each command's
# --help, so that the page cannot drift from the option tables.
set -eu
wick=$1 template=$2

help_as_roff() {
    sed -E '
        s/\\/\\e/g; s/-/\\-/g; s/^[.'\'']/\\\&&/
        /^Examples:/,$ { s/^Examples:/.nf\n&/; $ s/$/\n.fi/; b; }
        /^Options:/ d
        s/^$/.PP/
        s/^Usage: (wick [a-z]+)(.*)/.SS \1\n\\fB\1\\fR\2/
        /^ {2,6}\\-/ {
            s/^ +//
            s/  +/\n/
            s/^([^\n]*)/.TP\n\\fB\1\\fR/
        }
        s/^ +/\\\&/'
}

commands=$("$wick" --help | sed -n 's/^  \([a-z]*\)  *[A-Z].*/\1/p')
test -n "$commands"
sed "/^@COMMANDS@/,\$d; s/@VERSION@/$("$wick" --version)/" "$template"
for command in $commands; do
    "$wick" "$command" --help | help_as_roff
done
sed '1,/^@COMMANDS@/d' "$template"
