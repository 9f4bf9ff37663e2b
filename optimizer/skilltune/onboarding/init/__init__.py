"""Makes a workspace for the library found in a folder."""
