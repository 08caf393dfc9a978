#!/usr/bin/env bash
# Makes the pictures in this folder from `yearbook demo`. Run it from the project's root. Needs chromium and curl.
# shellcheck source=tests/benchmarks/loopback.sh
source tests/benchmarks/loopback.sh

background "$program" demo --listen 127.0.0.1:8100
curl -s --retry 20 --retry-connrefused -o /dev/null http://127.0.0.1:8100/healthz

# shot NAME TARGET [FLAG...]
shot() {
  chromium --headless --no-sandbox --hide-scrollbars --user-data-dir="$scratch/browser" --window-size=1080,900 \
    --screenshot="$(dirname "$0")/$1.png" "${@:3}" "http://127.0.0.1:8100/$2" >/dev/null 2>&1
}
fees=www.aldermoor.example/study/fees
shot history "history?url=$fees&on=20+March+$(($(date +%Y) - 1))"
shot compare "compare?url=$fees"
shot changes "changes?url=www.aldermoor.example&from=$(($(date +%Y) - 3))" --force-dark-mode
