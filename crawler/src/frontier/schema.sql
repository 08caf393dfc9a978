-- Every URL that this crawl has come upon, and what came of it.
CREATE TABLE urls (
    id INTEGER PRIMARY KEY,
    url TEXT NOT NULL UNIQUE,
    origin TEXT NOT NULL,
    via TEXT,
    hops TEXT NOT NULL,
    depth INTEGER NOT NULL,
    document INTEGER NOT NULL,
    state TEXT NOT NULL,  -- queued, waiting (for a retry), rejected (by a scope rule) or done
    attempts INTEGER NOT NULL DEFAULT 0,
    due INTEGER,          -- of the retry, in milliseconds since 1970
    status INTEGER,       -- as in crawl.log
    reason TEXT,          -- the rule or fault that kept it out
    redirect TEXT
);
CREATE INDEX queues ON urls (origin, depth, id) WHERE state = 'queued';
CREATE INDEX retries ON urls (due) WHERE state = 'waiting';

-- What each crawl of a collection hands on to the next.
CREATE TABLE known (
    url TEXT PRIMARY KEY,
    gone INTEGER NOT NULL,  -- how many crawls in a row have found it gone
    validators TEXT
) WITHOUT ROWID;
CREATE TABLE distrusted_hosts (host TEXT PRIMARY KEY) WITHOUT ROWID;

CREATE TABLE totals (json TEXT NOT NULL);
INSERT INTO totals VALUES ('{}');
