#!/bin/sh
# Go starts each binary through this script. A test binary runs verbosely into a log, and Go gets the usual output.
scratch=${0%/*}

# Without `-exec`, Go would start a binary for another platform through this program.
if [ -n "${GOOS-}${GOARCH-}" ] && launcher=$(command -v "go_${GOOS-}_${GOARCH-}_exec"); then
    exec "$launcher" "$@"
fi
case $1 in *.test) ;; *) exec "$@" ;; esac
if [ "${WOODWARD_INVENTORY-}" != "$scratch" ] || [ "${CARGO_MANIFEST_DIR-}" != "${WOODWARD_INVENTORY_CARGO-}" ]; then
    exec "$@"
fi

# The runs that tests start are not observed.
unset WOODWARD_INVENTORY WOODWARD_INVENTORY_CARGO
flag=$(cat "$scratch/go-flag")
GOFLAGS=${GOFLAGS#"$flag"}
GOFLAGS=${GOFLAGS# }
[ -n "$GOFLAGS" ] || unset GOFLAGS

is_verbose=
for argument; do
    case $argument in
    -test.v | -test.v=true | -test.v=test2json) is_verbose=yes ;;
    -test.fuzz=* | -test.list=*) exec "$@" ;;
    esac
done
log=$(mktemp "$scratch/go-log.XXXXXXXX") || exec "$@"

if [ -z "$is_verbose" ]; then
    binary=$1
    shift
    set -- "$binary" -test.v=true "$@"
fi
[ ! -f "$scratch/go-only" ] || set -- "$@" "-test.run=$(cat "$scratch/go-only")"
pwd -P >"$log"
"$@" >>"$log" 2>&1
code=$?
if [ -n "$is_verbose" ]; then
    tail -n +2 "$log"
else
    # The first reading finds the tests that did not fail, and the second leaves out what they logged.
    LC_ALL=C awk '
        /^ *--- (PASS|SKIP): / { quiet[$3] = 1; next }
        NR == FNR || FNR == 1 { next }
        /^=== (RUN|PAUSE|CONT|NAME) / { current = $3; next }
        /^ *--- FAIL: / { current = "" }
        !(/^    / && current in quiet)
    ' "$log" "$log"
fi
printf '\nwoodward: exit %s\n' "$code" >>"$log"
exit "$code"
