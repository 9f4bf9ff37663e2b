"""The command line."""

from skilltune.cli.commands import main

__all__ = ["main"]
