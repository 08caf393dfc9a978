#!/usr/bin/env bash
# Has a released program write a small data folder and its backup, and packs them with that program's answers.
# Usage, as root: tests/formats/make.sh PROGRAM tests/formats/N.tar.gz
set -euo pipefail
[[ -n ${IS_PRIVATE:-} ]] || IS_PRIVATE=1 exec unshare --net --mount "$0" "$@"
program=$(realpath "$1") package=$(realpath "$2") questions=$(realpath "$(dirname "$0")/questions.txt")
ip link set lo up
mount -t tmpfs none /srv
cd /srv
yearbook() { USER=archivist "$program" --data data "$@"; }

mkdir -p data site/theses answers
printf '%s\n' '[crawl]' 'schedule = "never"' 'min_delay = "0s"' 'min_free = "1MB"' '[backup]' 'to = "../backup"' >data/yearbook.toml
chmod 600 data/yearbook.toml
echo 0badc0de >data/cluster-key
page() { echo "<!doctype html><html lang=en><title>$2</title><h1>$2</h1><p>$3" >"site/$1"; }
marks='Jane Roe has failed anatomy, physiology and biochemistry, and may sit all three papers again in August.'
page index.html Home "$(for name in fees marks mirror letter twin theses/zinc; do echo "<a href=$name.html>$name</a>"; done)"
page fees.html Fees 'The tuition fee is 9250 pounds.'
page marks.html Marks "$marks" && cp site/marks.html site/mirror.html
page letter.html Letter 'The dean writes to all students.' && cp site/letter.html site/twin.html
page theses/zinc.html Zinc 'A thesis on zinc.'
python3 -m http.server --directory site --bind 127.0.0.1 8000 2>/dev/null &
trap 'kill $!' EXIT
sleep 1

site=http://127.0.0.1:8000
yearbook crawl $site/
page fees.html Fees 'The tuition fee is 9535 pounds.'
sleep 1
yearbook crawl
block=$'HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n<title>Fees</title>The tuition fee is 3000 pounds.'
printf 'WARC/1.0\r\nWARC-Type: response\r\nWARC-Record-ID: <urn:test:1>\r\nWARC-Date: 2009-06-01T12:00:00Z\r\n' >old.warc
printf 'WARC-Target-URI: %s\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n' $site/fees.html ${#block} "$block" >>old.warc
yearbook import old.warc
yearbook hide $site/marks.html --copies --reason 'names a student'
yearbook hide "$site/theses/*" --until 2999 --reason 'a patent'
yearbook erase $site/letter.html --yes --reason 'sent by mistake'
yearbook release 127.0.0.1 --reason 'the public site'
echo correct-horse | yearbook user add registrar --curator
yearbook backup

number=0
while read -ra words; do
  number=$((number + 1))
  yearbook "${words[@]}" >answers/$number </dev/null 2>/dev/null || true
done <"$questions"
tar --create --gzip --file "$package" data backup answers
