"""Learns what agents expect of the SDK from their wrong guesses, with no model."""

from skilltune.proposers.errors.proposer import ErrorsProposer

__all__ = ["ErrorsProposer"]
