summary="Added the chart command."
decision="Bars are rounded up, so that a small category still shows."
tests=tests/chart.sh

implement() {
    write commands/chart.awk <<'EOF'
# A bar for each category
{
    add_to(category, cents(amount))
    if (sums[category] > most) most = sums[category]
}
END {
    for (at = 1; at <= groups; at++) {
        bar = ""
        while (length(bar) * most < 30 * sums[names[at]]) bar = bar "#"
        print group_line(at), bar
    }
}
EOF
    write $tests <<'EOF'
expect "a chart" "books         30.00 ##############################
tea            2.50 ###" "$(ledger '2026-01-01 tea 2.5' '2026-01-02 books 30' | tally chart)"
EOF
}

document() {
    write docs/chart.md <<'EOF'
# tally chart

Draws a bar for each category. The longest is 30 columns wide.

    sh tally chart expenses.txt
EOF
}
