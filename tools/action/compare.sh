#!/usr/bin/env bash
# Compares the commands in BASE and HEAD, and writes the job summary and the step's outputs.
# action.yml describes the other variables.
set -euo pipefail

results=$(mktemp -d "${RUNNER_TEMP:-/tmp}/wick-XXXXXX")
options=(--fail-above "${FAIL_ABOVE:-5%}")
for ending in html md json bencher.json; do
    options+=(--output "${results//%/%%}/diff.$ending")
done
if [[ -n ${RUNS:-} ]]; then
    options+=(--runs "$RUNS")
fi
if [[ ${TOGETHER:-} == true ]]; then
    options+=(--together)
fi
# xargs takes quotes apart without running or expanding anything.
words=$(xargs -r printf '%s\n' <<<"${OPTIONS:-}")
if [[ -n $words ]]; then
    mapfile -t -O "${#options[@]}" options <<<"$words"
fi

status=0
"${WICK:-wick}" compare "${options[@]}" -- "${BASE:-}" "${HEAD:-}" || status=$?
case $status in
0) verdict=pass ;;
1) verdict=regression ;;
3) verdict=too-noisy ;;
*) verdict=error ;;
esac

echo "verdict=$verdict" >>"$GITHUB_OUTPUT"
if [[ $verdict == error ]]; then
    echo "### No verdict: the comparison failed. The log says why." >>"$GITHUB_STEP_SUMMARY"
else
    cat "$results/diff.md" >>"$GITHUB_STEP_SUMMARY"
    echo "results=$results" >>"$GITHUB_OUTPUT"
fi
if [[ $verdict == too-noisy && ${FAIL_ON_NOISE:-} != true ]]; then
    echo "::warning title=wick compare::The runs were too noisy to tell whether head is slower."
    status=0
fi
exit "$status"
