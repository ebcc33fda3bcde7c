-- The search index. Created when search is first turned on, and emptied when it is turned off.
--
-- Each entry has a row whose rowid is its id, for its key and, if that is short, its value. Each passage of a
-- long value has a row whose rowid is 2^48 plus its number in passages.sql. In format 1, no value counts as long.
--
-- The columns hold words that are already folded and stemmed and have spaces between them, so the tokenizer has
-- only to split. FTS5 keeps that text, and deletes by it: a release that folds a word differently can still take
-- an older entry out.
CREATE VIRTUAL TABLE main.kv_words /* sqlite-kv storage */ USING fts5(key, value, tokenize = 'ascii');
