# The release demo's agent, in every role. It is a script, not a model.
set -eu

# complete FIELDS prints the report. FIELDS is the inside of a JSON object.
complete() {
    printf '{"event": "TASK_COMPLETED", "ticket_id": "%s", %s}\n' "$WOODWARD_TICKET" "$1"
}

was_told() {
    grep -q "$1" "$WOODWARD_PACKET"
}

build() {
    case $WOODWARD_TICKET in
    KIOSK-1) echo 'echo "Open daily from 8 to 18."' >commands/hours.sh ;;
    KIOSK-2)
        if was_told 'rolled back'; then
            rm -f special.txt
            echo 'echo "Today: plum cake."' >commands/special.sh
        else
            # It works in the worktree, but special.txt is not shipped.
            echo 'Today: plum cake.' >special.txt
            echo 'cat special.txt' >commands/special.sh
        fi
        ;;
    KIOSK-3)
        total=3
        ! was_told 'cost 3, not 6' || total='$((3 * ${1:-1}))'
        echo "echo \"Total: $total\"" >commands/order.sh
        mkdir -p specs/KIOSK-3
        printf '# Orders\n\nA coffee costs 3. The default is one.\n' >specs/KIOSK-3/spec.md
        printf '# Test plan\n\n`sh kiosk order 2` prints a total of 6.\n' >specs/KIOSK-3/test-plan.md
        ;;
    esac
    sleep 1 # Long enough to watch.
    complete '"details": "Added the command."'
}

try() {
    kiosk=kiosk
    [ "$WOODWARD_STAGE" != On-Staging ] || kiosk=$WOODWARD_CHECKOUT/.git/staging/kiosk
    case $WOODWARD_TICKET in
    KIOSK-1) command=hours expected="8 to 18" ;;
    KIOSK-2) command=special expected="plum cake" ;;
    KIOSK-3) command="order 2" expected="Total: 6" ;;
    esac
    if sh "$kiosk" $command | grep -q "$expected"; then
        complete "\"verdict\": \"PASS\", \"test_results\": \"1 passed, 0 failed\", \
\"checklist\": [\"Run kiosk $command, and see: $expected\"]"
    else
        failure='"findings": ["Two coffees cost 3, not 6"], "steps": ["Run sh kiosk order 2"]'
        complete "\"verdict\": \"FAIL\", \"test_results\": \"0 passed, 1 failed\", $failure"
    fi
}

case $WOODWARD_ROLE in
PM) complete '"answer": "**Epic:** epic:counter\n**Size:** XS\n## Acceptance Criteria\n- [ ] `kiosk hours` gives them"' ;;
Builder) build ;;
Tester) try ;;
esac
