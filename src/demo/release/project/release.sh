# Woodward runs these in a worktree of the commit that is being released.
set -eu
home=$(git rev-parse --git-common-dir)

# deploy FOLDER COMMIT. Only the program is shipped.
deploy() {
    rm -rf "${home:?}/$1" && mkdir "$home/$1"
    git archive "$2" kiosk commands | tar -xf - -C "$home/$1"
}

# try FOLDER runs every command there.
try() {
    for command in "$1"/commands/*.sh; do
        sh "$1/kiosk" "$(basename "$command" .sh)"
    done
}

case $1 in
test) try . ;;
staging) deploy staging HEAD ;;
deploy) deploy production HEAD ;;
health) sh "$home/production/kiosk" hello ;;
smoke) try "$home/production" ;;
rollback) deploy production HEAD^ ;;
esac
