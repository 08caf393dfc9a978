#!/usr/bin/env bash
# boot.sh ROOT TRIAL: boots a copy of a Debian root with no network, and runs package.sh there on the folder TRIAL, which
# has first.deb. Prints what that said.
set -euo pipefail
root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
cp -a "$1/." "$root"
cp "$(dirname "$0")/package.sh" "$2"

dpkg-deb --raw-extract "$2/first.deb" "$2/next"
sed -i '/^Version:/s/$/+next/' "$2/next/DEBIAN/control"
dpkg-deb -Znone --build "$2/next" "$2/next.deb" >/dev/null

cat >"$root/etc/systemd/system/trial.service" <<UNIT
[Unit]
Requires=multi-user.target
After=multi-user.target
SuccessAction=exit
FailureAction=exit

[Service]
Type=oneshot
ExecStart=/trial/package.sh
StandardOutput=append:/trial/said
UNIT
timeout 300 systemd-nspawn --quiet --private-network --register=no --keep-unit --console=pipe --directory "$root" \
  --bind "$2:/trial" --boot -- systemd.unit=trial.service </dev/null || echo "systemd-nspawn ended with status $?"
cat "$2/said"
