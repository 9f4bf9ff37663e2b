import shutil

from tests.skilltune.publish.tuned import contents


def test_the_tag_marks_the_measured_commit_and_nothing_else_moves(tuned, out):
    tuned.write("staged.txt", "mine")
    tuned.git("add", "staged.txt")
    tuned.git("config", "user.useConfigOnly", "true")
    questions = [("status", "--porcelain"), ("diff", "--cached"), ("branch", "--verbose")]
    before = [tuned.git(*question) for question in questions]
    assert tuned.publish("--out", out)["tag"] == "abacus--v1.0.0"
    assert tuned.git("cat-file", "-t", "abacus--v1.0.0") == "tag\n"
    assert tuned.git("rev-parse", "abacus--v1.0.0^{commit}").strip() == tuned.result["commits"][-1]
    assert [tuned.git(*question) for question in questions] == before


def test_the_version_follows_the_content(tuned, out):
    tuned.publish("--out", out)
    first, tag = contents(out), tuned.git("rev-parse", "abacus--v1.0.0")
    assert tuned.cli("publish", "--out", str(out)).stdout.startswith("Up to date: abacus 1.0.0")
    assert contents(out) == first
    tuned.later_run()
    assert tuned.publish("--out", out)["version"] == "1.0.1"
    tuned.later_run(files={"references/new.md": "New."})
    assert tuned.publish("--out", out)["version"] == "1.1.0"
    assert tuned.publish(tuned.result["run"], "--out", out)["version"] == "1.2.0"
    assert '"version": "1.2.0"' in (out / ".claude-plugin/marketplace.json").read_text()
    assert tuned.git("rev-parse", "abacus--v1.0.0") == tag


def test_a_clones_tags_or_the_folder_alone_remember_the_version(tuned, out, tmp_path):
    tuned.publish("--out", out, "--version", "2.9.0")
    tuned.git("clone", "-q", "..", str(tmp_path / "clone"))
    shutil.copytree(tuned.root / "runs", tmp_path / "clone/python/runs")
    clone = tuned.at(tmp_path / "clone/python")
    clone.publish("--out", tmp_path / "new")
    assert contents(tmp_path / "new") == contents(out)
    clone.later_run(files={"references/new.md": "New."})
    assert clone.publish("--out", tmp_path / "newer")["version"] == "2.10.0"

    tuned.git("tag", "--delete", "abacus--v2.9.0")
    assert tuned.publish("--out", tmp_path / "newer")["version"] == "2.11.0"


def test_a_chosen_version_is_never_lower_or_reused(tuned, out):
    assert "three numbers" in tuned.refusal("--out", out, "--version", "1.2")
    for _ in range(2):
        assert tuned.publish("--out", out, "--version", "0.10.0")["version"] == "0.10.0"
    assert "lower than 0.10.0" in tuned.refusal("--out", out, "--version", "0.9.0")
    tuned.later_run(files={"references/new.md": "New."})
    assert "with other content" in tuned.refusal("--out", out, "--version", "0.10.0", "--force", "--overwrite")


def test_someone_elses_tag_is_passed_and_not_moved(tuned, out):
    for tag in ("abacus--v1.0.0", "abacus--very-old", "v7.0.0"):
        tuned.git("tag", tag)
    assert tuned.publish("--out", out)["version"] == "1.1.0"
    assert tuned.git("rev-parse", "abacus--v1.0.0") == tuned.git("rev-parse", "main")
