#!/usr/bin/env bash
# Crawls generated campuses, and prints how memory and time grow. Needs Python 3.11, a C compiler and 15 GB of disk.
# Its arguments name the runs: month, frontier, politeness, readers and decade. With none, it does them all.
# SHRINK=10 divides their sizes by ten.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/loopback.sh"
here=$(realpath "$(dirname "$0")")

cc -O2 -shared -fPIC -o "$scratch/clock.so" "$here/../support/clock.c"
PYTHONPATH=$here python3 -B "$here/scale/runs.py" "$program" "$scratch" "$@"
