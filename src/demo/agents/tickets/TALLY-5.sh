summary="Added the total command."
decision="An empty ledger totals 0.00."
tests=tests/total.sh

implement() {
    write commands/total.awk <<'EOF'
# The sum of all expenses
{ sum += cents(amount) }
END { print money(sum) }
EOF
    write $tests <<'EOF'
expect "a total" 0.30 "$(ledger '2026-01-01 tea 0.1' '2026-01-02 tea 0.2' | tally total)"
expect "an empty total" 0.00 "$(ledger | tally total)"
EOF
}

document() {
    write docs/total.md <<'EOF'
# tally total

Prints the sum of all expenses.

    sh tally total expenses.txt
EOF
}
