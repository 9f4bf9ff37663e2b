import pytest

from skilltune.words import folded, is_alphabetic, phrase_pattern, stretches, words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Read the file_name, twice: 7.1", ["read", "the", "file_name", "twice", "7", "1"]),
        ("核对发票。好", ["核对", "对发", "发票", "好"]),
        ("在7月用pandas读取", ["在", "7", "月用", "pandas", "读取"]),
        ("データを", ["デー", "ータ", "タを"]),
        ("송장을", ["송장", "장을"]),
        ("ใบเสร็จ", ["ใบ", "บเ", "เส", "สร็", "ร็จ"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("x\u0323\u0305y don\u02bct", ["x\u0323\u0305y", "don\u02bct"]),
        ("… !", []),
    ],
)
def test_splits(text, expected):
    assert words(text) == expected


def test_case_and_unicode_form_make_no_difference():
    assert folded("STRASSE Cafe\u0301 \uff21\uff11") == folded("Straße café a1")


def test_a_compound_ends_where_an_unspaced_script_begins():
    assert stretches("是在7.12.3版本, CVE-1.", compounds=True) == ["是在", "7.12.3", "版本", "CVE-1"]


@pytest.mark.parametrize(
    ("phrase", "text", "is_found"),
    [
        ("a  Cat", "A\ncat.", True),
        ("cat", "cats", False),
        ("清空缓存", "没说清空缓存的事", True),
        ("2.4", "是2.4版", True),
    ],
)
def test_a_phrase_is_found_only_as_whole_words(phrase, text, is_found):
    assert bool(phrase_pattern(phrase).search(text)) == is_found


def test_a_vowel_mark_is_part_of_a_word():
    assert [is_alphabetic(word) for word in ("हिन्दी", "a1", "a_b")] == [True, False, False]
