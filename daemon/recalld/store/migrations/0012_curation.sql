-- A prune that is not here was made under looser rules, or was imported, and its two texts have yet to be compared.
CREATE TABLE reviewed_prunes (entry INTEGER PRIMARY KEY REFERENCES history ON DELETE CASCADE);

-- Each prompt asks whether a tier's corrections have changed, and most of its history is prunes.
CREATE INDEX curations ON history (project) WHERE action != 'prune';

-- Spacing alone can change a command. Those that do say the same are folded again at the next consolidation.
UPDATE memories SET state = 'active', replaced_by = NULL
WHERE state = 'repeat' AND text != (SELECT text FROM memories AS newest WHERE newest.id = memories.replaced_by);
