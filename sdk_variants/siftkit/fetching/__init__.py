"""Downloading the pages that hits point to."""
