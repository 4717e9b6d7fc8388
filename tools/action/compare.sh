#!/usr/bin/env bash
# Compares two commands, and writes the job summary and the step's outputs. action.yml describes the
# WICK_INPUT_ variables.
#
# The commands must see the job's environment as it is. So the inputs are not passed on, and every
# variable that is set before they run has wick in its name: bash would change one that the job
# exports.
set -euo pipefail
export -n "${!WICK_INPUT_@}"

wick_results=$(mktemp -d "${RUNNER_TEMP:-/tmp}/wick-XXXXXX")
wick_arguments=(--fail-above "${WICK_INPUT_FAIL_ABOVE:-5%}")
for wick_ending in html md json bencher.json; do
    wick_arguments+=(--output "${wick_results//%/%%}/diff.$wick_ending")
done
if [[ -n ${WICK_INPUT_RUNS:-} ]]; then
    wick_arguments+=(--runs "$WICK_INPUT_RUNS")
fi
if [[ -n ${WICK_INPUT_TIMEOUT:-} ]]; then
    wick_arguments+=(--timeout "$WICK_INPUT_TIMEOUT")
fi
if [[ ${WICK_INPUT_TOGETHER:-} == true ]]; then
    wick_arguments+=(--together)
fi
# xargs takes quotes apart without running or expanding anything.
wick_words=$(xargs -r printf '%s\n' <<<"${WICK_INPUT_OPTIONS:-}")
if [[ -n $wick_words ]]; then
    mapfile -t -O "${#wick_arguments[@]}" wick_arguments <<<"$wick_words"
fi

"${WICK_INPUT_WICK:-wick}" compare "${wick_arguments[@]}" -- \
    "${WICK_INPUT_BASE:-}" "${WICK_INPUT_HEAD:-}" && status=0 || status=$?
case $status in
0) verdict=pass ;;
1) verdict=regression ;;
3) verdict=too-noisy ;;
*) verdict=error ;;
esac
if [[ $verdict == too-noisy ]] && grep -q '^  "verdict": "incomplete"' "$wick_results/diff.json"; then
    verdict=incomplete
fi

echo "verdict=$verdict" >>"$GITHUB_OUTPUT"
if [[ $verdict == error ]]; then
    echo "### No verdict: the comparison failed. The log says why." >>"$GITHUB_STEP_SUMMARY"
else
    cat "$wick_results/diff.md" >>"$GITHUB_STEP_SUMMARY"
    echo "results=$wick_results" >>"$GITHUB_OUTPUT"
fi
if [[ $verdict == too-noisy && ${WICK_INPUT_FAIL_ON_NOISE:-} != true ]]; then
    echo "::warning title=wick compare::The runs were too noisy to tell whether head is slower."
    status=0
fi
exit "$status"
