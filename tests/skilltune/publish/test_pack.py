import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
import zipfile
from contextlib import closing
from itertools import product

import pytest
from markdown_it import MarkdownIt
from scipy.stats import binomtest

from skilltune.models import count_tokens
from skilltune.publish.build_evidence import public_name, with_interval
from skilltune.publish.evidence import PackEvidence, read_versioned
from skilltune.publish.readme import render_readme
from skilltune.store import RunStore
from skilltune.store.run_reader import read_run
from skilltune.workspace.releases import ReleaseRepository
from tests.skilltune.publish.tuned import CRLF_SDK, KEY, contents
from tests.skilltune.support.project import SDK, make_tasks


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {entry.filename: (archive.read(entry), entry.external_attr >> 16 & 0o777) for entry in archive.filelist}


def test_the_pack_holds_the_measured_skill_in_every_form(tuned, out):
    tuned.write("skills/abacus/SKILL.md.j2", "Edited since the run.")
    shown = tuned.cli("publish", "--out", str(out)).stdout
    assert f"Published abacus 1.0.0, from the run {tuned.result['run']}" in shown
    assert "git push origin abacus--v1.0.0" in shown

    skill = contents(out / "skills/abacus")
    modes = {path: mode for path, (_, mode) in skill.items()}
    assert modes == {"SKILL.md": 0o644, "references/größe.md": 0o644, "scripts/add.sh": 0o755}
    assert skill["SKILL.md"][0] == (tuned.root / "runs" / tuned.result["run"] / "skill/SKILL.md").read_bytes()
    assert unzipped((out / "abacus.skill").read_bytes()) == {f"abacus/{path}": file for path, file in skill.items()}
    (entry,) = json.loads((out / ".well-known/agent-skills/index.json").read_text())["skills"]
    archive = (out / ".well-known/agent-skills" / entry["url"]).read_bytes()
    assert entry["digest"] == f"sha256:{hashlib.sha256(archive).hexdigest()}"
    assert unzipped(archive) == skill


def test_the_evidence_says_what_was_sent_whatever_the_config_asked(tuned, out):
    with closing(RunStore(tuned.root / "runs" / tuned.result["run"])) as store:
        inputs = store.inputs.get()
        agent = inputs.config.agent.model_copy(update={"temperature": 0.0})  # as if the model had refused it
        store.inputs.put(inputs.model_copy(update={"config": inputs.config.model_copy(update={"agent": agent})}))
    agent = tuned.publish("--out", out)["evidence"]["agent"]
    how = {"model": "openai/scripted", "api": "chat completions", "route": "direct", "changed": []}
    assert agent["sent"] == [how | {"effort": None, "thinking_budget": None, "reply_tokens": 8192, "temperature": None}]
    assert agent["temperature"] is None
    assert "API, direct; effort unset, reply limit 8,192, temperature unset |" in (out / "README.md").read_text()


def test_the_evidence_is_the_runs(tuned, out):
    published = tuned.publish("--out", out)
    evidence = json.loads((out / "evidence/abacus/evidence.json").read_text())
    start, commit = tuned.git("rev-parse", "main", tuned.result["branch"]).split()
    assert evidence == published["evidence"]
    assert (evidence["format"], evidence["confirmed"], evidence["warnings"]) == (3, True, [])
    assert (evidence["agent"]["model"], evidence["sdk"]["commit"]) == ("openai/scripted", start)
    assert evidence["skill"]["tokens"] == count_tokens((out / "skills/abacus/SKILL.md").read_text())
    assert evidence["command"] == f"skilltune eval --split test --ref {commit} --against {start}"
    difference = {"score": 1, "low": tuned.result["test"]["low"], "high": tuned.result["test"]["high"]}
    assert evidence["test"]["difference"] == pytest.approx(difference, abs=1e-6)
    readme = (out / "README.md").read_text()
    assert "| 4 sealed | 0.0% (0.0 to 49.0) | 100.0% (51.0 to 100.0) | +100.0 points (" in readme
    with read_run(tuned.root / "runs", None) as record:
        assert evidence["suite"]["hash"] == record.inputs.suite_hash
    assert "Whether agents load it from its description was not measured." in readme
    assert all(fact in readme for fact in (evidence["command"], evidence["suite"]["hash"], "## SDK changes needed"))


def test_a_scores_interval_counts_a_group_once():
    wilson = binomtest(3, 10).proportion_ci(method="wilson")
    for sizes in ([1] * 10, [5] * 10):
        interval = with_interval(0.3, sizes)
        assert (interval.low, interval.high) == pytest.approx(tuple(wilson), abs=1e-6)
    assert with_interval(0.3, [41] + [1] * 9).high > 0.8


def test_no_byte_gives_away_a_secret(tuned, original, out):
    tuned.publish("--out", out, "--install", "--into-package")
    folders = (out, tuned.root.parent / ".agents", tuned.root / "src/abacus/.agents")
    everything = [data for folder in folders for data, _ in contents(folder).values()]
    everything += [file for data in everything if data[:2] == b"PK" for file, _ in unzipped(data).values()]
    secrets = [KEY, "127.0.0.1", "example.invalid", "@localhost", "an answer key", "A reason", "abacus.compute"]
    secrets += [str(original.root.parents[1]), sys.executable]
    secrets += [task[part] for task in make_tasks() for part in ("id", "prompt", "solution")]
    assert [secret for secret in secrets if any(secret.encode() in data for data in everything)] == []


def test_a_key_in_one_of_the_skills_files_is_refused(tuned, out, monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", KEY)
    tuned.later_run(files={"assets/settings.ini": f"key = {KEY}"})
    refusal = tuned.refusal("--out", out, "--force")
    assert "assets/settings.ini: would publish the value of ACME_API_KEY" in refusal
    assert KEY not in refusal


@pytest.mark.parametrize(
    ("model", "public"),
    [
        ("local:/home/me/tiny.gguf", "local:tiny.gguf"),
        ("local:../me/tiny.gguf", "local:tiny.gguf"),
        ("hosted_vllm//srv/me/tiny", "hosted_vllm/tiny"),
        ("openrouter/acme/tiny:free", "openrouter/acme/tiny:free"),
        ("local:1.7B", "local:1.7B"),
    ],
)
def test_a_models_name_holds_no_folder(model, public):
    assert public_name(model) == public


def test_the_readme_keeps_a_description_as_text(tuned, out):
    description = "# 1. <script>x</script> [a](http://b) ![c](d) `e` *f* | &amp; {{ 7 * 7 }} \\"
    tuned.later_run(skill=lambda text: text.replace("Does sums.", f"'{description}'"))
    tuned.publish("--out", out)
    paragraph = MarkdownIt().parse((out / "README.md").read_text())[4]
    assert [(child.type, child.content) for child in paragraph.children] == [("text", description)]


def test_the_same_run_gives_the_same_bytes_anywhere(tuned, original, out, tmp_path):
    tuned.publish("--out", out)
    shutil.copytree(original.root.parent, tmp_path / "elsewhere")
    settings = tmp_path / "gitconfig"
    settings.write_text("[diff]\nnoprefix\nsuppressBlankEmpty\ncontext = 1\n[color]\nui = always\n[tag]\ngpgSign\n")
    subprocess.run(
        [sys.executable, "-m", "skilltune", "publish", "--out", "../../other name"],
        cwd=tmp_path / "elsewhere/python",
        env=os.environ | {"TZ": "Pacific/Auckland", "GIT_CONFIG_GLOBAL": str(settings)},
        umask=0o077,
        check=True,
    )
    assert contents(tmp_path / "other name") == contents(out)


@pytest.mark.parametrize("commit_is_gone", [False, True])
def test_the_patch_applies_to_the_stated_commit(tuned, out, commit_is_gone):
    tuned.git("branch", "-D", tuned.result["branch"])
    if commit_is_gone:
        tuned.git("gc", "--quiet", "--prune=now")
    published = tuned.publish("--out", out)
    assert (published["tag"] is None) == commit_is_gone
    assert ("no longer has the measured commit" in " ".join(published["notes"])) == commit_is_gone
    sdk = published["evidence"]["sdk"]
    tuned.git("checkout", "-q", sdk["commit"])
    tuned.git("-C", "..", "apply", str(out / sdk["patch"]))
    assert tuned.git("status", "--porcelain") == " M python/src/abacus/__init__.py\n"
    expected = CRLF_SDK.replace("Adds up.", "Use total to add up.").replace(
        "Highest minus lowest.", "The range: highest minus lowest."
    )
    assert (tuned.root / "src/abacus/__init__.py").read_bytes() == expected.encode()


def test_a_patch_adds_removes_and_carries_binary_files(project):
    before = {"src/abacus/__init__.py": SDK.encode()}
    after = {"src/abacus/__init__.py": None, "src/abacus/a größe.py": b"x = 1", "src/abacus/table": b"\0\xff"}
    repository = ReleaseRepository(project.root)
    patch = repository.patch(repository.tree_of(before), repository.tree_of(after), list(after))
    subprocess.run(["git", "apply"], input=patch, cwd=project.root, check=True)
    applied = {f"src/abacus/{path}": file[0] for path, file in contents(project.root / "src/abacus").items()}
    assert applied == {path: content for path, content in after.items() if content}


def test_evidence_of_the_first_format_keeps_the_digest_that_its_pack_lists(tuned, out):
    evidence = tuned.publish("--out", out)["evidence"] | {"format": 1}
    del evidence["suite"]["templates"]
    for split, key in product(("gate", "test"), ("forfeited", "kinds", "interval_by_kind", "no_skill")):
        del evidence[split][key]
    (out / "old.json").write_text(json.dumps(evidence))
    del evidence["version"]
    listed = hashlib.sha256(json.dumps(evidence, sort_keys=True).encode()).hexdigest()
    old = read_versioned(out / "old.json", PackEvidence)
    assert old.content_digest == f"sha256:{listed}"
    assert "no skill at all was not measured" in render_readme([old], "pack", [])
