"""Search as Code: small primitives that a program combines into a search pipeline."""

from siftkit import advisories
from siftkit.aggregation import aggregate
from siftkit.deduplication import dedupe
from siftkit.fan_out import fanout
from siftkit.fetching.pages import fetch
from siftkit.filtering import filter
from siftkit.index import Index
from siftkit.llm.queries import propose_queries
from siftkit.llm.reading import extract, verify
from siftkit.lookup.finding import find
from siftkit.lookup.scanning import grep, read
from siftkit.parsing import parse_fields
from siftkit.rendering import render
from siftkit.reranking import rerank
from siftkit.retrieval import retrieve
from siftkit.state import load, save
from siftkit.tracing import show_trace
from siftkit.web import Perplexity, SearXNG

# In pipeline order, which is the order that documentation shows them in.
__all__ = [  # noqa: RUF022
    "find",
    "grep",
    "read",
    "retrieve",
    "fanout",
    "fetch",
    "filter",
    "dedupe",
    "parse_fields",
    "rerank",
    "aggregate",
    "render",
    "propose_queries",
    "extract",
    "verify",
    "save",
    "load",
    "show_trace",
    "Index",
    "Perplexity",
    "SearXNG",
    "advisories",
]
