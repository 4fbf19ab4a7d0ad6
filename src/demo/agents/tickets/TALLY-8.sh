# This agent forgets its memory entry.
summary="Added the months command."
decision="A month is the first seven characters of a date."
tests=tests/months.sh

remember() { :; }

implement() {
    write commands/months.awk <<'EOF'
# The sum of each month
{ add_to(substr(date, 1, 7), cents(amount)) }
END { for (at = 1; at <= groups; at++) print group_line(at) }
EOF
    write $tests <<'EOF'
expect "months" "2025-12        5.00
2026-01        3.00" "$(ledger '2026-01-01 tea 1' '2025-12-31 tea 5' '2026-01-31 tea 2' | tally months)"
EOF
}

document() {
    write docs/months.md <<'EOF'
# tally months

Prints the sum of each month, the earliest first.

    sh tally months expenses.txt
EOF
}
