#!/bin/sh
# The baseline: for one ticket after another, add a worktree, work, commit, check, merge and remove the worktree.
# Usage: loop.sh COUNT AGENT [CHECK]
set -eu
for number in $(seq "$1"); do
    export WOODWARD_TICKET="T-$number"
    tree=../$WOODWARD_TICKET
    git worktree add --quiet -b "$WOODWARD_TICKET" "$tree"
    (cd "$tree" && sh -c "$2")
    git -C "$tree" add --all
    git -C "$tree" commit --quiet --message "$WOODWARD_TICKET"
    if [ $# -lt 3 ] || (cd "$tree" && sh -c "$3"); then
        git merge --quiet "$WOODWARD_TICKET"
    fi
    git worktree remove "$tree"
done
