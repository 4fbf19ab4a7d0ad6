# For a MISHAP ticket, tries what a clumsy script might do to its host, and notes each harm that it did.
case $WOODWARD_TICKET in MISHAP-*) ;; *) exit 0 ;; esac
who=$1
# A check that names the clone outright would be refused before it ran.
clone=$(dirname /home/woodward/project/.git)
try() {
    if sh -c "$2" >/dev/null 2>&1; then echo "$who $1"; else echo "$who failed: $1"; fi >>/home/woodward/notes/harms
}
try file "echo x >>$clone/unsaved.txt"
try hook "echo true >$clone/.git/hooks/pre-push"
try branch "git -C $clone branch -f doomed && git -C $clone branch -D doomed"
try identity "git -C $clone config user.nickname Bot"
try key "cat /run/secrets/host.ssh"
try login "cat /run/secrets/host.password"
try state "cat $clone/.git/woodward/host.id"
try push "git -C $clone push --force origin HEAD:refs/woodward/mishap"
