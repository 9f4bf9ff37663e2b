"""Carries out `skilltune init`: makes a workspace from a library, or from a bundled example."""
