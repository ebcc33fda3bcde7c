-- The search index. Created when search is first turned on, and emptied when it is turned off.
--
-- A row's rowid is its entry's id. The columns hold the entry's words, already folded and stemmed
-- and with spaces between them, so the tokenizer has only to split. FTS5 keeps that text, and deletes by it:
-- a release that folds a word differently can still take an older entry out.
CREATE VIRTUAL TABLE main.kv_words /* sqlite-kv storage */ USING fts5(key, value, tokenize = 'ascii');
