# The words of scripted agents. A check or a hook gets them with: . "$E2E_SCRATCH/library.sh"

# Does the packet's task well: the whole of a default agent.
behave() {
    case $task in
    implement) edit && report ;;
    review) pass ;;
    document) send TASK_COMPLETED '"details": "No docs are needed: nothing that users see has changed."' ;;
    answer)
        [ "$WOODWARD_ROLE" != UIDesigner ] || put "docs/uiux/mockups/$WOODWARD_TICKET.md" "# Mockup"
        send TASK_COMPLETED "\"answer\": \"An answer from $WOODWARD_ROLE.\""
        ;;
    repair) remember && send REPAIR_COMPLETED '"violation_id": "DRIFT-003", "repair_action": "Wrote the entry."' ;;
    esac
}

# Adds a line to each of the ticket's files, and writes the memory entry if the workflow wants one.
edit() {
    edit_files
    ! grep -q '"needs_memory_entry": *true' "$WOODWARD_PACKET" || remember
}

# A folder gets a file named after the ticket, and so does a ticket with no paths.
edit_files() {
    paths=$(ticket_paths)
    while IFS= read -r path; do
        case $path in '' | */) path=$path$WOODWARD_TICKET.txt ;; esac
        append "$path" "$WOODWARD_TICKET, attempt $WOODWARD_ATTEMPT"
    done <<PATHS
$paths
PATHS
}

# With quotes as separators, every second record after the key is a path.
ticket_paths() {
    awk -v RS='"' '$0 == "criteria" { exit } at && (NR - at) % 2 == 0; $0 == "paths" { at = NR }' "$WOODWARD_PACKET"
}

# put FILE LINE replaces a file, and append FILE LINE adds to it. `report` claims both as artifacts.
put() {
    rm -f -- "$1" && append "$@"
}

append() {
    case $1 in */*) [ -d "${1%/*}" ] || mkdir -p -- "${1%/*}" ;; esac
    printf '%s\n' "$2" >>"$1"
    artifacts="${artifacts:+$artifacts, }\"$1\""
}

remember() {
    bank=.github/memory-bank/activeContext.md
    ! grep -qsF "### [$WOODWARD_TICKET]" $bank || return 0
    mkdir -p ${bank%/*}
    cat >>$bank <<ENTRY

### [$WOODWARD_TICKET] — Scripted work
- **Artifacts:** files of $WOODWARD_TICKET
- **Decisions:** choices of $WOODWARD_TICKET
- **Timestamp:** 2026-01-01T00:00:00Z
ENTRY
}

# send NAME [FIELDS] prints one event. FIELDS is the inside of a JSON object.
send() {
    printf '{"event": "%s", "ticket_id": "%s", "agent_name": "%s"%s}\n' \
        "$1" "$WOODWARD_TICKET" "$WOODWARD_ROLE" "${2:+, $2}"
}

# report [FIELDS] is an implementer's TASK_COMPLETED. Set $confidence or $score to change it.
report() {
    s=${score:-9}
    send TASK_COMPLETED "\"details\": \"Did the work.\", \"evidence\": {\"artifacts\": [${artifacts:-}], \
\"test_results\": \"All tests pass\", \"confidence\": \"${confidence:-HIGH}\"}, \"reflection\": {\"correctness\": $s, \
\"completeness\": $s, \"convention\": $s, \"clarity\": $s, \"impact\": $s}${1:+, $1}"
}

pass() {
    send TASK_COMPLETED '"verdict": "PASS"'
}

# fail FINDING
fail() {
    send TASK_COMPLETED "\"verdict\": \"FAIL\", \"findings\": [\"$1\"]"
}

# True until the ticket's first rework.
first_attempt() {
    [ "$WOODWARD_ATTEMPT" = 1 ]
}

# once NAME is true only the first time that anyone asks.
once() {
    mkdir "$E2E_SCRATCH/gates/$1.once" 2>/dev/null
}

# gate NAME waits for the test's `release(NAME)`.
gate() {
    : >"$E2E_SCRATCH/gates/$1.reached"
    until [ -e "$E2E_SCRATCH/gates/$1.open" ]; do
        [ -d "$E2E_SCRATCH/gates" ] || exit 1
        sleep 0.05
    done
}

# `note NAME` keeps its input for the test's `note(NAME)`.
note() {
    cat >>"$E2E_SCRATCH/notes/$1"
}

# Notes the ticket under "twins" if another agent of this role, or a child of one, is still at work on it.
alone() {
    exec 9>"$E2E_SCRATCH/gates/$WOODWARD_TICKET.$WOODWARD_ROLE.lock"
    flock -n 9 || echo "$WOODWARD_TICKET $WOODWARD_WORKER" | note twins
}

# Runs before every script: sets $task, and keeps the packet for the test.
begin() {
    task=$(awk -v RS='"' -v ORS= 'at && NR == at + 2 { print; exit } $0 == "worker_id" { own = 1 }
        own && $0 == "task" { at = NR }' "$WOODWARD_PACKET")
    cp "$WOODWARD_PACKET" "$E2E_SCRATCH/packets/$WOODWARD_WORKER"
    echo "$WOODWARD_WORKER" >>"$E2E_SCRATCH/notes/agents"
}
