CREATE TABLE locks ( -- What a run with the action `reoptimize` kept as in its parent.
    run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    items TEXT NOT NULL, -- a JSON array of ids
    groups TEXT NOT NULL -- a JSON array of names
);
