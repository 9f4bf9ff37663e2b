import pytest

from skilltune.errors import InputError
from skilltune.lint import check_skill
from skilltune.sdk import as_example, as_note, read_sdk
from skilltune.skill import (
    AddBlock,
    ApiPreferences,
    Edit,
    ExtendDocstring,
    SetApiDetail,
    SkillSections,
    Start,
    StartFiles,
    read_start,
)
from skilltune.skill.api_renderer import ApiRenderer
from skilltune.tasks import Task
from tests.skilltune.support.shop import FILES, FILLER, write_files

HEAD = "---\nname: shop\ndescription: Keeps a shop.\n---\n\n"
INSERT, USED = "shop._store.Table.insert", "shop.extras.audit_77"
TASK = Task(id="t", prompt="p", expected=1, uses=USED, solution="shop.connect(1).main.insert({}, upsert=True)")


@pytest.fixture(scope="module")
def sdk(tmp_path_factory):
    return read_sdk(write_files(tmp_path_factory.mktemp("sdk"), FILES), ["shop"])


def start_of(sdk, body="{{ api }}\n", cap=600, resources=(), **wishes):
    api = ApiPreferences(**wishes)
    return Start(skill_file="SKILL.md.j2", source=HEAD + body, sdk=sdk, max_tokens=cap, resources=resources, api=api)


def build(start, change):
    return start.build([Edit(changes=(change,), proposer="test", reason="test")])


def test_fills_its_share_with_what_training_uses_and_refers_to_the_rest(sdk):
    start = start_of(sdk, training=[TASK])
    candidate = start.candidate
    assert 300 < candidate.tokens <= 0.8 * 600
    assert USED in candidate.shown
    assert USED not in start_of(sdk).candidate.shown
    assert (
        f"`{INSERT}(row, a=1, b=2, c=3, d=4, e=5, *, upsert=False, ...) -> Self`"
        in start_of(sdk, cap=400, training=[TASK]).candidate.skill
    )
    pages = [page.decode() for page in candidate.references.values()]
    assert all(any(f"`{name}{s.signature}`" in page for page in pages) for name, s in sdk.symbols.items())
    assert max(map(len, pages)) < 4000
    assert candidate.files == {}
    assert (
        check_skill(candidate.skill, folder_name="shop", resources=candidate.resources, sdk=sdk, max_tokens=600) == []
    )


@pytest.mark.parametrize("tip", [as_note("Takes one row."), as_example("table.insert({})\n\ntable.insert({1: 2})", "")])
def test_a_tuned_skill_renders_as_it_was_measured_once_it_is_merged(sdk, tmp_path, tip):
    start = start_of(sdk, training=[TASK])
    changes = (ExtendDocstring(symbol=INSERT, text=tip), AddBlock(text="Mind the stock. " * 40))
    tuned = start.build([Edit(changes=changes, proposer="test", reason="test")])
    assert (start.candidate.shown[INSERT], tip in tuned.skill) == ("signatures", True)
    files = {path: source.decode() for path, source in (sdk.sources | tuned.sdk_files).items()}
    merged = read_sdk(write_files(tmp_path, FILES | files), ["shop"])
    assert start_of(merged, tuned.source.removeprefix(HEAD), training=[TASK]).candidate.skill == tuned.skill


def test_what_fits_the_cap_is_shown_whole(sdk):
    candidate = start_of(sdk, cap=9000).candidate
    assert (candidate.skill.count(FILLER.strip()), candidate.references) == (120, {})


def test_the_choice_is_stored_and_edits_do_not_move_it(sdk):
    start = start_of(sdk, training=[TASK])
    stored = start.as_stored().model_dump_json()
    assert len(stored) < len(FILES["shop/extras.py"])
    again = StartFiles.model_validate_json(stored).restore()
    assert (again.candidate, again.sdk) == (start.candidate, sdk)
    edited = build(again, ExtendDocstring(symbol="shop.connect", text="Pass a path."))
    assert edited.shown == start.candidate.shown
    assert "Opens a store.\n\nPass a path." in edited.skill
    changed = [page for name, page in edited.references.items() if page != start.candidate.references[name]]
    assert [b"Pass a path." in page for page in changed] == [True]


def test_a_start_that_was_stored_uncompressed_still_opens(sdk):
    old = f'{{"skill_file":"SKILL.md","source":"","encoding":"utf-8","companions":[],"max_tokens":9,"sdk":{sdk.model_dump_json()}}}'  # noqa: E501
    assert StartFiles.model_validate_json(old).sdk == sdk


def test_a_renamed_symbol_with_a_new_parameter_stays(sdk):
    old = sdk.symbols[INSERT]
    added = old.parameters[-1].model_copy(update={"name": "replace"})
    new = old.model_copy(update={"name": "shop._store.Table.add", "parameters": (*old.parameters, added)})
    symbols = {s.name: s for s in (new if s is old else s for s in sdk.symbols.values())}
    view = ApiRenderer(sdk, "{{ api }}", 400, (), ApiPreferences(training=[TASK]))
    revised = sdk.model_copy(update={"symbols": symbols})
    rendered = view.render("{{ api }}", revised, {name: s.docstring for name, s in symbols.items()})
    assert "Table.add(row, a=1, b=2, c=3, d=4, e=5, *, upsert=False, replace: bool=False, ...)" in rendered.skill
    assert b"Table.insert(" not in b"".join(rendered.references.values())


def test_named_symbols_and_the_detail_knob(sdk):
    start = start_of(sdk, '{{ api("shop.connect") }}\n\n{{ api("shop._store.View.*", detail="signatures") }}\n')
    assert start.candidate.shown == {"shop.connect": "full", "shop._store.Table.count": "signatures"}
    assert start.candidate.skill.count("references/api/index.md") == 1
    turned = build(start, SetApiDetail(detail="summaries"))
    assert '{{ api("shop.connect", detail="summaries") }}' in turned.source
    assert turned.shown == {"shop.connect": "summaries", "shop._store.Table.count": "signatures"}


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ('"shop.conect"', "did you mean shop.connect"),
        ('"summary"', "dotted names or one of"),
        ("depth=1", "not depth="),
    ],
)
def test_a_wrong_argument_is_bad_input(sdk, tmp_path, call, cause):
    write_files(tmp_path, {"SKILL.md.j2": f"{HEAD}{{{{ api({call}) }}}}\n"})
    with pytest.raises(InputError, match=f"SKILL.md.j2:6: .*{cause}"):
        read_start(tmp_path, ".", sdk, 600)


def test_include_and_exclude(sdk):
    candidate = start_of(sdk, include=["shop.Store", "*.audit_1"], exclude=["*.close", "*.__getitem__"]).candidate
    assert list(candidate.shown) == ["shop.Store", "shop.Store.main", "shop.extras.audit_1"]
    candidate = start_of(sdk, exclude=["shop._store.View", USED], training=[TASK]).candidate
    text = candidate.skill + b"".join(candidate.references.values()).decode()
    assert [name in text for name in (USED, "`shop._store.View", "Table.count")] == [False, False, True]


def test_the_users_own_references_are_not_overwritten(sdk):
    candidate = start_of(sdk, resources=["references/api/index.md"]).candidate
    assert "(references/api-2/index.md)" in candidate.skill
    assert len(set(candidate.resources)) == len(candidate.resources)


def test_a_skill_with_too_much_text_is_still_cut(sdk):
    outline = SkillSections(start_of(sdk, "{{ api }}\n" + "".join(f"\n## Part {n}\n\n{FILLER}\n" for n in range(20))))
    cut = outline.build(outline.fit(range(len(outline.sections))))
    assert outline.start.candidate.tokens > 600 >= cut.tokens
    assert cut.references
    assert not any("references/api" in path for path in cut.files)
