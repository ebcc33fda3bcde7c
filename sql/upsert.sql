-- Writes key ?2 at revision ?1. An existing row keeps its id, so that scans under way return it once.
-- The row's constraints have been checked, so OR FAIL only spares SQLite a statement journal.
INSERT OR FAIL INTO main.kv_data VALUES (?1, ?2, ?1, ?3, ?4, ?5)
ON CONFLICT (key) DO UPDATE SET revision = ?1, updated_at = ?3, expires_at = ?4, value = ?5
