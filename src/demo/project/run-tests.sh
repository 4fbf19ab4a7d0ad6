#!/bin/sh
# Runs every file in tests/.
cd "$(dirname "$0")" || exit 1
passed=0 failed=0

# expect WHAT EXPECTED ACTUAL
expect() {
    if [ "$2" = "$3" ]; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        printf 'FAIL %s: expected "%s", got "%s"\n' "$1" "$2" "$3"
    fi
}

# ledger LINE... prints a ledger.
ledger() {
    printf '%s\n' "$@"
}

tally() {
    sh ./tally "$@" 2>&1
}

for file in tests/*.sh; do
    . "./$file"
done
echo "$passed passed, $failed failed"
[ "$failed" -eq 0 ]
