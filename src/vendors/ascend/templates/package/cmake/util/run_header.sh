#!/bin/bash
# A package of custom operators: this script, and then a compressed tar archive.
set -euo pipefail
digest=
header_lines=

payload() { tail -n "+$((header_lines + 1))" "$0"; }
fail() {
  echo "$1" >&2
  exit "${2:-1}"
}
check() {
  [ "$(payload | sha256sum | cut -d' ' -f1)" = "$digest" ] || fail "$0 is damaged; copy or build it again"
}

action=install
folder=
passed=()
while [ $# -gt 0 ]; do
  case $1 in
    -h | --help) payload | tar -xzO help.info && exit ;;
    --info) echo "Custom operators for Ascend. The archive's SHA-256 is $digest." && exit ;;
    --list) payload | tar -tzv && exit ;;
    --check) check && echo "The checksum is OK." && exit ;;
    --tar) shift && check && payload | tar "${1:?--tar needs the options of tar}" - -z "${@:2}" && exit ;;
    --noexec) action=extract ;;
    --extract=*) folder=${1#*=} ;;
    --quiet | --install-for-all | --install-path=*) passed+=("$1") ;;
    --install-path) passed+=("$1=${2:?--install-path needs a folder}") && shift ;;
    *) fail "unknown option '$1'; see $0 --help" 2 ;;
  esac || exit 1
  shift
done

check
if [ -z "$folder" ]; then
  folder=$(mktemp -d)
  trap 'rm -rf "$folder"' EXIT
fi
mkdir -p -- "$folder"
payload | tar -xz --no-same-owner -C "$folder"
[ $action = extract ] || bash "$folder/install.sh" ${passed[@]+"${passed[@]}"}
exit
