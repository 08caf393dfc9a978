#!/usr/bin/env bash
# Puts every kind of costly reader on one server at once, during a crawl, and prints its memory and how others fare.
# Needs Python 3.11. With `one-address`, all of those readers share an address.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/loopback.sh"
here=$(realpath "$(dirname "$0")")

PYTHONPATH=$here python3 -B "$here/load/readers.py" "$program" "$scratch" "$@"
