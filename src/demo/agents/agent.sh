# The demo's agent, in every role. It is a script, not a model: tickets/<ID>.sh holds what it writes for each ticket.
# Like any `command` agent, it starts in the ticket's worktree, edits files there and reports on stdout.
set -eu
bank=.github/memory-bank/activeContext.md
written=

# event NAME [FIELD: VALUE]...
event() {
    printf '\n**Event:** %s\n**Ticket:** %s\n**Agent:** %s\n' "$1" "$WOODWARD_TICKET" "$WOODWARD_ROLE"
    shift
    for field; do
        printf '**%s:** %s\n' "${field%%: *}" "${field#*: }"
    done
}

# write FILE takes the file's content from stdin.
write() {
    echo "Writing $1"
    mkdir -p "$(dirname "$1")"
    cat >"$1"
    written="${written:+$written, }$1"
}

# insert FILE takes lines from stdin, and puts them above the line where the launcher loads its program.
insert() {
    echo "Editing $1"
    edited=$(lines=$(cat) awk '/^program=/ { print ENVIRON["lines"] "\n" } { print }' "$1")
    printf '%s\n' "$edited" >"$1"
    written="${written:+$written, }$1"
}

remember() {
    if grep -qsF "### [$WOODWARD_TICKET]" $bank; then return; fi
    mkdir -p "$(dirname $bank)"
    cat >>$bank <<ENTRY

### [$WOODWARD_TICKET] — $summary
- **Artifacts:** $written
- **Decisions:** $decision
- **Timestamp:** $(date -u +%Y-%m-%dT%H:%M:%SZ)
ENTRY
}

test_results() {
    sh run-tests.sh | tail -n 1
}

document() {
    details="Nothing to document: no command was added."
}

# review COMMAND... passes the work if the command does.
review() {
    echo "Reviewing with: $*"
    if "$@"; then
        event TASK_COMPLETED "Verdict: PASS"
    else
        event TASK_COMPLETED "Verdict: FAIL" "Findings: $* failed"
    fi
}

# A ticket's script sets $summary, $decision and $tests, defines `implement`, and may replace the functions above.
. "$(dirname "$0")/tickets/$WOODWARD_TICKET.sh"

case $WOODWARD_ROLE in
QA) review sh run-tests.sh ;;
Validator) review grep -c expect "$tests" ;;
CIReviewer) review sh -n tally ;;
Documentation)
    details="Described the command."
    document
    event TASK_COMPLETED "Details: $details"
    ;;
*)
    implement
    remember
    sleep 1 # Long enough to watch.
    event TASK_COMPLETED "Details: $summary" "Artifacts: $written" "Evidence: $(test_results). Confidence: HIGH" \
        "Reflection: correctness 9, completeness 9, convention 8, clarity 8, impact 8"
    ;;
esac
