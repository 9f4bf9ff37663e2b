"""Turns a finished run into a pack that installs. Start reading at release.py."""

from skilltune.publish.release import publish_run
from skilltune.publish.request import Publication, Request
from skilltune.publish.view import show_publication

__all__ = ["Publication", "Request", "publish_run", "show_publication"]
