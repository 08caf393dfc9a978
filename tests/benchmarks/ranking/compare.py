"""Prints how yearbook and OpenSearch rank the pages that answer each query. ranking.sh runs it."""

import sys
from dataclasses import dataclass
from math import inf
from pathlib import Path

from engines import DEPTH, Answer, ask_opensearch, ask_yearbook
from sites import Sites, rows

TUNING, HELD_OUT = (Path(__file__).with_name(name) for name in ("tuning.tsv", "held-out.tsv"))
TOP = 3
TARGET_PERCENT = 85


@dataclass
class Outcome:
    """The rank of a query's best right page in each engine, or infinity."""

    query: str
    pages: list[str]
    ours: float
    theirs: float
    our_answer: Answer

    @property
    def site(self) -> str:
        return self.pages[0].partition("/")[0]


def rank(answer: Answer, pages: list[str]) -> float:
    return next((place for place, names in enumerate(answer, 1) if set(names) & set(pages)), inf)


def in_top(ranks: list[float]) -> int:
    return sum(place <= TOP for place in ranks)


def figures(ranks: list[float]) -> str:
    return f"{ranks.count(1)} | {in_top(ranks)} | {sum(1 / place for place in ranks) / len(ranks):.3f}"


def print_misses(outcomes: list[Outcome]) -> None:
    for miss in (outcome for outcome in outcomes if outcome.ours > TOP):
        ours, theirs = (f">{DEPTH}" if place == inf else place for place in (miss.ours, miss.theirs))
        print(f"{ours:>3} (OpenSearch {theirs:>3})  {miss.query}")
        print("      wanted:", *miss.pages)
        print("      got:   ", *(names[0] for names in miss.our_answer[:TOP]))


def print_table(outcomes: dict[Path, list[Outcome]]) -> None:
    print("| Queries | Site | Count | yearbook: first | top 3 | MRR | OpenSearch: first | top 3 | MRR |")
    print("|---" * 9 + "|")
    for file, whole in outcomes.items():
        parts = {outcome.site: [other for other in whole if other.site == outcome.site] for outcome in whole}
        for site, part in (parts | {"all": whole}).items():
            ours, theirs = figures([each.ours for each in part]), figures([each.theirs for each in part])
            print(f"| {file.stem} | {site} | {len(part)} | {ours} | {theirs} |")


def judge(outcomes: list[Outcome]) -> None:
    ours, theirs = in_top([each.ours for each in outcomes]), in_top([each.theirs for each in outcomes])
    print(f"Of {len(outcomes)} held-out queries, {ours} are in the top three. OpenSearch has {theirs}.")
    if ours * 100 < len(outcomes) * TARGET_PERCENT or ours <= theirs:
        sys.exit(f"Failed: the target is at least {TARGET_PERCENT}%, and more than OpenSearch has.")


def main(program: Path, peer: Path, scratch: Path, *named: Path) -> None:
    sites = Sites(scratch)
    labels = {file: {query: pages.split() for query, pages in rows(file)} for file in named or (TUNING, HELD_OUT)}
    labelled = {page for queries in labels.values() for pages in queries.values() for page in pages}
    if absent := labelled - sites.crawled:
        sys.exit(f"These pages are labelled, but were not crawled: {' '.join(sorted(absent))}")
    asked = [query for queries in labels.values() for query in queries]
    theirs = ask_opensearch(peer, scratch / "opensearch.json", sites, asked)

    def ask(query: str, pages: list[str]) -> Outcome:
        ours = ask_yearbook(program, scratch / "data", sites, query)
        return Outcome(query, pages, rank(ours, pages), rank(theirs[query], pages), ours)

    outcomes = {file: [ask(*label) for label in queries.items()] for file, queries in labels.items()}
    print_misses([each for file, whole in outcomes.items() if not file.samefile(HELD_OUT) for each in whole])
    print_table(outcomes)
    if not named:
        judge(outcomes[HELD_OUT])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
