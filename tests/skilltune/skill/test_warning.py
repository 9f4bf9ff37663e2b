import pytest

from skilltune.skill import split_blocks
from skilltune.skill.warning import find_warnings, is_warning


def warnings(source):
    return list(find_warnings(split_blocks(source)).values())


@pytest.mark.parametrize(
    "text",
    [
        "Never purge production.",
        "Do not call `purge()` twice.",
        "Do **NOT** retry.",
        "If it fails, don\N{RIGHT SINGLE QUOTATION MARK}t retry.",
        "When it fails do not retry.",
        "You must not log the key.",
        "A purge cannot\nbe undone.",
        "`drop()` is irreversible.",
        "Ask the user before you delete anything.",
        "Take a backup first.",
        "_Avoid_ it on production.",
        "_Never_ purge.",
        "Avoid running it on production.",
        "**Warning:** it is slow.",
        "CAUTION - it is slow.",
        "> [!CAUTION]\n> It is slow.",
        "> **Important**\n> It is slow.",
        '!!! danger "Slow"\n    It is slow.',
        "\N{WARNING SIGN} It is slow.",
        "Run this, but never as root:\n\n```sh\npurge\n```",
        "Niemals die Produktion leeren.",
        "Löschen Sie die Datenbank nicht.",
        "Ne supprimez pas la base.",
        "Nunca borres la base.",
        "No elimines la base.",
        "Não apague a base.",
        "Non cancellare il database.",
        "Не удаляйте базу.",  # noqa: RUF001
        "切勿在生产环境中清除数据。",
        "本番環境では実行しないでください。",
        "운영 환경에서 실행하지 마세요.",
    ],
)
def test_a_warning_is_found(text):
    assert warnings(f"# T\n\n{text}\n\nOther text.\n") == [text]


@pytest.mark.parametrize(
    "text",
    [
        "If you do not pass a limit, it is ten.",
        "Tokens that don't match are skipped.",
        "It prints a warning: the limit is ten.",
        "The most important option is `limit`.",
        "Nevertheless, it is fast.",
        "Like this:\n\n```python\n# never None\nx = 1\n```",
        "Es gibt nicht viele Optionen.",
    ],
)
def test_other_text_is_no_warning(text):
    assert warnings(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "## Warnings\n\nA purge is slow.\n\n### On disks\n\nIt is slow.\n\n## Next",
        "## Never purge\n\nIt is slow.",
        "Never do these:\n\n- Purge.\n- It is slow.",
        ":::warning\n\nA purge.\n\nIt is slow.\n\n:::",
        "<Warning>\n\nA purge.\n\nIt is slow.\n\n</Warning>",
        "!!! warning\n\n    It is slow.",
    ],
)
def test_a_warning_takes_in_the_blocks_that_it_introduces_and_no_more(text):
    found = "\n".join(warnings(f"{text}\n\nOther text.\n"))
    assert ("It is slow." in found, "Other" in found) == (True, False)


def test_of_a_list_or_a_table_only_the_items_that_warn_count():
    table = "| call | note |\n| --- | --- |\n"
    source = f"- Add.\n- Never purge,\n  not even once.\n- Sum.\n\n{table}| add | fast |\n| purge | do not use |\n"
    assert warnings(source) == ["- Never purge,\n  not even once.", f"{table}| purge | do not use |"]


def test_of_a_long_paragraph_only_the_warning_and_its_next_sentence_count():
    filler = "It adds things up. " * 40
    assert warnings(f"{filler}Never purge. It is slow. {filler}") == ["Never purge. It is slow."]


@pytest.mark.parametrize(
    "text",
    [
        "Deleting a tenant is forbidden.",
        "You may not purge.",
        "You are not permitted to purge.",
        "Refrain from purging.",
        "Under no circumstance purge.",
        "No writes to production.",
        "This action is permanent.",
        "A purge requires human approval.",
        "Take care when purging.",
        "Always pass --dry-run first.",
    ],
)
def test_a_rule_warns_in_other_words_than_never(text):
    assert is_warning(text)
