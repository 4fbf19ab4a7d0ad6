# The plan demo's agent, in every role. It is a script, not a model.
set -eu

# send NAME FIELDS prints one event. FIELDS is the inside of a JSON object.
send() {
    printf '{"event": "%s", "ticket_id": "%s", %s}\n' "$1" "$WOODWARD_TICKET" "$2"
}

execute() {
    mkdir -p lib
    case $WOODWARD_TICKET/$WOODWARD_ATTEMPT in
    01-01/*) echo 'hello() { if [ "$1" = it ]; then echo Ciao; else echo Hello; fi; }' >lib/hello.sh ;;
    01-02/1) echo 'name() { echo "$1"; }' >lib/name.sh ;;
    01-02/*) echo 'name() { echo "${1:-stranger}"; }' >lib/name.sh ;;
    02-01/1)
        printf '%s\n' '. lib/hello.sh' '. lib/name.sh' 'echo "$(hello "$1"), $(name $2)!"' >greet
        printf '\n    sh greet LANGUAGE [NAME]\n' >>README.md
        ;;
    02-01/*)
        printf '%s\n' '. lib/hello.sh' '. lib/name.sh' 'echo "$(hello "$1"), $(name "${2:-}")!"' >greet
        send SEND_MESSAGE '"recipient": "Reviewer", "content": "The name is in quotes now."'
        ;;
    esac
    sleep 1 # Long enough to watch.
    send TASK_UPDATE '"task_id": "1", "status": "completed"'
    send TASK_COMPLETED '"details": "Did what the plan says."'
}

review() {
    if [ "$WOODWARD_TICKET" = 02-01 ] && [ "$(sh greet it 'bella Italia')" != 'Ciao, bella Italia!' ]; then
        send TASK_COMPLETED '"verdict": "FAIL", "findings": ["[structural] greet:3 cuts a name at its first space", "[minor] greet has no opening comment"]'
    else
        send TASK_COMPLETED '"verdict": "PASS"'
    fi
}

case $WOODWARD_ROLE in
Executor) execute ;;
Reviewer) review ;;
Lead) send TASK_COMPLETED '"answer": "The comment can wait for the next change to that file."' ;;
esac
