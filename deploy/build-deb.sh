#!/usr/bin/env bash
# build-deb.sh [PROGRAM HELPER [FOLDER]]: makes the Debian package in FOLDER, or else in target/, and prints its path.
# Without PROGRAM and HELPER it builds yearbook and yearbook-browser. Needs dpkg-dev and binutils.
set -euo pipefail
umask 022
project=$(realpath "$(dirname "$0")/..")
# Link-time optimisation makes the program a little faster and smaller, and its build slower.
export CARGO_PROFILE_RELEASE_LTO=fat
(($#)) || for folder in . browser; do cargo build --release --locked --manifest-path "$project/$folder/Cargo.toml"; done
program=$(realpath "${1:-$project/target/release/yearbook}")
helper=$(realpath "${2:-$project/browser/target/release/yearbook-browser}")
version=$("$program" --version | cut -d' ' -f2)
architecture=$(dpkg --print-architecture)
package=$(realpath "${3:-$project/target}")/yearbook_${version}_$architecture.deb

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$scratch/debian/yearbook/DEBIAN" && touch "$scratch/debian/control" && cd "$scratch/debian/yearbook"

install -D -s "$program" usr/lib/yearbook/yearbook
install -D -s "$helper" usr/lib/yearbook/yearbook-browser
install -D "$project/deploy/debian/launcher" usr/bin/yearbook
# It may come to hold the password of a proxy or the key of a bucket.
install -D -m 600 "$project/deploy/debian/default" etc/default/yearbook
install -D -m 644 -t lib/systemd/system "$project/deploy/yearbook.service"
install -D -m 644 "$project/LICENSE" usr/share/doc/yearbook/copyright
install -m 644 -t usr/share/doc/yearbook "$project"/*.md
# The manual keeps its folders, so that the links between its pages work.
(cd "$project" && find docs -name '*.md' -o -name '*.png') | while read -r page; do
  install -D -m 644 "$project/$page" "usr/share/doc/yearbook/$page"
done
install -D -m 644 -t usr/share/doc/yearbook/examples "$project"/deploy/{nginx*.conf,prometheus-rules.yml} "$project"/seeds/*.*
# The manual links to the examples by the folders that they have in the source.
for folder in deploy seeds; do ln -s examples "usr/share/doc/yearbook/$folder"; done
install -t DEBIAN "$project"/deploy/debian/{postinst,prerm,postrm}
"$program" manual usr/share/man/man1
gzip -9n usr/share/man/man1/*
for place in bash:bash-completion/completions/yearbook zsh:zsh/vendor-completions/_yearbook fish:fish/vendor_completions.d/yearbook.fish; do
  "$program" completions "${place%:*}" | install -D -m 644 /dev/stdin "usr/share/${place#*:}"
done

libraries=$(cd "$scratch" && dpkg-shlibdeps -O debian/yearbook/usr/lib/yearbook/* 2>/dev/null)
echo /etc/default/yearbook >DEBIAN/conffiles
find usr lib -type f -exec md5sum {} + >DEBIAN/md5sums
cat >DEBIAN/control <<CONTROL
Package: yearbook
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-yearbook} <${DEBEMAIL:-root@localhost}>
Installed-Size: $(du -sk . | cut -f1)
Depends: ${libraries#*=}, adduser, ca-certificates, init-system-helpers, procps
Recommends: chromium-headless-shell | chromium, tesseract-ocr, poppler-utils
Suggests: nginx
Section: web
Priority: optional
Description: web archive that crawls your own domains each month
 It stores what changed in standard WARC files, and lets staff see, compare and
 search any page as it was.
CONTROL
dpkg-deb --root-owner-group -Zgzip -z6 --build . "$package" >/dev/null
echo "$package"
