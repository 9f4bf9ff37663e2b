"""Lets `python -m skilltune` run the command line."""

from skilltune.cli import main

main()
