#!/usr/bin/env bash
# Puts the verdict in RESULTS into one comment on PULL_REQUEST, which later runs edit. Comparisons
# with another NAME have their own. A failure is only a warning: a fork's token cannot comment.
set -euo pipefail

marker="<!-- wick compare: $(jq -rn --arg name "${NAME:-wick-compare}" '$name | @uri') -->"
issues=${GITHUB_API_URL:-https://api.github.com}/repos/$GITHUB_REPOSITORY/issues

# The token comes through a file, since other users can read a command line.
call() {
    curl --silent --show-error --fail --max-time 60 \
        --header @<(printf 'Authorization: Bearer %s\n' "$TOKEN") \
        --header 'Accept: application/vnd.github+json' \
        --header 'Content-Type: application/json' "$@"
}

find_comment() {
    local page comments id
    for ((page = 1; ; page++)); do
        comments=$(call "$issues/$PULL_REQUEST/comments?per_page=100&page=$page") || return
        id=$(jq -r --arg marker "$marker" \
            'map(select(.body | startswith($marker))) | first.id // empty' <<<"$comments")
        if [[ -n $id || $(jq length <<<"$comments") -lt 100 ]]; then
            echo "$id"
            return
        fi
    done
}

# GitHub refuses over 65,536 characters.
body() {
    {
        echo "$marker"
        if [[ -n ${RESULTS:-} ]]; then
            cat "$RESULTS/diff.md"
        else
            echo "### No verdict: the comparison failed. The job's log says why."
        fi
    } | jq -Rs '{body: (if length > 65000 then .[:65000] | split("\n")[:-1] | join("\n") else . end)}'
}

post() {
    local id
    id=$(find_comment) || return
    if [[ -n $id ]]; then
        body | call --request PATCH --data-binary @- --output /dev/null "$issues/comments/$id"
    else
        body | call --data-binary @- --output /dev/null "$issues/$PULL_REQUEST/comments"
    fi
}

post || echo "::warning title=wick compare::The comment was refused. It needs pull-requests: write."
