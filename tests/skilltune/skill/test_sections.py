import re
import tarfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skilltune.errors import InputError, UnusableEditError
from skilltune.lint import new_problems
from skilltune.sdk import Sdk
from skilltune.skill import AddBlock, Edit, SkillSections, Start, read_start, split_frontmatter
from skilltune.skill.warning import find_warnings

CORPUS = Path(__file__).parents[4] / "shared/data/skills.tar.xz"


def plain(source, cap=2000, **options):
    return Start(skill_file="SKILL.md", source=source, sdk=Sdk(), max_tokens=cap, **options)


def cut(start):
    outline = SkillSections(start)
    return outline.build(outline.fit(range(len(outline.sections))[::-1]))


def assert_nothing_is_lost(start, candidate):
    files = [content.decode() for path, content in candidate.skill_files.items() if path != start.skill_file]
    everything = "\n".join([candidate.source, *files]).replace("\r\n", "\n")
    everything = re.sub(r"\]\(references/[^)#]+#", "](#", everything)
    assert all(
        re.sub(r"\]\(references/[^)#]+#", "](#", block.text.replace("\r\n", "\n")) in everything
        for block in start.candidate.blocks
    )
    assert all(f"]({name})" in candidate.skill for name in set(candidate.resources) - set(start.candidate.resources))


def test_a_heading_stays_above_what_stays_and_goes_with_what_goes():
    outline = SkillSections(plain("# T\n\n## A\n\na\n\n### B\n\nb\n\n### C\n\nc\n", resources=["references/More.md"]))
    assert [section.title for section in outline.sections] == ["A", "B", "C"]
    candidate = outline.build({0, 2})
    assert (
        candidate.skill
        == "# T\n\n## A\n\n### B\n\nb\n\n## More\n\nRead when needed:\n\n- [A; C](references/more-2.md)\n"
    )
    assert candidate.skill_files["references/more-2.md"] == b"## A\n\na\n\n### C\n\nc\n"


def test_a_template_is_cut_to_any_cap_that_can_be_met(start):
    for cap in range(start.candidate.tokens - 1, 65, -3):
        start.max_tokens = cap
        candidate = cut(start)
        assert candidate.tokens <= cap
        assert "## API\n\n`abacus.total(values)`" in candidate.skill
    start.max_tokens = 5
    with pytest.raises(InputError, match="over the cap of 5"):
        cut(start)


def test_warnings_stay_under_their_headings_and_the_text_around_them_moves():
    filler = "It adds things up. " * 20
    start = plain(f"# T\n\n## A\n\n{filler}\n\nNever purge.\n\n## B\n\n- {filler}\n- Do not lend it.\n", cap=80)
    candidate = cut(start)
    assert candidate.skill.startswith("# T\n\n## A\n\nNever purge.\n\n## B\n\n- Do not lend it.\n\n## More")
    assert_nothing_is_lost(start, candidate)


def test_warnings_that_overflow_the_cap_are_named_as_the_cause():
    source = "# T\n\nIt adds things up.\n\n" + "\n\n".join(f"Never purge book {n}." for n in range(30))
    with pytest.raises(InputError, match=r"its warnings, which always stay, take \d+ .* raise skill.max_tokens"):
        SkillSections(plain(source, cap=100))


blocks = st.lists(st.sampled_from(["# {}", "## {}", "### [{}] $1", "{} " * 30, "```\n# {}\n```", "- {}"]), max_size=14)


@given(blocks, st.data())
def test_any_set_of_sections_moves_whole(forms, data):
    start = plain("\n\n".join(form.replace("{}", f"w{n}x").strip() for n, form in enumerate(forms)), cap=300)
    outline = SkillSections(start)
    moved = {place for place in outline.everything if data.draw(st.booleans())}
    candidate = outline.build(moved)
    assert_nothing_is_lost(start, candidate)
    for place, section in enumerate(outline.sections):
        assert all((block.text in candidate.skill) == (place not in moved) for block in section.blocks)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_an_edit_keeps_the_encoding_and_every_other_byte(tmp_path, encoding, newline):
    source = "---\nname: a\ndescription: Déjà: vu\n---\n\n# Café {{ x }}\n".replace("\n", newline)
    (tmp_path / "SKILL.md").write_bytes(source.encode(encoding))
    start = read_start(tmp_path, ".", Sdk(), 2000)
    assert start.candidate.body == "# Café {{ x }}"
    built = start.build([Edit(changes=(AddBlock(text="Très\nbien"),), proposer="", reason="")])
    assert built.skill_files == {"SKILL.md": (source + "\nTrès\nbien\n".replace("\n", newline)).encode(encoding)}


def test_an_edit_that_the_encoding_cannot_hold_is_refused():
    with pytest.raises(UnusableEditError, match="cp1252, has no '語'"):
        plain("a", encoding="cp1252").build([Edit(changes=(AddBlock(text="語"),), proposer="", reason="")])


@pytest.mark.skipif(not CORPUS.exists(), reason="the archive of public skills is not beside the project")
def test_every_public_skill_loads_takes_an_edit_and_is_cut_to_fit(tmp_path):
    with tarfile.open(CORPUS) as archive:
        archive.extractall(tmp_path, filter="data")
    files = list(tmp_path.rglob("SKILL.md"))
    assert len(files) > 20
    for file in files:
        start = read_start(file.parent, ".", Sdk(), 2000)
        added = start.build([Edit(changes=(AddBlock(text="New."),), proposer="", reason="")], capped=False)
        assert added.skill_files["SKILL.md"].startswith(file.read_bytes().rstrip())
        if start.candidate.tokens > 2000:
            candidate = cut(start)
            assert 1400 < candidate.tokens <= 2000
            assert split_frontmatter(candidate.source)[0] == split_frontmatter(start.candidate.source)[0]
            assert_nothing_is_lost(start, candidate)
            # By line, since a list that stays whole has other items between its warnings.
            warnings = "\n".join(find_warnings(start.candidate.blocks).values()).splitlines()
            assert [line for line in warnings if line not in candidate.skill] == []
            assert new_problems(start.candidate.skill, candidate.skill, resources=candidate.resources, sdk=Sdk()) == []


def test_text_that_a_template_hides_is_never_moved_into_view():
    source = "# T\n\n{# note\n\nPrivate.\n\nend #}\n\n{% if false %}\n\nOld.\n\n{% endif %}\n\n## A\n\nShown.\n"
    outline = SkillSections(Start(skill_file="SKILL.md.j2", source=source, sdk=Sdk(), max_tokens=2000))
    assert outline.build(outline.everything).skill_files["references/more.md"] == b"## A\n\nShown.\n"


def test_links_between_what_stays_and_what_moves_keep_working():
    source = "# T\n\n## A\n\n[b](#the-b), [a](#a), [m]\n\n[n]: https://n.example\n\n## The B\n\n[n]\n\n[m]: https://m.example\n"
    candidate = SkillSections(plain(source)).build({1})
    assert "[b](references/more.md#the-b), [a](#a), [m]" in candidate.skill
    assert candidate.skill.endswith("\n\n[m]: https://m.example\n")
    assert candidate.skill_files["references/more.md"].endswith(b"\n\n[n]: https://n.example\n")


def test_a_second_cut_adds_to_the_first_ones_list():
    first = SkillSections(plain("# T\n\n## A\n\na\n\n## 2. 検索\n\nb\n\n## C\n\nc\n")).build({0})
    outline = SkillSections(plain(first.source, resources=first.resources))
    assert outline.build(outline.everything).skill == (
        "# T\n\n## More\n\nRead when needed:\n\n- [A](references/more.md)\n"
        "- [2. 検索](references/検索.md)\n- [C](references/c.md)\n"
    )
