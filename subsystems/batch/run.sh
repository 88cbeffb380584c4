#!/bin/sh
# Usage: recruit agent --queue ARN -- run.sh {subsystem} {input.from} {input.to}
# The name comes from a message, so it only ever chooses from this list.
set -eu

case ${1-} in
prepare | bat1 | bat2 | bat3)
    script=$(dirname "$0")/$1.sh
    shift
    exec sh "$script" "$@"
    ;;
*)
    printf 'run.sh: no batch is named "%s"\n' "${1-}" >&2
    exit 9
    ;;
esac
