-- 0 for a prune that was made under looser rules, or was imported, until its two texts have been compared.
ALTER TABLE history ADD COLUMN reviewed INTEGER NOT NULL DEFAULT 0;
CREATE INDEX unreviewed_prunes ON history (project) WHERE action = 'prune' AND NOT reviewed;

-- Each prompt asks whether a tier's corrections have changed, and most of its history is prunes.
CREATE INDEX curations ON history (project) WHERE action != 'prune';

-- Spacing alone can change a command. Those that do say the same are folded again at the next consolidation.
UPDATE memories SET state = 'active', replaced_by = NULL
WHERE state = 'repeat' AND text != (SELECT text FROM memories AS newest WHERE newest.id = memories.replaced_by);
