#!/bin/bash
# pack.sh STAGED_FOLDER OUT_FOLDER KIND: makes the .run of what the build has staged.
# KIND is "tbe" or "ascendc", whose installers lay --install-path out differently.
set -euo pipefail
util=$(cd "$(dirname "$0")" && pwd)
staged=$1
system=${SYSTEM_INFO:-$(. /etc/os-release && echo "$ID")_$(uname -m)}
package=$2/custom_opp_$system.run

cp "$util"/../../scripts/{install.sh,upgrade.sh,help.info,set_env.bash} "$staged"
echo "$3" > "$staged/kind"
tar -C "$staged" -czf "$package.tar.gz" install.sh upgrade.sh help.info set_env.bash kind packages
digest=$(sha256sum < "$package.tar.gz" | cut -d' ' -f1)
lines=$(wc -l < "$util/run_header.sh")
{
  sed -e "s/^digest=.*/digest=$digest/" -e "s/^header_lines=.*/header_lines=$lines/" "$util/run_header.sh"
  cat "$package.tar.gz"
} > "$package.partial"
rm "$package.tar.gz"
chmod 750 "$package.partial"
mv "$package.partial" "$package"
echo "Built $package"
