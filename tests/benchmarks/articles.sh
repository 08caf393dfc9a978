# shellcheck shell=bash
# Text for the sites of the benchmarks: parts of the Python manual. Needs python3.11-doc.
ARTICLES=60
sources=(/usr/share/doc/python3.11/html/_sources/library/*.txt)
# article NUMBER LINES: some text, and a link to the next article
article() {
  grep -E '^[A-Za-z][A-Za-z ,.]+$' "${sources[$1]}" | head -n "$2" || true
  printf '\n[[topic%s]] [[missing%s]]\n' $((($1 + 1) % ARTICLES)) "$1"
}
