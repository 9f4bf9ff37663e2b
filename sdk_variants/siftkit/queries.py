"""Reading a query: its words, which of them are meant to the letter, and whether it is a question."""

import re
from typing import NamedTuple

from siftkit.terms import HAN, HANGUL, HIRAGANA, KATAKANA, THAI, find_names, find_versioned, fold, split_terms

_QUOTED = re.compile(r'["“”„]([^"“”„]*)["“”]')
_OPERATOR = re.compile(r"(?<!\S)(?:(?:OR|AND|NOT)(?!\S)|-[a-zA-Z]\S*|site:\S+|\w+\*(?!\S))")
# Several terms that mean one thing. Those of COVID-19 are two so that "covid" finds it.
_JOINED = re.compile(
    r"""(
      \b [a-z]++ - \d++ \b (?![-.]\d)
    | (?<![\w.]) \. [a-z]\w*+
    | (?<![\w.]) (?=[a-z0-9]*+_) \w++ (?![-.]\d) | (?<=\.) (?=[a-z_]) (?=[a-z0-9]*+_) \w++ (?![-.]\d)
    | (?<!\w) [a-z]++ (?:\+\+ | \#(?![a-z_]))
    | (?<![\w-]) -- [a-z][\w-]*+
    )""",
    re.VERBOSE | re.ASCII,
)
# A run of one script may be several words, which are sought as pieces of these lengths. Katakana is one word.
_PIECES = {HAN: (1, 2), HIRAGANA: (2,), KATAKANA: (), HANGUL: (2,), THAI: (3,)}
_COMPOUND = re.compile(r"\b[a-z]\w*+(?:(?:[-./]|::)[a-z]\w*+)+", re.IGNORECASE | re.ASCII)
_ID_OR_VERSION = re.compile(r"[-.]\d")
_ASKING = frozenset(("what", "which", "who", "whom", "whose", "when", "where", "why", "how"))
# Documents seldom ask, so BM25 would take these for rare and telling words.
QUESTION_WORDS = _ASKING | {"do", "does", "did", "can", "could", "should", "would", "i", "my", "me", "we", "you"}


class Word(NamedTuple):
    """One thing that a query asks for."""

    # These must be adjacent.
    terms: list[str]
    # True of a phrase, an id, a version and a name from code.
    exact: bool = False
    # As `find_names` has them.
    names: tuple[str, ...] = ()
    # For a script without spaces, the runs of terms that may each be a word.
    pieces: tuple[list[str], ...] = ()
    # The word and the version that it is one of, which a document may write either joined or apart.
    versioned: tuple[str, str] | None = None


def split_words(query: str, *, first_format: bool = False) -> list[Word]:
    """Cut a query into its words and phrases."""
    if _is_plain(query):
        return [Word([term]) for term in query.lower().split()]
    words = []
    # Splitting by a pattern with one group leaves its matches at the odd places.
    for place, part in enumerate(_QUOTED.split(fold(query))):
        for inner, text in enumerate([part] if place % 2 else _JOINED.split(part)):
            if not place % 2 and not inner % 2:
                words.extend(_plain_words(text, first_format))
            elif terms := split_terms(text, first_format=first_format):
                words.append(Word(terms, exact=True, names=tuple(find_names(text))))
    return _pair_versions(words, query)


def is_version(term: str) -> bool:
    return term[0].isdigit() and "." in term


def find_compounds(query: str) -> list[Word]:
    """Return the runs of words that a query joins with punctuation, each as a phrase."""
    if _is_plain(query):
        return []
    runs = (split_terms(run) for run in _COMPOUND.findall(query))
    return [Word(terms) for terms in runs if len(terms) > 1]


def is_question(query: str) -> bool:
    """Tell a question from keywords."""
    words = query.lower().split()
    if query.rstrip().endswith(("?", "\uff1f", "\u061f")):
        return len(words) > 1 or not query.isascii()
    return len(words) > 2 and words[0].removesuffix("'s") in _ASKING


def find_operator(query: str) -> str | None:
    """Return the first part of a query that other search engines would take for an operator."""
    if _is_plain(query) and query.islower():
        return None
    match = _OPERATOR.search(_QUOTED.sub(" ", query))
    return match[0] if match else None


def _pair_versions(words: list[Word], query: str) -> list[Word]:
    """Mark the words of "python3.11", and the first of "python 3.11"."""
    joined = {tuple(split_terms(query[place:])[:2]): (word, version) for place, word, version in find_versioned(query)}
    for at, word in enumerate(words):
        span = words[at : at + (1 if word.terms[1:] else 2)]
        terms = tuple(term for each in span for term in each.terms)
        if terms in joined:
            words[at : at + len(span)] = [each._replace(versioned=joined[terms]) for each in span]
        elif len(terms) == 2 and terms[0].isalpha() and is_version(terms[1]):
            words[at] = word._replace(versioned=(terms[0], terms[1]))
    return words


def _is_plain(query: str) -> bool:
    """Tell the commonest queries, which are spared the regexes, as those cost as much as a quick search."""
    return query.isascii() and query.replace(" ", "").isalnum()


def _plain_words(text: str, first_format: bool) -> list[Word]:
    words: list[Word] = []
    scripts = [script for script in _PIECES if not first_format or script not in (HANGUL, THAI)]
    runs = [text] if text.isascii() else re.split("(" + "|".join(f"[{script}]+" for script in scripts) + ")", text)
    for place, run in enumerate(runs):
        terms = split_terms(run, first_format=first_format)
        if not place % 2:
            words.extend(Word([term], exact=bool(_ID_OR_VERSION.search(term))) for term in terms)
        elif terms:
            sizes = next(sizes for script, sizes in _PIECES.items() if re.match(f"[{script}]", run))
            pieces = (terms[start : start + size] for size in sizes for start in range(len(terms) - size + 1))
            words.append(Word(terms, pieces=tuple(pieces)))
    return words
