import io
import subprocess
import tarfile

import pytest
from click.testing import CliRunner

from evals.real import publishers
from evals.real.__main__ import main
from evals.real.key import read_key
from evals.real.pages import advisory_pages
from evals.real.publishers import clone_advisories, read_advisories
from evals.real.sources import clone
from skilltune.errors import SkilltuneError
from tests.evals.real.upstream import upstream, write


def test_cloning_takes_only_the_files_that_are_used(tmp_path):
    unused = [
        "mozilla/announce/2020/mfsa2020-01.yml",
        "curl/Makefile",
        "cisa-vulnrichment/2031/9xxx/CVE-2031-9000.json",
    ]
    write(upstream() | dict.fromkeys(unused, b"unused"), tmp_path)
    (tmp_path / "curl/docs/CVE-2031-4002.md").symlink_to(tmp_path / "curl/Makefile")
    sources = (*publishers.VENDORS, *publishers.THIRD_PARTIES, publishers.NODE_KEY)
    for folder, repository in {source.folder: source.repository for source in sources}.items():
        script = "git init -q && git config uploadpack.allowFilter true && git add -A && "
        script += "git -c user.name=test -c user.email=test@example.invalid commit -qm Start"
        subprocess.run(script, shell=True, cwd=tmp_path / folder, check=True)
        (tmp_path / "host" / repository).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / folder).rename(tmp_path / "host" / repository)
    write({"curl/Makefile": b"a file of the user's"}, tmp_path)
    assert clone_advisories([2031], print, (tmp_path / "host").as_uri()) == upstream()


def test_a_failed_clone_names_the_repository(tmp_path):
    with pytest.raises(SkilltuneError, match=r"could not clone .*curl/curl-www"):
        clone(publishers.CURL, [], tmp_path.as_uri())


def test_an_archive_reads_as_its_folder_does_and_writes_nothing(tmp_path):
    with tarfile.open(tmp_path / "advisories.tar.xz", "w:xz") as archive:
        archive.add(write(upstream(), tmp_path / "files"), ".")
        archive.addfile(tarfile.TarInfo(str(tmp_path / "escaped")), io.BytesIO())
        link = tarfile.TarInfo("curl/docs/CVE-2031-4002.md")
        link.type, link.linkname = tarfile.SYMTYPE, "CVE-2031-4001.md"
        archive.addfile(link)
    assert read_advisories(tmp_path / "files") == upstream()
    assert read_advisories(tmp_path) == upstream() | {str(tmp_path / "escaped"): b""}
    assert not (tmp_path / "escaped").exists()


def test_an_odd_file_is_named_once_and_skipped(caplog):
    odd = {
        "apache/content/projects/dummy/_index.md": b"",
        "apache/static/projects/anvil/CVE-2031-2999.cve.json": b"{}",
        "mozilla/announce/2031/draft.yml": b"a: [",
        "curl/docs/CVE-2031-4999.md": b"\xff",
    }
    assert list(advisory_pages(upstream() | odd)) == list(advisory_pages(upstream()))
    assert read_key(upstream() | odd) == read_key(upstream())
    assert [caplog.text.count(path) for path in odd] == [1] * len(odd)


@pytest.mark.parametrize(
    ("files", "data", "cause"),
    [
        ({}, "nowhere", "no such file or folder"),
        ({"a.tar.xz": b"text"}, "a.tar.xz", "not a whole tar archive"),
        ({"other": b""}, ".", "it has no mozilla/announce/*/*.yml"),
        (upstream(), ".", "no high or critical CVE of 2023, 2024, 2025"),
        (upstream() | {"out/mine": b""}, ".", "already exists"),
    ],
)
def test_bad_input_is_one_line_and_leaves_nothing(tmp_path, files, data, cause):
    before = set(write(files, tmp_path).rglob("*"))
    result = CliRunner().invoke(main, ["advisories", str(tmp_path / "out"), "--data", str(tmp_path / data)])
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert cause in result.stderr
    assert set(tmp_path.rglob("*")) == before
