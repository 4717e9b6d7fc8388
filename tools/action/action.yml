name: wick compare
description: Run a benchmark's base and head, and fail if head is slower beyond noise.
inputs:
  base:
    description: The shell command that runs the base build.
    required: true
  head:
    description: The shell command that runs the head build.
    required: true
  fail-above:
    description: The growth of the total, or of a function's own time, that is a regression.
    default: 5%
  runs:
    description: Runs of each command. Without it, they go on until the answer is clear.
    default: ''
  timeout:
    description: >-
      How long one run may take, such as 10m. A run that hangs then fails the step, with the stacks
      of all its threads in the log.
    default: ''
  together:
    description: Whether to run both at once on one CPU, which takes out most of a runner's noise.
    default: 'false'
  comment:
    description: >-
      Whether to keep one comment on the pull request up to date. The job needs the permission
      pull-requests write.
    default: 'false'
  token:
    description: For that comment.
    default: ${{ github.token }}
  fail-on-noise:
    description: Whether to fail if the runs are too noisy to tell.
    default: 'false'
  options:
    description: More options for wick compare, with quotes as in a shell.
    default: ''
  artifact-name:
    description: The name under which the page is uploaded.
    default: wick-compare
  wick:
    description: An installed wick. Without it or an archive, the action builds its own version.
    default: ''
  archive:
    description: The path or https URL of a portable archive of wick, to use instead.
    default: ''
outputs:
  verdict:
    description: One of pass, regression, too-noisy, incomplete (a case was not judged) and error.
    value: ${{ steps.compare.outputs.verdict }}
  results:
    description: The folder with diff.html, diff.md, diff.json and diff.bencher.json.
    value: ${{ steps.compare.outputs.results }}
runs:
  using: composite
  steps:
    - id: install
      if: inputs.wick == ''
      shell: bash
      run: '"$GITHUB_ACTION_PATH/install.sh"'
      env:
        ARCHIVE: ${{ inputs.archive }}
    - id: compare
      shell: bash
      run: '"$GITHUB_ACTION_PATH/compare.sh"'
      env:
        WICK_INPUT_WICK: ${{ inputs.wick || steps.install.outputs.wick }}
        WICK_INPUT_BASE: ${{ inputs.base }}
        WICK_INPUT_HEAD: ${{ inputs.head }}
        WICK_INPUT_FAIL_ABOVE: ${{ inputs.fail-above }}
        WICK_INPUT_RUNS: ${{ inputs.runs }}
        WICK_INPUT_TIMEOUT: ${{ inputs.timeout }}
        WICK_INPUT_TOGETHER: ${{ inputs.together }}
        WICK_INPUT_FAIL_ON_NOISE: ${{ inputs.fail-on-noise }}
        WICK_INPUT_OPTIONS: ${{ inputs.options }}
    - if: ${{ !cancelled() && steps.compare.outputs.results }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.compare.outputs.results }}
    - if: ${{ !cancelled() && inputs.comment == 'true' && github.event.pull_request.number }}
      shell: bash
      run: '"$GITHUB_ACTION_PATH/comment.sh"'
      env:
        RESULTS: ${{ steps.compare.outputs.results }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        NAME: ${{ inputs.artifact-name }}
        TOKEN: ${{ inputs.token }}
