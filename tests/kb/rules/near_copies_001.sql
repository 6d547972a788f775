-- Written by release 0.1.0: two mining runs, a recheck and an added rule, which it stored as one rule.
BEGIN TRANSACTION;
CREATE TABLE "_sqlite_migrations" (
   "id" INTEGER PRIMARY KEY,
   "migration_set" TEXT,
   "name" TEXT,
   "applied_at" TEXT
);
INSERT INTO "_sqlite_migrations" VALUES(1,'genlore','001','2027-01-08 20:16:55.543285+00:00');
CREATE TABLE backups ( -- Each copy made of this file, so that an erasure can name those that hold a person.
    id INTEGER PRIMARY KEY,
    location TEXT NOT NULL,
    created_at TEXT NOT NULL,
    caller TEXT NOT NULL,
    is_here INTEGER NOT NULL, -- 0 when a remote caller took it away
    collections TEXT NOT NULL -- JSON list: those that it holds
);
CREATE TABLE collections ( -- A course or a study. Everything belongs to one.
    name TEXT PRIMARY KEY,
    created_at TEXT NOT NULL -- UTC, ISO 8601, like every time here
);
INSERT INTO "collections" VALUES('case','2027-01-08T20:16:58.806+00:00');
CREATE TABLE constraints ( -- Each constraint's state.
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    position INTEGER NOT NULL,
    label TEXT NOT NULL,
    met INTEGER NOT NULL,
    detail TEXT NOT NULL,
    items TEXT NOT NULL, -- JSON list: for whom it is broken
    groups TEXT NOT NULL, -- JSON list: where it is broken
    missing INTEGER NOT NULL,
    PRIMARY KEY (run, position)
) WITHOUT ROWID;
CREATE TABLE convergence ( -- The best score as the search went on.
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    position INTEGER NOT NULL,
    generation INTEGER NOT NULL,
    evaluations INTEGER NOT NULL,
    seconds REAL NOT NULL,
    score REAL,
    feasible INTEGER NOT NULL,
    PRIMARY KEY (run, position)
) WITHOUT ROWID;
INSERT INTO "convergence" VALUES(1,0,0,11625,2.29151629006082657724e-01,2.49657064472128958909e-01,1);
INSERT INTO "convergence" VALUES(1,1,31,318096,0.408247047005716,2.49657064472128958909e-01,1);
INSERT INTO "convergence" VALUES(2,0,0,11331,2.95958972998050739988e-01,2.46913580247160480141e-01,1);
INSERT INTO "convergence" VALUES(2,1,31,310059,4.61880066995945526286e-01,2.46913580247160480141e-01,1);
CREATE TABLE dataset_columns ( -- A dataset's columns.
    dataset INTEGER NOT NULL REFERENCES datasets ON DELETE CASCADE,
    position INTEGER NOT NULL,
    name TEXT NOT NULL,
    facts TEXT NOT NULL, -- JSON: the kind, and the labels that codes refer to
    layout TEXT NOT NULL, -- JSON list of [name, NumPy type, shape], one for each array
    arrays BLOB NOT NULL, -- the column's numbers or codes: those arrays, end to end
    PRIMARY KEY (dataset, position)
);
INSERT INTO "dataset_columns" VALUES(1,0,'age','{"name":"age","kind":"numbers","labels":[]}','[["numbers","<f8",[81]]]',X'0000000000003440000000000000354000000000000036400000000000003740000000000000384000000000000039400000000000003A400000000000003B400000000000003C400000000000003D400000000000003E400000000000003F40000000000000404000000000008040400000000000004140000000000080414000000000000042400000000000804240000000000000434000000000008043400000000000004440000000000080444000000000000045400000000000804540000000000000464000000000008046400000000000004740000000000080474000000000000048400000000000804840000000000000494000000000008049400000000000004A400000000000804A400000000000004B400000000000804B400000000000004C400000000000804C400000000000004D400000000000804D400000000000004E400000000000804E400000000000004F400000000000804F400000000000005040000000000040504000000000008050400000000000C050400000000000005140000000000040514000000000008051400000000000C051400000000000005240000000000040524000000000008052400000000000C052400000000000005340000000000040534000000000008053400000000000C053400000000000005440000000000040544000000000008054400000000000C054400000000000005540000000000040554000000000008055400000000000C055400000000000005640000000000040564000000000008056400000000000C056400000000000005740000000000040574000000000008057400000000000C057400000000000005840000000000040584000000000008058400000000000C058400000000000005940');
INSERT INTO "dataset_columns" VALUES(1,1,'discount','{"name":"discount","kind":"categories","labels":["no","yes"]}','[["codes","<i4",[81]]]',X'000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000010000000100000001000000010000000100000001000000010000000100000001000000010000000100000001000000010000000100000001000000010000000100000001000000010000000100000001000000010000000100000001000000010000000100000001000000010000000100000001000000010000000100000001000000010000000100000001000000010000000100000001000000');
INSERT INTO "dataset_columns" VALUES(2,0,'age','{"name":"age","kind":"numbers","labels":[]}','[["numbers","<f8",[81]]]',X'0000000000003440000000000000354000000000000036400000000000003740000000000000384000000000000039400000000000003A400000000000003B400000000000003C400000000000003D400000000000003E400000000000003F40000000000000404000000000008040400000000000004140000000000080414000000000000042400000000000804240000000000000434000000000008043400000000000004440000000000080444000000000000045400000000000804540000000000000464000000000008046400000000000004740000000000080474000000000000048400000000000804840000000000000494000000000008049400000000000004A400000000000804A400000000000004B400000000000804B400000000000004C400000000000804C400000000000004D400000000000804D400000000000004E400000000000804E400000000000004F400000000000804F400000000000005040000000000040504000000000008050400000000000C050400000000000005140000000000040514000000000008051400000000000C051400000000000005240000000000040524000000000008052400000000000C052400000000000005340000000000040534000000000008053400000000000C053400000000000005440000000000040544000000000008054400000000000C054400000000000005540000000000040554000000000008055400000000000C055400000000000005640000000000040564000000000008056400000000000C056400000000000005740000000000040574000000000008057400000000000C057400000000000005840000000000040584000000000008058400000000000C058400000000000005940');
INSERT INTO "dataset_columns" VALUES(2,1,'discount','{"name":"discount","kind":"categories","labels":["no","yes"]}','[["codes","<i4",[81]]]',X'000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000010000000100000001000000010000000100000001000000010000000100000001000000010000000100000001000000010000000100000001000000010000000100000001000000010000000100000001000000010000000100000001000000010000000100000001000000010000000100000001000000010000000100000001000000010000000100000001000000');
CREATE TABLE datasets ( -- Each parsed table, once in a collection. Raw files are never kept.
    id INTEGER PRIMARY KEY,
    collection TEXT NOT NULL REFERENCES collections ON DELETE CASCADE,
    hash TEXT NOT NULL, -- the dataset's id in the API
    row_count INTEGER NOT NULL,
    facts TEXT NOT NULL, -- JSON: the table's name, id column and notes
    created_at TEXT NOT NULL,
    UNIQUE (collection, hash)
);
INSERT INTO "datasets" VALUES(1,'case','4911fa14d43470e42af1d3e1dc59d40b',81,'{"name":"t","id_column":null,"notes":[]}','2027-01-08T20:16:58.807+00:00');
INSERT INTO "datasets" VALUES(2,'case','dfba36d9748c92a305ce840919b4fdef',81,'{"name":"t","id_column":null,"notes":[]}','2027-01-08T20:18:52.253+00:00');
CREATE TABLE erasures ( -- That somebody was erased, and at whose request; never who.
    id INTEGER PRIMARY KEY,
    collection TEXT NOT NULL REFERENCES collections ON DELETE CASCADE,
    created_at TEXT NOT NULL,
    caller TEXT NOT NULL
);
CREATE TABLE experiment_bands ( -- The quartiles, over a cell's trials, of the best feasible score so far.
    experiment INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    position INTEGER NOT NULL,
    problem TEXT NOT NULL,
    variant TEXT NOT NULL,
    axis TEXT NOT NULL, -- evaluations or seconds
    at REAL NOT NULL,
    low REAL NOT NULL,
    median REAL NOT NULL,
    high REAL NOT NULL,
    PRIMARY KEY (experiment, position)
) WITHOUT ROWID;
CREATE TABLE experiment_cells ( -- One variant on one problem, over all seeds.
    experiment INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    position INTEGER NOT NULL,
    problem TEXT NOT NULL,
    variant TEXT NOT NULL,
    trials INTEGER NOT NULL,
    feasible INTEGER NOT NULL, -- how many met the constraints; only their scores count
    unbeaten INTEGER NOT NULL, -- no other variant is significantly better
    mbf REAL, -- mean best fitness
    mbf_low REAL,
    mbf_high REAL,
    deviation REAL,
    best REAL,
    worst REAL,
    sr REAL, -- success rate; null without a target
    sr_low REAL,
    sr_high REAL,
    aes REAL, -- average evaluations to a solution
    aes_low REAL,
    aes_high REAL,
    effort REAL, -- the fewest evaluations, over restarts, for a 99% chance of success
    effort_low REAL,
    effort_high REAL,
    seconds REAL NOT NULL, -- mean time searching
    seconds_low REAL,
    seconds_high REAL,
    best_run INTEGER REFERENCES runs ON DELETE SET NULL,
    PRIMARY KEY (experiment, position)
) WITHOUT ROWID;
CREATE TABLE experiment_comparisons ( -- Two variants on one problem.
    experiment INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    position INTEGER NOT NULL,
    problem TEXT NOT NULL,
    first TEXT NOT NULL, -- the one ahead by rank
    second TEXT NOT NULL,
    basis TEXT NOT NULL, -- score; success if some trials reached the target; evaluations if all did
    significant INTEGER NOT NULL,
    rank_test TEXT NOT NULL, -- Mann-Whitney or Wilcoxon
    rank_p REAL NOT NULL, -- with Holm's correction, like every p here
    a12 REAL NOT NULL, -- the chance that a trial of the first beats one of the second
    difference REAL, -- of the means
    difference_low REAL,
    difference_high REAL,
    welch_t REAL,
    welch_p REAL,
    hedges_g REAL,
    PRIMARY KEY (experiment, position)
) WITHOUT ROWID;
CREATE TABLE experiment_effects ( -- How much a factor matters.
    experiment INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    position INTEGER NOT NULL,
    scope TEXT NOT NULL, -- a problem, or a spec when its problems are a factor
    test TEXT NOT NULL, -- ANOVA or Kruskal-Wallis
    factor TEXT NOT NULL,
    statistic REAL NOT NULL,
    p REAL NOT NULL,
    share REAL NOT NULL, -- of the variation that it explains
    PRIMARY KEY (experiment, position)
) WITHOUT ROWID;
CREATE TABLE experiment_problems ( -- A spec, with one value for each swept key that changes what is solved.
    experiment INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    position INTEGER NOT NULL,
    name TEXT NOT NULL,
    spec TEXT NOT NULL, -- the name of its entry in `specs`
    settings TEXT NOT NULL, -- JSON: its place on the grid
    lower_is_better INTEGER NOT NULL,
    target REAL,
    winner TEXT NOT NULL, -- empty if the data cannot tell
    verdict TEXT NOT NULL,
    PRIMARY KEY (experiment, position)
) WITHOUT ROWID;
CREATE TABLE experiment_trade_offs ( -- One term's mean at one setting of the weights.
    experiment INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    position INTEGER NOT NULL,
    sweep TEXT NOT NULL, -- settings are weighed against the others of their sweep
    problem TEXT NOT NULL,
    variant TEXT NOT NULL,
    term TEXT NOT NULL,
    value REAL NOT NULL,
    non_dominated INTEGER NOT NULL,
    PRIMARY KEY (experiment, position)
) WITHOUT ROWID;
CREATE TABLE experiment_trials ( -- Each trial's final score.
    experiment INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    position INTEGER NOT NULL,
    problem TEXT NOT NULL,
    variant TEXT NOT NULL,
    seed INTEGER NOT NULL,
    run INTEGER REFERENCES runs ON DELETE SET NULL,
    score REAL NOT NULL,
    feasible INTEGER NOT NULL,
    succeeded INTEGER NOT NULL, -- it reached the target
    evaluations INTEGER NOT NULL,
    seconds REAL NOT NULL,
    PRIMARY KEY (experiment, position)
) WITHOUT ROWID;
CREATE TABLE experiments ( -- What an experiment found. Its trials are runs of their own.
    run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    conclusion TEXT NOT NULL,
    confidence REAL NOT NULL -- of every interval (_low, _high) and test
);
CREATE TABLE groupings ( -- The result of a run of groups or clusters.
    run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    collection TEXT NOT NULL,
    has_ids INTEGER NOT NULL, -- 0 when members are only row numbers
    group_count INTEGER NOT NULL,
    item_count INTEGER NOT NULL,
    lost_out TEXT NOT NULL, -- JSON list: who lost what they had asked for in a repair
    published_at TEXT, -- null for a draft
    replaced_by INTEGER REFERENCES runs ON DELETE SET NULL -- the published repair that took its place
);
CREATE TABLE groups ( -- A grouping's groups.
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    number INTEGER NOT NULL, -- from 1
    round INTEGER NOT NULL, -- from 1 when there are rounds, else 0
    name TEXT NOT NULL,
    figures TEXT NOT NULL, -- JSON: column means, or a cluster's centre
    PRIMARY KEY (run, number)
) WITHOUT ROWID;
CREATE TABLE members ( -- Who is in which group.
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    group_number INTEGER NOT NULL,
    position INTEGER NOT NULL,
    item TEXT NOT NULL,
    PRIMARY KEY (run, group_number, position)
) WITHOUT ROWID;
CREATE TABLE moves ( -- What a repair changed.
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    item TEXT NOT NULL,
    source TEXT NOT NULL, -- empty for a newcomer
    target TEXT NOT NULL, -- empty for one who left
    round INTEGER NOT NULL
);
CREATE TABLE rule_chunk_fields ( -- A chunk's arrays. They hold only numbers.
    chunk INTEGER NOT NULL REFERENCES rule_chunks ON DELETE CASCADE,
    name TEXT NOT NULL,
    type TEXT NOT NULL, -- NumPy's name for it
    data BLOB NOT NULL -- an entry a rule, or one for them all
);
INSERT INTO "rule_chunk_fields" VALUES(1,'then','|u1',X'01');
INSERT INTO "rule_chunk_fields" VALUES(1,'conditions','|u1',X'01');
INSERT INTO "rule_chunk_fields" VALUES(1,'if0','|u1',X'00');
INSERT INTO "rule_chunk_fields" VALUES(1,'count','|u1',X'27');
INSERT INTO "rule_chunk_fields" VALUES(1,'covered','|u1',X'27');
INSERT INTO "rule_chunk_fields" VALUES(1,'concluded','|u1',X'27');
INSERT INTO "rule_chunk_fields" VALUES(1,'rows','|u1',X'51');
INSERT INTO "rule_chunk_fields" VALUES(1,'p_value','<f8',X'93E3D372FBE7173B');
INSERT INTO "rule_chunk_fields" VALUES(1,'stated','<f8',X'000000000000F87F');
INSERT INTO "rule_chunk_fields" VALUES(1,'key','|u1',X'01');
INSERT INTO "rule_chunk_fields" VALUES(1,'verdict','|u1',X'06');
INSERT INTO "rule_chunk_fields" VALUES(1,'uses age','|u1',X'80');
INSERT INTO "rule_chunk_fields" VALUES(1,'uses discount','|u1',X'80');
INSERT INTO "rule_chunk_fields" VALUES(3,'then','|u1',X'01');
INSERT INTO "rule_chunk_fields" VALUES(3,'conditions','|u1',X'01');
INSERT INTO "rule_chunk_fields" VALUES(3,'if0','|u1',X'02');
INSERT INTO "rule_chunk_fields" VALUES(3,'count','|u1',X'24');
INSERT INTO "rule_chunk_fields" VALUES(3,'covered','|u1',X'24');
INSERT INTO "rule_chunk_fields" VALUES(3,'concluded','|u1',X'24');
INSERT INTO "rule_chunk_fields" VALUES(3,'rows','|u1',X'51');
INSERT INTO "rule_chunk_fields" VALUES(3,'p_value','<f8',X'54B95BCC348F223B');
INSERT INTO "rule_chunk_fields" VALUES(3,'stated','<f8',X'000000000000F87F');
INSERT INTO "rule_chunk_fields" VALUES(3,'key','|u1',X'01');
INSERT INTO "rule_chunk_fields" VALUES(3,'verdict','|u1',X'02');
INSERT INTO "rule_chunk_fields" VALUES(3,'uses discount','|u1',X'80');
INSERT INTO "rule_chunk_fields" VALUES(3,'uses age','|u1',X'80');
INSERT INTO "rule_chunk_fields" VALUES(5,'then','|u1',X'01');
INSERT INTO "rule_chunk_fields" VALUES(5,'conditions','|u1',X'01');
INSERT INTO "rule_chunk_fields" VALUES(5,'if0','|u1',X'00');
INSERT INTO "rule_chunk_fields" VALUES(5,'count','|u1',X'27');
INSERT INTO "rule_chunk_fields" VALUES(5,'covered','|u1',X'27');
INSERT INTO "rule_chunk_fields" VALUES(5,'concluded','|u1',X'27');
INSERT INTO "rule_chunk_fields" VALUES(5,'rows','|u1',X'51');
INSERT INTO "rule_chunk_fields" VALUES(5,'p_value','<f8',X'93E3D372FBE7173B');
INSERT INTO "rule_chunk_fields" VALUES(5,'stated','<f8',X'000000000000F87F');
INSERT INTO "rule_chunk_fields" VALUES(5,'key','|u1',X'01');
INSERT INTO "rule_chunk_fields" VALUES(5,'verdict','|u1',X'02');
INSERT INTO "rule_chunk_fields" VALUES(5,'uses age','|u1',X'80');
INSERT INTO "rule_chunk_fields" VALUES(5,'uses discount','|u1',X'80');
INSERT INTO "rule_chunk_fields" VALUES(7,'then','|u1',X'01');
INSERT INTO "rule_chunk_fields" VALUES(7,'conditions','|u1',X'01');
INSERT INTO "rule_chunk_fields" VALUES(7,'if0','|u1',X'03');
INSERT INTO "rule_chunk_fields" VALUES(7,'count','|u1',X'24');
INSERT INTO "rule_chunk_fields" VALUES(7,'covered','|u1',X'26');
INSERT INTO "rule_chunk_fields" VALUES(7,'concluded','|u1',X'24');
INSERT INTO "rule_chunk_fields" VALUES(7,'rows','|u1',X'51');
INSERT INTO "rule_chunk_fields" VALUES(7,'p_value','<f8',X'73F097FEA07BB93B');
INSERT INTO "rule_chunk_fields" VALUES(7,'stated','<f8',X'000000000000F87F');
INSERT INTO "rule_chunk_fields" VALUES(7,'key','|u1',X'01');
INSERT INTO "rule_chunk_fields" VALUES(7,'verdict','|u1',X'02');
INSERT INTO "rule_chunk_fields" VALUES(7,'uses discount','|u1',X'80');
INSERT INTO "rule_chunk_fields" VALUES(7,'uses age','|u1',X'80');
INSERT INTO "rule_chunk_fields" VALUES(8,'p_value','<f8',X'73F097FEA07BB93B');
INSERT INTO "rule_chunk_fields" VALUES(8,'base_covered','|u1',X'27');
INSERT INTO "rule_chunk_fields" VALUES(8,'count','|u1',X'24');
INSERT INTO "rule_chunk_fields" VALUES(8,'stated','<f8',X'000000000000F87F');
INSERT INTO "rule_chunk_fields" VALUES(8,'rows','|u1',X'51');
INSERT INTO "rule_chunk_fields" VALUES(8,'verdict','|u1',X'02');
INSERT INTO "rule_chunk_fields" VALUES(8,'if0','|u1',X'00');
INSERT INTO "rule_chunk_fields" VALUES(8,'conditions','|u1',X'01');
INSERT INTO "rule_chunk_fields" VALUES(8,'base','<f8',X'000000000000F03F');
INSERT INTO "rule_chunk_fields" VALUES(8,'key','|u1',X'01');
INSERT INTO "rule_chunk_fields" VALUES(8,'then','|u1',X'01');
INSERT INTO "rule_chunk_fields" VALUES(8,'covered','|u1',X'26');
INSERT INTO "rule_chunk_fields" VALUES(8,'concluded','|u1',X'24');
INSERT INTO "rule_chunk_fields" VALUES(8,'uses age','|u1',X'80');
INSERT INTO "rule_chunk_fields" VALUES(8,'uses discount','|u1',X'80');
CREATE TABLE rule_chunks ( -- An index by column over lists of rules, for judging and for filtered pages.
    id INTEGER PRIMARY KEY,
    collection TEXT NOT NULL REFERENCES collections ON DELETE CASCADE,
    shelf TEXT NOT NULL, -- known: the collection's rules; found: a run's; read: those known when a run was made
    run INTEGER REFERENCES runs ON DELETE CASCADE,
    number INTEGER NOT NULL, -- the chunk's place in its list
    size INTEGER NOT NULL,
    extremes TEXT NOT NULL -- JSON: each measure's least and greatest value, so that a search can skip the chunk
);
INSERT INTO "rule_chunks" VALUES(1,'case','found',1,0,1,'{"count": [39.0, 39.0], "support": [0.48148148148148145, 0.48148148148148145], "confidence": [1.0, 1.0], "coverage": [0.48148148148148145, 0.48148148148148145], "recall": [1.0, 1.0], "f1": [1.0, 1.0], "lift": [2.076923076923077, 2.076923076923077], "leverage": [0.2496570644718793, 0.2496570644718793], "conviction": [Infinity, Infinity], "p_value": [4.94368226785392e-24, 4.94368226785392e-24], "conditions": [1.0, 1.0], "key": [1.0, 1.0], "verdict": [6.0, 6.0]}');
INSERT INTO "rule_chunks" VALUES(3,'case','found',2,0,1,'{"count": [36.0, 36.0], "support": [0.4444444444444444, 0.4444444444444444], "confidence": [1.0, 1.0], "coverage": [0.4444444444444444, 0.4444444444444444], "recall": [1.0, 1.0], "f1": [1.0, 1.0], "lift": [2.25, 2.25], "leverage": [0.24691358024691357, 0.24691358024691357], "conviction": [Infinity, Infinity], "p_value": [7.675987677081432e-24, 7.675987677081432e-24], "conditions": [1.0, 1.0], "key": [1.0, 1.0], "verdict": [2.0, 2.0]}');
INSERT INTO "rule_chunks" VALUES(5,'case','found',3,0,1,'{"count": [39.0, 39.0], "support": [0.48148148148148145, 0.48148148148148145], "confidence": [1.0, 1.0], "coverage": [0.48148148148148145, 0.48148148148148145], "recall": [1.0, 1.0], "f1": [1.0, 1.0], "lift": [2.076923076923077, 2.076923076923077], "leverage": [0.2496570644718793, 0.2496570644718793], "conviction": [Infinity, Infinity], "p_value": [4.94368226785392e-24, 4.94368226785392e-24], "conditions": [1.0, 1.0], "key": [1.0, 1.0], "verdict": [2.0, 2.0]}');
INSERT INTO "rule_chunks" VALUES(7,'case','found',4,0,1,'{"count": [36.0, 36.0], "support": [0.4444444444444444, 0.4444444444444444], "confidence": [0.9473684210526315, 0.9473684210526315], "coverage": [0.4691358024691358, 0.4691358024691358], "recall": [1.0, 1.0], "f1": [0.972972972972973, 0.972972972972973], "lift": [2.1315789473684212, 2.1315789473684212], "leverage": [0.23593964334705075, 0.23593964334705075], "conviction": [10.555555555555555, 10.555555555555555], "p_value": [5.3962193369881476e-21, 5.3962193369881476e-21], "conditions": [1.0, 1.0], "key": [1.0, 1.0], "verdict": [2.0, 2.0]}');
INSERT INTO "rule_chunks" VALUES(8,'case','known',NULL,0,1,'{"count": [36.0, 36.0], "support": [0.4444444444444444, 0.4444444444444444], "confidence": [0.9473684210526315, 0.9473684210526315], "coverage": [0.4691358024691358, 0.4691358024691358], "recall": [1.0, 1.0], "f1": [0.972972972972973, 0.972972972972973], "lift": [2.1315789473684212, 2.1315789473684212], "leverage": [0.23593964334705075, 0.23593964334705075], "conviction": [10.555555555555555, 10.555555555555555], "p_value": [5.3962193369881476e-21, 5.3962193369881476e-21], "conditions": [1.0, 1.0], "key": [1.0, 1.0], "verdict": [2.0, 2.0]}');
CREATE TABLE rule_conditions ( -- Each condition or conclusion, once in a collection.
    collection TEXT NOT NULL REFERENCES collections ON DELETE CASCADE,
    number INTEGER NOT NULL, -- from 0
    text TEXT NOT NULL,
    subject TEXT NOT NULL, -- the column or formula tested
    kind TEXT NOT NULL, -- values, range, has or holds
    "values" TEXT NOT NULL, -- JSON list
    negated INTEGER NOT NULL,
    low REAL NOT NULL,
    high REAL NOT NULL,
    definitions TEXT NOT NULL, -- JSON list of [name, formula]
    PRIMARY KEY (collection, number)
) WITHOUT ROWID;
INSERT INTO "rule_conditions" VALUES('case',0,'age >= 62','age','range','[]',0,62.0,9e999,'[]');
INSERT INTO "rule_conditions" VALUES('case',1,'discount == "yes"','discount','values','["yes"]',0,-9e999,9e999,'[]');
INSERT INTO "rule_conditions" VALUES('case',2,'age >= 65','age','range','[]',0,65.0,9e999,'[]');
INSERT INTO "rule_conditions" VALUES('case',3,'age >= 63','age','range','[]',0,63.0,9e999,'[]');
CREATE TABLE rule_evidence ( -- What one run found of one rule.
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    position INTEGER NOT NULL, -- from 1, best first; from -1 down for stored rules that it found weakened and did not keep
    rule INTEGER NOT NULL REFERENCES rules ON DELETE CASCADE,
    verdict INTEGER NOT NULL, -- see verdict_names
    because INTEGER, -- the rule responsible
    count INTEGER NOT NULL, -- rows that meet both sides
    covered INTEGER NOT NULL, -- rows that meet the conditions
    concluded INTEGER NOT NULL, -- rows that meet the conclusion
    rows INTEGER NOT NULL, -- rows in the table; 0 if the rule was not measured
    p_value REAL,
    fitness REAL,
    stated REAL, -- the confidence that an expert claimed
    earlier REAL, -- the confidence that this evidence was held against
    fired INTEGER, -- in a classifier: the rows that the rule is the first to match
    correct INTEGER, -- those of them that it gets right
    wording TEXT, -- JSON [if, then, prediction], where the run's bounds differ a little from the stored rule's
    PRIMARY KEY (run, position)
) WITHOUT ROWID;
INSERT INTO "rule_evidence" VALUES(1,1,1,6,NULL,39,39,39,81,4.94368226785392e-24,2.49657064471879297506e-01,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "rule_evidence" VALUES(2,1,1,2,NULL,36,36,36,81,7.67598767708143213915e-24,2.4691358024691356654e-01,NULL,1.0,NULL,NULL,'["age >= 65","discount == \"yes\"","yes"]');
INSERT INTO "rule_evidence" VALUES(3,1,1,2,NULL,39,39,39,81,4.94368226785392e-24,NULL,NULL,1.0,NULL,NULL,NULL);
INSERT INTO "rule_evidence" VALUES(4,1,1,2,NULL,36,38,36,81,5.39621933698814761157e-21,NULL,NULL,1.0,NULL,NULL,'["age >= 63","discount == \"yes\"","yes"]');
CREATE TABLE rule_sets ( -- The result of a run of rules.
    run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    is_classifier INTEGER NOT NULL,
    verdicts TEXT NOT NULL, -- JSON: how many of its rules got each verdict
    faded INTEGER NOT NULL, -- stored rules that it found weakened and did not keep
    subsumed INTEGER NOT NULL -- stored rules that its own subsume
);
INSERT INTO "rule_sets" VALUES(1,0,'{"weakened":0,"confirmed":0,"contradicts":0,"exception":0,"subsumed":0,"new":1}',0,0);
INSERT INTO "rule_sets" VALUES(2,0,'{"weakened":0,"confirmed":1,"contradicts":0,"exception":0,"subsumed":0,"new":0}',0,0);
INSERT INTO "rule_sets" VALUES(3,0,'{"weakened":0,"confirmed":1,"contradicts":0,"exception":0,"subsumed":0,"new":0}',0,0);
INSERT INTO "rule_sets" VALUES(4,0,'{"weakened":0,"confirmed":1,"contradicts":0,"exception":0,"subsumed":0,"new":0}',0,0);
CREATE TABLE rules ( -- Each rule, once in a collection, in canonical form.
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    collection TEXT NOT NULL REFERENCES collections ON DELETE CASCADE,
    if_text TEXT NOT NULL,
    then_text TEXT NOT NULL,
    prediction TEXT NOT NULL, -- the concluded value
    definitions TEXT, -- JSON: the formula of each derived column that it names
    verdict INTEGER NOT NULL, -- the latest; see verdict_names
    because INTEGER, -- the rule responsible for that verdict
    run INTEGER NOT NULL, -- with `position`: its latest evidence
    position INTEGER NOT NULL
);
INSERT INTO "rules" VALUES(1,'case','age >= 62','discount == "yes"','yes',NULL,2,NULL,4,1);
CREATE TABLE run_datasets ( -- The tables that a run read.
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    name TEXT NOT NULL, -- the table's name in the spec, or a joined file's path
    dataset INTEGER NOT NULL REFERENCES datasets,
    PRIMARY KEY (run, name)
) WITHOUT ROWID;
INSERT INTO "run_datasets" VALUES(1,'t',1);
INSERT INTO "run_datasets" VALUES(3,'t',1);
INSERT INTO "run_datasets" VALUES(2,'t',2);
INSERT INTO "run_datasets" VALUES(4,'t',2);
CREATE TABLE run_history ( -- The published groupings that a run read.
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    grouping INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    PRIMARY KEY (run, grouping)
) WITHOUT ROWID;
CREATE TABLE runs ( -- What was asked, how it was searched and how it ended.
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
    seconds REAL, -- the time that the caller asked for
    threads INTEGER NOT NULL,
    max_moves INTEGER,
    parent INTEGER REFERENCES runs ON DELETE SET NULL,
    caller TEXT NOT NULL,
    request_id TEXT,
    engine_version TEXT NOT NULL,
    owner TEXT, -- the lease of the process that is responsible for an unfinished run
    attempts INTEGER NOT NULL DEFAULT 0, -- times it has been started
    crashes INTEGER NOT NULL DEFAULT 0, -- times that its process died while it was running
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
    generations INTEGER NOT NULL DEFAULT 0, -- where a replay stops
    evaluations INTEGER NOT NULL DEFAULT 0,
    search_seconds REAL NOT NULL DEFAULT 0,
    stop_reason TEXT NOT NULL DEFAULT '',
    unreplayable TEXT NOT NULL DEFAULT '' -- why it can no longer be replayed, after an erasure or a deletion
);
INSERT INTO "runs" VALUES(1,'case','case','rules','solve','succeeded',1,'spec.yaml','[]',1,NULL,0,NULL,NULL,'local','11f578b3-eea1-405d-859f-0eb1e3981af5','0.1.0+cf60bc59e5',NULL,1,0,0,'2027-01-08T20:16:58.806+00:00','2027-01-08T20:18:45.662+00:00','',2.49657064471879297506e-01,0,1,NULL,'[]','["Kept 1 of up to 20 rules: no other was found that adds to these and is stronger than chance would explain. For more, raise `significance` (now 0.01) or `max_overlap` (now 0.6)."]','memetic','{"population":"100"}',31,318096,4.31361640006798552349e-01,'stalled','');
INSERT INTO "runs" VALUES(2,'case','case','rules','solve','succeeded',1,'spec.yaml','[]',1,NULL,0,NULL,NULL,'local','f88cddf0-56cd-4fe6-bf9d-6a6ad19c3bd7','0.1.0+cf60bc59e5',NULL,1,0,0,'2027-01-08T20:18:52.253+00:00','2027-01-08T20:18:55.708+00:00','',2.4691358024691356654e-01,0,1,NULL,'[]','["Kept 1 of up to 20 rules: no other was found that adds to these and is stronger than chance would explain. For more, raise `significance` (now 0.01) or `max_overlap` (now 0.6)."]','memetic','{"population":"100"}',31,310059,4.97351971993339248001e-01,'stalled','');
INSERT INTO "runs" VALUES(3,'case','case','rules','recheck','succeeded',2,'recheck','[]',0,NULL,0,NULL,1,'local','2c3b27a2-f91c-4ce5-bf9a-12fbad8cbcac','0.1.0+cf60bc59e5',NULL,0,0,0,'2027-01-08T20:19:03.976+00:00','2027-01-08T20:19:04.044+00:00','',1.0,0,1,NULL,'[]','[]','','{}',0,0,0.0,'','');
INSERT INTO "runs" VALUES(4,'case','case','rules','add','succeeded',3,'add','[]',0,NULL,0,NULL,NULL,'local','866df939-f81a-402a-bcd9-d23ff9217351','0.1.0+cf60bc59e5',NULL,0,0,0,'2027-01-08T20:19:12.024+00:00','2027-01-08T20:19:12.114+00:00','',1.0,0,1,NULL,'[]','[]','','{}',0,0,0.0,'','');
CREATE TABLE specs ( -- Each spec's text, once in a collection.
    id INTEGER PRIMARY KEY,
    collection TEXT NOT NULL REFERENCES collections ON DELETE CASCADE,
    hash TEXT NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (collection, hash)
);
INSERT INTO "specs" VALUES(1,'case','26a84c1095d85eac887d5593c6ee21fa','name: case
data: {t: data.csv}
encoding: {type: rules, then: discount == "yes"}
');
INSERT INTO "specs" VALUES(2,'case','d241b87b9439eef7aed19e152f35bcf8','{
 "name": "case",
 "data": {
  "t": {
   "read": {}
  }
 },
 "let": {},
 "encoding": {
  "type": "rules"
 }
}');
INSERT INTO "specs" VALUES(3,'case','c6e96e3cc30211e5e54db90e8e383f9b','{
 "name": "case",
 "data": {
  "t": {
   "file": "data.csv"
  }
 },
 "let": {},
 "encoding": {
  "type": "rules"
 }
}');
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
    missing INTEGER NOT NULL, -- items left out for lack of a value
    details TEXT NOT NULL, -- JSON list of [name, value, unit]
    items TEXT NOT NULL, -- JSON list: who got nothing from it
    PRIMARY KEY (run, position)
) WITHOUT ROWID;
INSERT INTO "terms" VALUES(1,0,'maximize: leverage',2.49657064471879297506e-01,1.0,2.49657064471879297506e-01,'',NULL,NULL,0,'[]','[]');
INSERT INTO "terms" VALUES(2,0,'maximize: leverage',2.4691358024691356654e-01,1.0,2.4691358024691356654e-01,'',NULL,NULL,0,'[]','[]');
CREATE TABLE unplaced ( -- Who is in no group.
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    item TEXT NOT NULL,
    round INTEGER NOT NULL
);
CREATE TABLE vector_values ( -- A vector's values.
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    position INTEGER NOT NULL, -- from 1
    value REAL NOT NULL, -- in a permutation, a row number from 1
    item TEXT, -- the id of the position's row; in a permutation, of the row placed there
    map_x REAL, -- for a tour over coordinates, where the stop is
    map_y REAL,
    PRIMARY KEY (run, position)
) WITHOUT ROWID;
CREATE TABLE vectors ( -- The result of a run of type binary, integer, real or permutation.
    run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    type TEXT NOT NULL
);
CREATE UNIQUE INDEX "idx__sqlite_migrations_migration_set_name"
    ON "_sqlite_migrations" ("migration_set", "name");
CREATE INDEX runs_by_collection ON runs (collection);
CREATE INDEX runs_by_state ON runs (state);
CREATE INDEX runs_by_collection_and_state ON runs (collection, state);
CREATE INDEX runs_by_spec ON runs (spec);
CREATE INDEX runs_by_parent ON runs (parent) WHERE parent IS NOT NULL;
CREATE UNIQUE INDEX runs_by_request ON runs (collection, request_id) WHERE request_id IS NOT NULL;
CREATE INDEX run_datasets_by_dataset ON run_datasets (dataset);
CREATE INDEX groupings_by_collection ON groupings (collection);
CREATE INDEX published_groupings ON groupings (collection) WHERE published_at IS NOT NULL;
CREATE INDEX groupings_by_replacement ON groupings (replaced_by) WHERE replaced_by IS NOT NULL;
CREATE INDEX unplaced_by_run ON unplaced (run);
CREATE INDEX moves_by_run ON moves (run);
CREATE INDEX run_history_by_grouping ON run_history (grouping);
CREATE VIEW memberships AS -- Groups and members in one table, for queries.
SELECT members.run, groups.round, groups.name AS group_name, members.item
FROM members JOIN groups ON groups.run = members.run AND groups.number = members.group_number;
CREATE INDEX rules_by_collection ON rules (collection);
CREATE INDEX rule_evidence_by_rule ON rule_evidence (rule);
CREATE INDEX rule_conditions_by_text ON rule_conditions (collection, text COLLATE NOCASE);
CREATE INDEX rule_conditions_by_subject ON rule_conditions (collection, subject COLLATE NOCASE);
CREATE INDEX rule_chunks_by_collection ON rule_chunks (collection, run);
CREATE INDEX rule_chunks_by_run ON rule_chunks (run);
CREATE UNIQUE INDEX rule_chunk_fields_by_name ON rule_chunk_fields (chunk, name);
CREATE VIEW verdict_names (verdict, name) AS -- What each verdict's number means.
VALUES (1, 'weakened'), (2, 'confirmed'), (3, 'contradicts'), (4, 'exception'), (5, 'subsumed'), (6, 'new');
CREATE VIEW rule_measures AS -- Each rule with its latest verdict and measures, for queries.
SELECT rules.id, collection, if_text, then_text, name AS verdict, rules.because, rules.run, count,
    1.0 * count / rows AS support,
    1.0 * count / covered AS confidence,
    1.0 * count * rows / covered / concluded AS lift,
    (1.0 * count * rows - 1.0 * covered * concluded) / rows / rows AS leverage,
    p_value
FROM rules JOIN rule_evidence USING (run, position) JOIN verdict_names ON verdict_names.verdict = rules.verdict;
CREATE INDEX experiment_cells_by_best_run ON experiment_cells (best_run);
CREATE INDEX experiment_trials_by_run ON experiment_trials (run);
CREATE INDEX erasures_by_collection ON erasures (collection);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('runs',4);
INSERT INTO "sqlite_sequence" VALUES('rules',1);
COMMIT;
