"""Turns a finished run into a pack that installs. Start reading at release.py."""
