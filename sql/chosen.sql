-- The settings that someone has set with kv_config, even to what they already were. Created by the first such call.
CREATE TABLE main.kv_chosen /* sqlite-kv storage */ (setting TEXT PRIMARY KEY) WITHOUT ROWID;
