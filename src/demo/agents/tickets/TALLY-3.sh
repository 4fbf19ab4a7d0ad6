summary="Added the help text."
decision="The help is read from the commands, so a new one needs no edit here."
tests=tests/help.sh

implement() {
    insert tally <<'EOF'
if [ "$name" = help ]; then
    echo "usage: tally COMMAND [LEDGER...]"
    for file in "$home"/commands/*.awk; do
        [ ! -f "$file" ] || printf '  %-12s%s\n' "$(basename "$file" .awk)" "$(sed -n '1s/^# //p' "$file")"
    done
    exit
fi
EOF
    write $tests <<'EOF'
expect "help" "usage: tally COMMAND [LEDGER...]" "$(tally help | sed 1q)"
expect "no command" "$(tally help)" "$(tally)"
EOF
}
