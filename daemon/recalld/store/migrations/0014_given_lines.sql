-- A standing line is now known by its heading and its line breaks too. Under its old digest, a running session
-- would be told that it no longer holds. Without one, it is given once more.
DELETE FROM given WHERE text IS NOT NULL;
