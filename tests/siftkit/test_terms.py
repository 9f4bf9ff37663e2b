import warnings
from random import Random

import pytest

import siftkit
from siftkit.queries import split_words
from siftkit.terms import spaced_terms, split_terms


def finds(query, text, **options):
    return bool(siftkit.retrieve(query, index=siftkit.Index([{"url": "u", "text": text}], **options)))


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("résumé", "re\u0301sume\u0301"),
        ("cafe", "Café"),
        ("café", "cafe"),
        ("istanbul", "İstanbul"),
        ("internet", "in\xadter\xadnet"),
        ("abc", "\uff21\uff22\uff23"),
        ("firefox", "Firefox™"),
        ("CVE-2024-900123", "CVE\u20112024\u2011900123"),
        ("covid", "COVID-19"),
        ("SHA 256", "sha-256"),
        ("CWE-416", "(CWE-416)"),
        ("हिन्दी", "हिन्दी भाषा"),
        ('"東京" python', "東京でPythonを使う"),
        ("カーネル", "Linuxカーネルの設定"),
        ("内核", "配置内核参数"),
        ("커널", "커널을 설치합니다"),
        ("python", "Python을 설치합니다"),
        ("ภาษาไทย", "ฉันเรียนภาษาไทยทุกวัน"),
        ("C#", "Use C#."),
        ("c++ 17", "C++17"),
        ('"C# compiler"', "the C# compiler"),
        (".NET", "ASP.NET Core"),
        ("notepad", "Notepad++"),
        ("max_size", "DEFAULT_MAX_SIZE"),
        ("os.path.is_file()", "os.path.is_file"),
        ("node.js", "Node JS"),
        ("x86_64", "linux-x86_64"),
        ("openssl_3.0.1", "openssl_3.0.1"),
        ('"fixed in"', "fixed_in: 3"),
    ],
)
def test_a_word_is_found_however_it_is_encoded_or_joined(query, text):
    assert finds(query, text)
    assert finds(query, text, stem="english")


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("हिन्दी", "हिना दो"),
        ("CWE-416", "CWE-20 on line 416"),
        ('"京東"', "東京"),
        ("“free use”", "use free"),
        ("カーネル", "ネットのルールとカード"),
        ("内核", "核心内容"),
        ("커널", "널리 커지다"),
        ("ไทย", "ยาไปทำ"),
        ("C#", "Vitamin C, C++ and a.c#top"),
        ("C++", "C and C#"),
        (".NET", "a fishing net...net"),
        ("is_some_and", "and some of it is"),
    ],
)
def test_the_parts_of_a_word_or_phrase_are_not_enough(query, text):
    assert not finds(query, text)


@pytest.mark.parametrize("operator", ["OR", "NOT", "-parser", "site:a.example", "pars*"])
def test_an_operator_is_not_taken_for_words_silently(index, operator):
    with pytest.warns(UserWarning, match="no operators") as caught:
        siftkit.retrieve(f"heap {operator} bug", limit=None, index=index)
    assert repr(operator) in str(caught[0].message)
    with warnings.catch_warnings(action="error"):
        siftkit.retrieve(f'use-after-free or "heap {operator} bug"', limit=None, index=index)


def test_documents_and_queries_are_cut_into_the_same_terms():
    random = Random(0)
    for _ in range(500):
        text = "".join(random.choices("vVa18.-_ \n\xa0ß²İ٣東커ก\u0e35™\xad\u0301\u093f\u2011", k=12))
        assert spaced_terms(text).split() == split_terms(text)


@pytest.mark.parametrize(
    ("name", "prose"),
    [("to_string", "to string"), ("--force", "force"), ("os.path.join", "join os path"), ("apt-get", "get apt")],
)
def test_a_name_ranks_above_the_same_words_in_prose(name, prose):
    texts = [prose, f"Try {name} on any value that you have"]
    index = siftkit.Index({"url": text, "text": text} for text in texts)
    assert [hit["text"] for hit in siftkit.retrieve(name, index=index)] == texts[::-1]


def test_korean_and_thai_are_left_uncut_for_an_index_of_the_first_format():
    words = split_words("python을 커널을 ภาษาไทย", first_format=True)
    assert [word.terms for word in words] == [["python을"], ["커널을"], ["ภาษาไทย"]]


@pytest.mark.parametrize("stem", [None, "english"])
@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("3.11", ["python3.11", "Python 3.11"]),
        ("python 3.11", ["python3.11", "Python 3.11"]),
        ('"python 3.11"', ["python3.11", "Python 3.11"]),
        ("python3.11", ["python3.11", "Python 3.11"]),
        ("python3", ["python3.11", "python3.11.2"]),
        ("3.11.2", ["python3.11.2"]),
        ("python3.11.2", ["python3.11.2"]),
        ("3.1", []),
        ("TLS 1.3", ["TLSv1.3"]),
        ("openssl 1.1.1w", ["openssl1.1.1w"]),
    ],
)
def test_a_version_is_found_whether_or_not_it_is_joined_to_a_word(query, found, stem):
    texts = ["python3.11", "Python 3.11", "python3.11.2", "python13.11", "h3 11", "TLSv1.3", "openssl1.1.1w"]
    index = siftkit.Index([{"url": text, "text": text} for text in texts], stem=stem)
    assert {hit["url"] for hit in siftkit.retrieve(query, index=index, mode="all")} == set(found)


def test_a_joined_version_is_shown():
    index = siftkit.Index([{"url": "a", "text": "Some words. " * 150 + "It needs python3.11. " + "More words. " * 150}])
    assert "python3.11" in siftkit.render(siftkit.retrieve("3.11", index=index), max_tokens=100)
    assert "python3.11" in str(siftkit.find("3.11", index=index))
