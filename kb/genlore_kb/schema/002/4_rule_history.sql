-- The id of the rule's first version. Null if it is the first.
ALTER TABLE rules ADD COLUMN first_version INTEGER;

-- 1 if another version of the rule is the one that the collection lists and applies.
ALTER TABLE rules ADD COLUMN is_superseded INTEGER NOT NULL DEFAULT 0;

-- The decision in force: approved, rejected or null. See rule_decisions.
ALTER TABLE rules ADD COLUMN decision TEXT;

CREATE INDEX rules_by_first_version ON rules (first_version) WHERE first_version IS NOT NULL;
CREATE INDEX superseded_rules ON rules (collection) WHERE is_superseded;
CREATE INDEX rules_by_decision ON rules (decision, collection) WHERE decision IS NOT NULL;

-- With the next three: the counts on the rows that are new evidence, because they have a value for the
-- consequent and the rule had not been measured on them. Null if they equal the counts on all rows.
ALTER TABLE rule_evidence ADD COLUMN new_count INTEGER;
ALTER TABLE rule_evidence ADD COLUMN new_covered INTEGER;
ALTER TABLE rule_evidence ADD COLUMN new_concluded INTEGER;
ALTER TABLE rule_evidence ADD COLUMN new_rows INTEGER;

-- 1 if the rule had been measured on every row before.
ALTER TABLE rule_evidence ADD COLUMN is_repeat INTEGER NOT NULL DEFAULT 0;

-- A more general rule that makes this one redundant, unless `because` already names it.
ALTER TABLE rule_evidence ADD COLUMN subsumed_by INTEGER;

-- The rows of the run's table on which stored rules had been measured before.
ALTER TABLE rule_sets ADD COLUMN seen_rows INTEGER NOT NULL DEFAULT 0;

CREATE TABLE rule_decisions ( -- Who approved, rejected or deleted a rule, and why.
    id INTEGER PRIMARY KEY,
    collection TEXT NOT NULL REFERENCES collections ON DELETE CASCADE,
    rule INTEGER NOT NULL, -- the version that the caller named
    first_version INTEGER NOT NULL, -- identifies the rule, also if that version is deleted with its run
    run INTEGER REFERENCES runs ON DELETE CASCADE, -- for a deletion: a run whose result had the rule
    action TEXT NOT NULL, -- approved, rejected or deleted
    reason TEXT NOT NULL,
    caller TEXT NOT NULL,
    created_at TEXT NOT NULL
);
CREATE INDEX rule_decisions_by_collection ON rule_decisions (collection);
CREATE INDEX rule_decisions_by_rule ON rule_decisions (first_version);
CREATE INDEX rule_decisions_by_run ON rule_decisions (run);

DROP VIEW rule_measures;
DROP VIEW verdict_names;

-- `genlore_kb.rules.upgrade` turns each of these measurements into one of a version of its own.
CREATE TEMP TABLE near_copy_evidence AS SELECT run, position, rule FROM rule_evidence WHERE wording IS NOT NULL;
ALTER TABLE rule_evidence DROP COLUMN wording;

CREATE VIEW verdict_names (verdict, name) AS -- What each verdict's number means.
VALUES (1, 'weakened'), (2, 'confirmed'), (3, 'contradicts'), (4, 'exception'), (5, 'subsumed'), (6, 'new'),
    (7, 'inconclusive'), (8, 'strengthened');

CREATE VIEW rule_measures AS -- Each rule's current version, with its latest conclusive verdict and measures, for queries.
SELECT rules.id, collection, if_text, then_text, name AS verdict, rules.because, rules.run, count,
    1.0 * count / rows AS support,
    1.0 * count / covered AS confidence,
    1.0 * count * rows / covered / concluded AS lift,
    (1.0 * count * rows - 1.0 * covered * concluded) / rows / rows AS leverage,
    p_value, decision
FROM rules JOIN rule_evidence USING (run, position) JOIN verdict_names ON verdict_names.verdict = rules.verdict
WHERE NOT is_superseded;
