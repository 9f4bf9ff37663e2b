"""Finds keys and personal data in text that is about to be committed, published or sent. It never uses the network."""

from skilltune.privacy.finding import PrivateData
from skilltune.privacy.scan import HOW_TO_ALLOW, find_in_file, find_private, hide_private, is_among

__all__ = ["HOW_TO_ALLOW", "PrivateData", "find_in_file", "find_private", "hide_private", "is_among"]
