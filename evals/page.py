"""The form of the generated corpus's file."""

from typing import Literal, TypedDict


class Page(TypedDict):
    """One web page, which is one line of the file."""

    url: str
    title: str
    site: str
    date: str
    source: Literal["vendor", "third-party"]
    text: str
