"""The researcher: a capable model that studies transcripts and the SDK in a sandbox, and delivers tested edits."""
