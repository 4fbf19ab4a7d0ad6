expect "the launcher is sound" "" "$(sh -n tally 2>&1)"
