"""The sqlite-utils example: its tasks, its config, and tests of the library. The library itself is not here."""
