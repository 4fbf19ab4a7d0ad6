summary="Added the ledger's reader."
decision="A faulty line stops the program: a wrong sum is worse than none."
tests=tests/ledger.sh

implement() {
    write lib/ledger.awk <<'EOF'
/^[ \t]*(#|$)/ { next }
$1 !~ /^[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]$/ || $3 !~ /^[0-9]+(\.[0-9][0-9]?)?$/ {
    print "tally: line " FNR " is not DATE CATEGORY AMOUNT" | "cat >&2"
    faulty = 1
    exit
}
{ date = $1; category = $2; amount = $3 }
END { if (faulty) exit 1 }
EOF
    write $tests <<'EOF'
read_ledger() { awk "$(cat lib/ledger.awk; echo '{ print category, amount }')" 2>&1; }
expect "comments and blank lines" "tea 2" "$(ledger '# a note' '' '2026-01-01 tea 2 green' | read_ledger)"
expect "a faulty line" "tally: line 2 is not DATE CATEGORY AMOUNT" "$(ledger '' '2026-01-01 tea two' | read_ledger)"
EOF
}
