-- Every URL that this crawl has come upon, and what came of it.
CREATE TABLE urls (
    id INTEGER PRIMARY KEY,
    url TEXT NOT NULL UNIQUE,
    origin TEXT NOT NULL,
    -- How it was found; see Candidate.
    via TEXT,
    hops TEXT NOT NULL,
    depth INTEGER NOT NULL,
    need INTEGER NOT NULL,
    abroad INTEGER NOT NULL,
    standing INTEGER NOT NULL, -- a Confidence
    priority INTEGER NOT NULL,
    parent INTEGER,
    sign INTEGER NOT NULL DEFAULT 1, -- a LinkSign
    anonymity INTEGER NOT NULL DEFAULT 0, -- an Anonymity
    -- queued, waiting (for a retry), rejected (as it was found), parked (until found with more confidence),
    -- unreached (for the next crawl), aside (while a crawl that was cut short is reopened) or done
    state TEXT NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    due INTEGER,    -- of the retry, in milliseconds since 1970
    status INTEGER, -- as in crawl.log
    redirect TEXT,
    stale INTEGER NOT NULL DEFAULT 0,
    shell INTEGER NOT NULL DEFAULT 0, -- it needs a browser
    place TEXT,     -- where its record stands, in a crawl that uses a browser
    -- What kept it out, or made its response inconclusive: a Cause, the report's heading for it, and a sentence.
    cause TEXT,
    subject TEXT,
    reason TEXT
);
CREATE INDEX queues ON urls (origin, priority, depth, id) WHERE state = 'queued';
CREATE INDEX retries ON urls (due) WHERE state = 'waiting';
CREATE INDEX doubts ON urls (parent) WHERE standing IN (1, 2);
CREATE INDEX parked ON urls (subject) WHERE state = 'parked';

-- The pages that the browser may open.
CREATE TABLE renderings (
    page INTEGER PRIMARY KEY,
    family TEXT NOT NULL,
    number INTEGER NOT NULL,
    -- queued, passed (over, unless its family has a find), later (at the end of the crawl), done, or short
    -- (done, with some of its content missing)
    stage TEXT NOT NULL DEFAULT 'queued',
    passes INTEGER NOT NULL DEFAULT 0,
    fault TEXT -- why the last pass failed, or was incomplete
);
CREATE INDEX unrendered ON renderings (page) WHERE stage = 'queued';
CREATE INDEX passed ON renderings (family) WHERE stage = 'passed';

-- The evidence on traps, guesses, session ids and sign-in pages, and what each host has cost.
CREATE TABLE tallies (
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (kind, key)
) WITHOUT ROWID;

-- What each crawl of a collection hands on to the next, with the tallies Distrusted, Described and Rendered.
CREATE TABLE known (
    url TEXT PRIMARY KEY,
    crawl INTEGER NOT NULL,    -- the number of the last crawl that it answered in
    gone INTEGER NOT NULL,     -- how many crawls in a row have found it gone
    doubtful INTEGER NOT NULL, -- a Recall
    note TEXT
) WITHOUT ROWID;

CREATE TABLE totals (json TEXT NOT NULL);
INSERT INTO totals VALUES ('{}');
