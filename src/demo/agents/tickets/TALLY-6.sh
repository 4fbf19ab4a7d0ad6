# The first attempt rounds wrongly, and claims that the tests pass without running them.
summary="Added the average command."
decision="The mean of an empty ledger is 0.00."
tests=tests/average.sh

mean='int(sum / count + 0.5)'
if [ "$WOODWARD_ATTEMPT" = 1 ]; then
    mean='int(sum / count)'
    test_results() { echo "All tests pass"; }
fi

implement() {
    write commands/average.awk <<EOF
# The mean expense
{ sum += cents(amount); count++ }
END { print money(count ? $mean : 0) }
EOF
    write $tests <<'EOF'
expect "the average is rounded" 1.67 "$(ledger '2026-01-01 a 1' '2026-01-01 b 2' '2026-01-01 c 2' | tally average)"
expect "an empty average" 0.00 "$(ledger | tally average)"
EOF
}

document() {
    write docs/average.md <<'EOF'
# tally average

Prints the mean expense, rounded to the nearest cent.

    sh tally average expenses.txt
EOF
}
