summary="Added the categories command."
decision="Grouping is a library, since other reports need it too. POSIX awk has no sort, so it inserts in order."
tests=tests/categories.sh

implement() {
    write lib/groups.awk <<'EOF'
# Keeps sums[name], and names[1..groups] in order.
function add_to(name, count,    at) {
    if (!(name in sums)) {
        for (at = ++groups; at > 1 && names[at - 1] > name; at--) names[at] = names[at - 1]
        names[at] = name
    }
    sums[name] += count
}
function group_line(at) { return sprintf("%-10s %8s", names[at], money(sums[names[at]])) }
EOF
    write commands/categories.awk <<'EOF'
# The sum of each category
{ add_to(category, cents(amount)) }
END { for (at = 1; at <= groups; at++) print group_line(at) }
EOF
    write $tests <<'EOF'
expect "categories" "books          5.00
tea            3.50" "$(ledger '2026-01-01 tea 1' '2026-01-02 books 5' '2026-01-03 tea 2.5' | tally categories)"
EOF
}

document() {
    write docs/categories.md <<'EOF'
# tally categories

Prints the sum of each category, in the order of their names.

    sh tally categories expenses.txt
EOF
}
