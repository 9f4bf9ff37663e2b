"""Search as Code: small primitives that a program combines into a search pipeline."""

from siftkit.deduplication import dedupe
from siftkit.fan_out import fanout
from siftkit.filtering import filter
from siftkit.index import Index
from siftkit.parsing import parse_fields
from siftkit.retrieval import retrieve

# In pipeline order, which is the order that documentation shows them in.
__all__ = ["retrieve", "fanout", "filter", "dedupe", "parse_fields", "Index"]  # noqa: RUF022
