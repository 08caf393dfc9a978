#!/usr/bin/env bash
# Captures a 3 GB file and pages that decompress to 10 GB, with the program's memory capped at 500 MB.
# Then it seeks in that file. Needs nginx, brotli, curl, time and 12 GB of disk.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/loopback.sh"

mkdir "$scratch/site" && cd "$scratch/site"
head -c 3000000000 /dev/urandom >film.mp4
{ echo '<a href=after.html>after</a><p>'; yes 'many words that never end' | head -c 10000000000 || true; } | brotli -q 2 >bomb
for kind in html css js xml txt pdf; do
  ln bomb "bomb.$kind"
  echo "<a href=bomb.$kind>bomb</a>"
done >index.html
echo '<a href=film.mp4>film</a>' >>index.html
echo 'survivor' >after.html
nginx_with "server { listen 127.0.0.1:8101; root $scratch/site; location /bomb { add_header Content-Encoding br; } }"

under=(/usr/bin/time -f '  %e s, peak memory %M kB' prlimit --data=500000000)
archive data crawl http://127.0.0.1:8101/
archive data get http://127.0.0.1:8101/film.mp4 | cmp - film.mp4 && echo 'the film is archived whole'
archive data search survivor | tail -n 1

background "$program" --data "$scratch/data" serve --listen 127.0.0.1:8102
for range in 0-99999 2900000000-2900099999; do
  curl -sf --retry 20 --retry-connrefused -o /dev/null -r $range -w "  %{time_total} s for bytes $range of the film\n" \
    http://127.0.0.1:8103/web/2100id_/http://127.0.0.1:8101/film.mp4
done
