-- The server's settings for its connection to the store. None of them is saved in the file.

-- A commit is on the disk before it returns. In WAL mode EXTRA is FULL; in other modes it syncs the folder too.
PRAGMA synchronous = EXTRA;
-- On macOS, fsync alone leaves the data in the drive's cache.
PRAGMA fullfsync = ON;
-- What is deleted is overwritten.
PRAGMA secure_delete = ON;
-- A sync costs half as much once the -wal file is being overwritten and no longer grows, so it is kept short.
PRAGMA wal_autocheckpoint = 256;
-- One large write does not leave a large journal behind.
PRAGMA journal_size_limit = 8388608;
