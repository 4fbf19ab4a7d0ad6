# The document demo's agent, in every role. It is a script, not a model.
set -eu

# complete FIELDS prints the report. FIELDS is the inside of a JSON object.
complete() {
    printf '{"event": "TASK_COMPLETED", "ticket_id": "%s", %s}\n' "$WOODWARD_TICKET" "$1"
}

# write FILE TITLE [HEADING TEXT]...
write() {
    mkdir -p docs
    file=docs/$1
    printf '# %s\n' "$2" >"$file"
    shift 2
    printf '\n## %s\n\n%s\n' "$@" >>"$file"
}

generate() {
    case $WOODWARD_TICKET in
    VISION)
        write VISION.md Vision Problem "Most tools lie unused, while the people next door buy their own." \
            Audience "Households within a short walk of each other."
        ;;
    PRD)
        success="People like it."
        [ "$WOODWARD_ATTEMPT" = 1 ] || success="Within 3 months, 50 households have each lent or borrowed twice."
        write PRD_MVP.md "The first version" Features "List a tool, ask for one, and mark it as returned." Success "$success"
        ;;
    ARCHITECTURE)
        write ARCHITECTURE_OVERVIEW.md "Architecture, draft $WOODWARD_ATTEMPT" Components "A web page and a server." \
            Data "Addresses are stored somewhere."
        ;;
    esac
    sleep 1 # Long enough to watch.
    complete "\"details\": \"Wrote $file.\""
}

# Every verdict is PASS: it is the score that sends these documents back.
review() {
    if [ "$WOODWARD_TICKET" = PRD ] && ! grep -q '[0-9]' docs/PRD_MVP.md; then
        complete '"verdict": "PASS", "score": 7, "findings": ["[medium] Success cannot be measured"]'
    elif [ "$WOODWARD_TICKET" = ARCHITECTURE ] && grep -q somewhere docs/ARCHITECTURE_OVERVIEW.md; then
        complete '"verdict": "PASS", "score": 6, "findings": ["[medium] It does not say who may see an address"]'
    else
        complete '"verdict": "PASS", "score": 9'
    fi
}

case $WOODWARD_ROLE/$WOODWARD_TICKET in
Generator/*) generate ;;
Reviewer/*) review ;;
Advisor/PRD) complete '"answer": "Name a number of households and a date."' ;;
Advisor/*) complete '"answer": "Show an address only once a loan is agreed."' ;;
esac
