-- Runs before the data is written, and again before it is resumed, when both statements are skipped.
CREATE TABLE script_runs (note TEXT, "Amount" NUMERIC(4,1)) APPEND ONLY;
INSERT INTO script_runs VALUES ('it''s once', 1.5);
