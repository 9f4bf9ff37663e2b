"""One line of the corpus file."""

from typing import Literal, TypedDict


class Page(TypedDict):
    url: str
    title: str
    site: str
    date: str
    source: Literal["vendor", "third-party"]
    text: str
