summary="An unknown command is refused."
decision="It exits with 2, as is usual for bad usage."
tests=tests/unknown.sh

implement() {
    insert tally <<'EOF'
if [ "$name" != help ] && [ ! -f "$home/commands/$name.awk" ]; then
    echo "tally: there is no command $name; see tally help" >&2
    exit 2
fi
EOF
    write $tests <<'EOF'
expect "an unknown command" "tally: there is no command fly; see tally help" "$(tally fly)"
expect "its exit code" 2 "$(tally fly >/dev/null; echo $?)"
EOF
}
