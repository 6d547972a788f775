CREATE TABLE member_blocks ( -- Consecutive members of a group. The view `members` has a row for each.
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    group_number INTEGER NOT NULL,
    position INTEGER NOT NULL, -- of its first member
    items TEXT NOT NULL, -- JSON list of ids
    roles TEXT -- JSON list: the role that a roles term gave each of them, or null. Null if none has one
);
CREATE UNIQUE INDEX member_blocks_by_position ON member_blocks (run, group_number, position);

INSERT INTO member_blocks (run, group_number, position, items)
SELECT run, group_number, first_position, (
    SELECT json_group_array(CAST(item AS TEXT)) FROM (
        SELECT item FROM members m WHERE m.run = block.run AND m.group_number = block.group_number
        AND position BETWEEN first_position AND first_position + 4095 ORDER BY position))
FROM (SELECT DISTINCT run, group_number, position / 4096 * 4096 AS first_position FROM members) block;

DROP TABLE members;
CREATE VIEW members AS -- The items in each group: `run`, `group_number`, `position`, `item` and `role`.
SELECT run, group_number, position + member.key AS position, member.value AS item,
    iif(roles IS NULL, NULL, json_extract(roles, '$[' || member.key || ']')) AS role
FROM member_blocks CROSS JOIN json_each(items) member;
