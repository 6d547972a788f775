CREATE TABLE staged_writes ( -- A large write in progress, or left by a process that died. Its rows are not part of any result yet.
    collection TEXT PRIMARY KEY,
    owner TEXT NOT NULL, -- the lock id of its writer
    run INTEGER NOT NULL, -- the run whose result rows are uncommitted; 0 for none
    creates_run INTEGER NOT NULL -- 1 if the row in `runs` is uncommitted too
) WITHOUT ROWID;

CREATE TABLE rule_undo_log ( -- The committed state of each rule that a staged write has changed.
    rule INTEGER PRIMARY KEY,
    staged_run INTEGER NOT NULL, -- the run in staged_writes
    collection TEXT NOT NULL,
    verdict INTEGER NOT NULL,
    because INTEGER,
    run INTEGER NOT NULL,
    position INTEGER NOT NULL
);

CREATE INDEX hidden_rule_chunks ON rule_chunks (collection) WHERE shelf NOT IN ('known', 'found', 'read');

CREATE TABLE packed_rule_sets ( -- A large result whose rules are in packed_rules, and not in rules and rule_evidence.
    run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    collection TEXT NOT NULL UNIQUE,
    id_offset INTEGER NOT NULL, -- a rule's id minus its position
    rule_count INTEGER NOT NULL,
    rows INTEGER NOT NULL, -- rows in the table
    width INTEGER NOT NULL, -- the number of conditions in a record
    extra_columns TEXT NOT NULL -- JSON list: the columns of rule_evidence that follow the conditions
);

CREATE TABLE packed_rules ( -- Consecutive rules of a packed result.
    collection TEXT NOT NULL REFERENCES collections ON DELETE CASCADE,
    position INTEGER NOT NULL, -- of its first rule
    records TEXT NOT NULL -- JSON list of [verdict, because, count, covered, concluded, p_value, consequent, conditions ..., extra columns ...]; see rule_conditions
);
CREATE UNIQUE INDEX packed_rules_by_position ON packed_rules (collection, position);

CREATE VIEW committed_rules AS -- The rows of `rules`, without the changes of staged writes.
SELECT r.id, r.collection, if_text, then_text, prediction, definitions, first_version, is_superseded, decision,
    coalesce(u.verdict, r.verdict) AS verdict,
    iif(u.rule IS NULL, r.because, u.because) AS because,
    coalesce(u.run, r.run) AS run,
    coalesce(u.position, r.position) AS position
FROM rules r LEFT JOIN rule_undo_log u ON u.rule = r.id AND u.staged_run IN (SELECT run FROM staged_writes)
WHERE coalesce(u.run, r.run) NOT IN (SELECT run FROM staged_writes);

DROP VIEW rule_measures;
CREATE VIEW rule_measures AS -- Each rule's current version, with its latest conclusive verdict and measures, for queries.
SELECT id, collection, if_text, then_text,
    (SELECT name FROM verdict_names n WHERE n.verdict = r.verdict) AS verdict, because, run, count,
    1.0 * count / rows AS support,
    1.0 * count / covered AS confidence,
    1.0 * count * rows / covered / concluded AS lift,
    (1.0 * count * rows - 1.0 * covered * concluded) / rows / rows AS leverage,
    p_value, decision
FROM (
    SELECT id, collection, if_text, then_text, c.verdict, c.because, run, count, covered, concluded, rows, p_value, decision
    FROM committed_rules c LEFT JOIN rule_evidence USING (run, position) WHERE NOT is_superseded
    UNION ALL
    SELECT id_offset + position + record.key, s.collection,
        (SELECT group_concat(text, ' and ') FROM json_each(record.value) field CROSS JOIN rule_conditions c
            ON c.collection = s.collection AND number = field.value WHERE field.key BETWEEN 7 AND 6 + width),
        (SELECT text FROM rule_conditions c WHERE c.collection = s.collection AND number = json_extract(record.value, '$[6]')),
        json_extract(record.value, '$[0]'), json_extract(record.value, '$[1]'), run,
        json_extract(record.value, '$[2]'), json_extract(record.value, '$[3]'), json_extract(record.value, '$[4]'),
        rows, 1.0 * json_extract(record.value, '$[5]'), NULL
    FROM packed_rule_sets s CROSS JOIN packed_rules USING (collection) CROSS JOIN json_each(records) record
) r;

DROP VIEW memberships;
CREATE VIEW memberships AS -- Groups and members in one table, for queries.
SELECT members.run, groups.round, groups.name AS group_name, members.item, members.role
FROM members JOIN groups ON groups.run = members.run AND groups.number = members.group_number
WHERE members.run NOT IN (SELECT run FROM staged_writes);
