#!/bin/bash
# Installs the operators beside this script. help.info has the options.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
path=
say=echo
for_all=
for word in "$@"; do
  case $word in
    --install-path=?*) path=${word#*=} ;;
    --quiet) say=: ;;
    --install-for-all) for_all=1 && umask 022 ;;
    *) echo "unknown option '$word'; see --help" >&2 && exit 2 ;;
  esac
done

# Moves the vendor to the front of load_priority, and keeps everything else.
put_first() {
  local config=$1 order=$2 name
  local -a names=()
  touch "$config"
  IFS=, read -ra names <<< "$(sed -n 's/^load_priority *=//p' "$config" | tr -d ' \r')" || true
  for name in ${names[@]+"${names[@]}"}; do
    [ -z "$name" ] || [ "$name" = "$2" ] || order+=,$name
  done
  cp -p "$config" "$config.partial"
  { echo "load_priority=$order" && sed '/^load_priority *=/d' "$config"; } > "$config.partial"
  mv "$config.partial" "$config"
}

install_vendor() {
  local vendor=$1 root= target entry
  local -a entries=()
  IFS=: read -ra entries <<< "${ASCEND_CUSTOM_OPP_PATH:-}" || true
  if [ -n "$path" ]; then
    target=$path/$vendor
    [ "$(cat "$here/kind")" = tbe ] || target=$path/vendors/$vendor
  else
    # set_env.bash lists vendors' own folders there, which are no place for another vendor.
    target=
    for entry in ${entries[@]+"${entries[@]}"}; do
      if [ ! -f "$entry/bin/set_env.bash" ]; then
        root=${root:-$entry}
      elif [ "$(basename "$entry")" = "$vendor" ] && [ -z "$root$target" ]; then
        target=$entry
      fi
    done
    if [ -n "$target" ]; then root=; else root=${root:-${ASCEND_OPP_PATH:-}}; fi
    if [ -z "$root$target" ]; then
      echo "There is nowhere to install. Pass --install-path=DIR, or set ASCEND_OPP_PATH by sourcing CANN's set_env.sh." >&2
      exit 1
    fi
    target=${target:-$root/vendors/$vendor}
  fi

  mkdir -p -- "$target"
  target=$(cd -- "$target" && pwd)
  # A running program keeps the library that it has open, since each file is replaced and not rewritten.
  cp -R --remove-destination "$here/packages/vendors/$vendor/." "$target"
  if [ -n "$root" ]; then
    put_first "$root/vendors/config.ini" "$vendor"
  else
    mkdir -p "$target/bin"
    { printf '# Installed in %q\n' "$target" && cat "$here/set_env.bash"; } > "$target/bin/set_env.bash"
  fi
  [ -z "$for_all" ] || chmod -R a+rX "$target"
  $say "Installed $target"
  [ -n "$root" ] || $say "To use it: source $(printf %q "$target/bin/set_env.bash")"
}

for folder in "$here"/packages/vendors/*/; do
  install_vendor "$(basename "$folder")"
done
