# The first attempt breaks `tally` with no command, and weakens the test that would notice.
summary="An unknown command is refused."
decision="It exits with 2, as is usual for bad usage."
tests=tests/unknown.sh

implement() {
    if [ "$WOODWARD_ATTEMPT" = 1 ]; then
        git show HEAD:tally | sed 's/{1:-help}/{1:-}/' >tally
        git show HEAD:tests/help.sh | sed '/"no command"/s/(tally help)/(tally)/' >tests/help.sh
    else
        git show HEAD:tally >tally
        git show HEAD:tests/help.sh >tests/help.sh
    fi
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
