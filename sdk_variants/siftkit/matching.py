"""Turning the words of a query into tantivy's queries, strictly or loosely."""

import warnings

import tantivy
from tantivy import Occur, Query

from siftkit.keyword_writer import analyzer
from siftkit.queries import QUESTION_WORDS, Word, find_compounds, is_version, split_words

# Two keywords that are never together are an answer. More are a description, of which some words will miss.
_FEWEST_TO_LOOSEN = 3
_SHORTEST_STEM, _MOST_FORMS, _OTHER_FORM = 3, 50, 0.6


class Matcher:
    """Makes the query that finds and scores a search's words. Each method returns None if there are no words."""

    def __init__(self, schema: tantivy.Schema, searcher: tantivy.Searcher, stem: str | None) -> None:
        self._schema, self._searcher, self._stem = schema, searcher, stem
        self._first_format = not has_field(searcher, "names")

    def every_word(self, query: str) -> Query | None:
        """Match only what has all the words."""
        return self._favour_compounds(query, _join(Occur.Must, [self._word(word) for word in self._words(query)]))

    def any_word(self, query: str) -> Query | None:
        """Match what has one of the words."""
        words = _telling(self._words(query), self._stem)
        return _join(Occur.Should, [self._word(piece) for word in words for piece in _pieces(word)])

    def question(self, query: str) -> Query | None:
        """Match a question's telling words. If some are exact, one of those must be there."""
        words = self._words(query)
        exact = _join(Occur.Should, [self._word(word) for word in words if word.exact])
        return self._favour_compounds(query, self._loosely(exact, [word for word in words if not word.exact]))

    def nearest(self, query: str) -> Query | None:
        """Match keywords loosely, but for exact ones and numbers. Return None too if they are too few for that."""
        words = self._words(query)
        loose = [word for word in words if not word.exact and not any(map(str.isdigit, word.terms[0]))]
        if not loose or (len(words) < _FEWEST_TO_LOOSEN and not any(word.pieces and word.terms[2:] for word in loose)):
            return None
        required = _join(Occur.Must, [self._word(word) for word in words if word not in loose])
        return self._favour_compounds(query, self._loosely(required, loose))

    def any_of(self, words: list[Word]) -> Query | None:
        """Match what has one of these words, in any form."""
        return _join(
            Occur.Should, [self._word(each) if each.terms[1:] or each.names else self._any_form(each) for each in words]
        )

    def _words(self, query: str) -> list[Word]:
        return split_words(query, first_format=self._first_format)

    def _favour_compounds(self, query: str, words: Query | None) -> Query | None:
        """Rank os.path.join or apt-get first where it is written so, without changing what matches."""
        if words is None or not (compounds := find_compounds(query)):
            return words
        return Query.boolean_query([(Occur.Must, words), *((Occur.Should, self._word(each)) for each in compounds)])

    def _loosely(self, required: Query | None, words: list[Word]) -> Query | None:
        words = [word for word in words if word.terms[0] not in QUESTION_WORDS] or words
        pieces = [piece for word in _telling(words, self._stem or "english") for piece in _pieces(word)]
        clauses = [(Occur.Should, self._any_form(piece)) for piece in pieces]
        return Query.boolean_query([(Occur.Must, required), *clauses] if required else clauses) if clauses else required

    def _any_form(self, word: Word) -> Query:
        """Let "rotated" find "rotation" though the index has no stems, since a question cannot know the page's form."""
        term = word.terms[0]
        if self._stem or not (term.isascii() and term.isalpha()):
            return self._word(word)
        stems = analyzer("english")
        (stem,) = stems.analyze(term)
        # A stem may end in a letter that its words lack, as "copi" does.
        if len(start := stem if term.startswith(stem) else stem[:-1]) < _SHORTEST_STEM:
            return self._word(word)
        alike = self._searcher.terms_with_prefix("terms", start, limit=_MOST_FORMS)
        forms = [form for form, _ in alike if form != term and stems.analyze(form) == [stem]]
        others = [Query.boost_query(self._term("terms", form), _OTHER_FORM) for form in forms]
        return Query.disjunction_max_query([self._word(word), *others]) if others else self._word(word)

    def _word(self, word: Word) -> Query:
        """Match a word as it is written, or with its version joined to a word or parted from it."""
        others = []
        if word.versioned and word.terms[0] != word.versioned[0]:
            others.append(self._as_written(Word([*word.versioned])))
        elif word.versioned and not self._first_format:
            # "dev1.2" is held as "de" and "v1.2".
            others.append(self._term("names", word.versioned[0].removesuffix("v") + word.versioned[1]))
        if is_version(word.terms[0]) and not word.terms[1:] and not word.versioned and not self._first_format:
            others.append(self._term("names", word.terms[0]))
        return Query.disjunction_max_query([self._as_written(word), *others]) if others else self._as_written(word)

    def _as_written(self, word: Word) -> Query:
        terms = word.terms
        if self._stem or not "".join(terms).isascii():
            # An analyzer cannot be shared between threads.
            terms = analyzer(self._stem).analyze(" ".join(terms))
        query = (
            self._term("terms", terms[0]) if len(terms) == 1 else Query.phrase_query(self._schema, "terms", [*terms])
        )
        if not word.names:
            return query
        if self._first_format:
            warnings.warn(f"this index is too old to hold {word.names[0]!r} whole; build it again", stacklevel=1)
            return query
        # max_size should still find DEFAULT_MAX_SIZE, after itself, but C# must not find C.
        names = [
            (Occur.Should if "_" in name or "-" in name else Occur.Must, self._term("names", name))
            for name in word.names
        ]
        return Query.boolean_query([(Occur.Must, query), *names])

    def _term(self, field: str, term: str) -> Query:
        return Query.term_query(self._schema, field, term, index_option="freq")


def has_field(searcher: tantivy.Searcher, name: str) -> bool:
    """Tell whether an index has a text field, which its schema does not show."""
    try:
        searcher.doc_freq(name, "")
    except ValueError:
        return False
    return True


def _telling(words: list[Word], language: str | None) -> list[Word]:
    if language is None:
        return words
    telling = analyzer(language, drop_stop_words=True)
    return [word for word in words if len(word.terms) > 1 or word.names or telling.analyze(word.terms[0])] or words


def _pieces(word: Word) -> list[Word]:
    return [Word(terms) for terms in word.pieces] or [word]


def _join(occur: Occur, clauses: list[Query]) -> Query | None:
    return Query.boolean_query([(occur, clause) for clause in clauses]) if clauses else None
