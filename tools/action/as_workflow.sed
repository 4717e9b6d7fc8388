# actionlint reads only workflows, so this makes one of the action's inputs and steps.
/^description:/d
s/^    default: ${{.*/    default: any/
/^inputs:/,/^outputs:/{
    s/^outputs:.*/jobs:/
    s/^ /    &/
    s/^inputs:/on:\n  workflow_dispatch:\n    inputs:/
}
/^jobs:/,/^runs:/{
    /^jobs:/!d
}
s/^  using: composite/  action:\n    runs-on: ubuntu-latest/
/^  steps:/,$s/^/  /
