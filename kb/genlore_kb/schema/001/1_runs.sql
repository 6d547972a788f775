CREATE TABLE collections ( -- One population, such as a course or a study. All other data belongs to a collection.
    name TEXT PRIMARY KEY,
    created_at TEXT NOT NULL -- UTC, ISO 8601, like every timestamp in the database
);

CREATE TABLE specs ( -- The text of each distinct spec in a collection.
    id INTEGER PRIMARY KEY,
    collection TEXT NOT NULL REFERENCES collections ON DELETE CASCADE,
    hash TEXT NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (collection, hash)
);

CREATE TABLE datasets ( -- Each distinct parsed table in a collection. Raw files are never stored.
    id INTEGER PRIMARY KEY,
    collection TEXT NOT NULL REFERENCES collections ON DELETE CASCADE,
    hash TEXT NOT NULL, -- the dataset's id in the API
    row_count INTEGER NOT NULL,
    facts TEXT NOT NULL, -- JSON: the table's name, id column and notes
    created_at TEXT NOT NULL,
    UNIQUE (collection, hash)
);

CREATE TABLE dataset_columns ( -- A dataset's columns.
    dataset INTEGER NOT NULL REFERENCES datasets ON DELETE CASCADE,
    position INTEGER NOT NULL,
    name TEXT NOT NULL,
    facts TEXT NOT NULL, -- JSON: the kind, and the labels that codes refer to
    layout TEXT NOT NULL, -- JSON list of [name, NumPy type, shape], one for each array. One that is stored as narrower integers adds their type and a divisor
    arrays BLOB NOT NULL, -- the column's numbers or codes: those arrays, concatenated. The lowest such integer stands for the next of the exact values that follow them
    PRIMARY KEY (dataset, position)
);

CREATE TABLE runs ( -- Each run's request, search parameters and outcome.
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    collection TEXT NOT NULL REFERENCES collections ON DELETE CASCADE,
    name TEXT NOT NULL,
    kind TEXT NOT NULL, -- groups, clusters, rules or vectors
    action TEXT NOT NULL, -- solve, repair, score, import or describe
    state TEXT NOT NULL, -- queued, running, succeeded, infeasible, cancelled or failed
    spec INTEGER REFERENCES specs,
    spec_file TEXT NOT NULL,
    overrides TEXT NOT NULL, -- JSON list of KEY=VALUE
    seed INTEGER NOT NULL,
    seconds REAL, -- the requested time limit
    threads INTEGER NOT NULL,
    max_moves INTEGER,
    parent INTEGER REFERENCES runs ON DELETE SET NULL,
    caller TEXT NOT NULL,
    request_id TEXT,
    engine_version TEXT NOT NULL,
    owner TEXT, -- the lock id of the process that owns an unfinished run
    attempts INTEGER NOT NULL DEFAULT 0, -- the number of times it has been started
    crashes INTEGER NOT NULL DEFAULT 0, -- the number of times its process died while it was running
    cancel_requested INTEGER NOT NULL DEFAULT 0,
    created_at TEXT NOT NULL,
    finished_at TEXT,
    error TEXT NOT NULL DEFAULT '',
    score REAL, -- null until there is a result
    lower_is_better INTEGER NOT NULL DEFAULT 0,
    feasible INTEGER NOT NULL DEFAULT 0,
    conflict TEXT, -- JSON: constraints that could not be met together
    measures TEXT NOT NULL DEFAULT '[]', -- JSON list of [name, value, unit]
    notes TEXT NOT NULL DEFAULT '[]', -- JSON list
    algorithm TEXT NOT NULL DEFAULT '',
    parameters TEXT NOT NULL DEFAULT '{}', -- JSON, with defaults resolved
    generations INTEGER NOT NULL DEFAULT 0, -- a replay stops at this generation
    evaluations INTEGER NOT NULL DEFAULT 0,
    search_seconds REAL NOT NULL DEFAULT 0,
    stop_reason TEXT NOT NULL DEFAULT '',
    unreplayable TEXT NOT NULL DEFAULT '' -- why it can no longer be replayed, after an erasure or a deletion
);
CREATE INDEX runs_by_collection ON runs (collection);
CREATE INDEX runs_by_state ON runs (state);
CREATE INDEX runs_by_collection_and_state ON runs (collection, state);
CREATE INDEX runs_by_spec ON runs (spec);
CREATE INDEX runs_by_parent ON runs (parent) WHERE parent IS NOT NULL;
CREATE UNIQUE INDEX runs_by_request ON runs (collection, request_id) WHERE request_id IS NOT NULL;

CREATE TABLE run_datasets ( -- The tables that a run read.
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    name TEXT NOT NULL, -- the table's name in the spec, or a joined file's path
    dataset INTEGER NOT NULL REFERENCES datasets,
    PRIMARY KEY (run, name)
) WITHOUT ROWID;
CREATE INDEX run_datasets_by_dataset ON run_datasets (dataset);

CREATE TABLE terms ( -- Each fitness term's value.
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    position INTEGER NOT NULL,
    label TEXT NOT NULL,
    value REAL, -- in its own unit; null where undefined
    weight REAL NOT NULL,
    contribution REAL, -- what it adds to the score
    unit TEXT NOT NULL,
    scaled REAL, -- 0 for a typical random solution, 1 for the ideal
    random REAL, -- the value for a typical random solution
    missing INTEGER NOT NULL, -- the number of items excluded because of a missing value
    details TEXT NOT NULL, -- JSON list of [name, value, unit]
    items TEXT NOT NULL, -- JSON list: the items that the term leaves unsatisfied
    PRIMARY KEY (run, position)
) WITHOUT ROWID;

CREATE TABLE constraints ( -- Each constraint's state.
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    position INTEGER NOT NULL,
    label TEXT NOT NULL,
    met INTEGER NOT NULL,
    detail TEXT NOT NULL,
    items TEXT NOT NULL, -- JSON list: the items that violate it
    groups TEXT NOT NULL, -- JSON list: the groups that violate it
    missing INTEGER NOT NULL,
    PRIMARY KEY (run, position)
) WITHOUT ROWID;

CREATE TABLE convergence ( -- The best score over the course of the search.
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    position INTEGER NOT NULL,
    generation INTEGER NOT NULL,
    evaluations INTEGER NOT NULL,
    seconds REAL NOT NULL,
    score REAL,
    feasible INTEGER NOT NULL,
    PRIMARY KEY (run, position)
) WITHOUT ROWID;
