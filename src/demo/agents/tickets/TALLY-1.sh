summary="Added cents() and money()."
decision="Sums are whole cents, because binary fractions drift."
tests=tests/money.sh

implement() {
    write lib/money.awk <<'EOF'
function cents(amount) { return int(amount * 100 + 0.5) }
function money(count) { return sprintf("%d.%02d", count / 100, count % 100) }
EOF
    write $tests <<'EOF'
calculate() { awk "$(cat lib/money.awk) BEGIN { print $1 }"; }
expect "one decimal" 350 "$(calculate 'cents("3.5")')"
expect "an amount that binary cannot hold" 1999 "$(calculate 'cents("19.99")')"
expect "a leading zero" 12.05 "$(calculate 'money(1205)')"
EOF
}
