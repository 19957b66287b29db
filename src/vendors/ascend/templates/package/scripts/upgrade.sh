#!/bin/bash
# Installing again replaces this package's files and keeps all others, so it is also the upgrade.
exec bash "$(dirname "$0")/install.sh" "$@"
