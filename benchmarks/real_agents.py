"""One model on the advisories' sealed lookups and fan-outs, in three arms.

    python -m benchmarks.real_agents FOLDER --data DIR [tools] [start] [tuned]

tools: it calls one search tool. start: it writes siftkit code with the starting skill. tuned: the same after
`skilltune run`. FOLDER gets the workspace and each finished step's JSON, which is read and not run again.
"""

import json
import re
import subprocess
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from statistics import fmean
from typing import Any

import click
from pydantic import JsonValue

from evals.real.build import build_advisories
from evals.real.lookups import HELD_OUT_KIND
from evals.real.publishers import read_advisories
from evals.real.workspace import TOOL_CALLER
from skilltune.cli.output import printing_result
from skilltune.errors import InputError, SkilltuneError
from skilltune.store import open_run
from skilltune.tasks import Task, load_tasks

ARMS = ("tools", "start", "tuned")
MODEL = "local:1.7B"


def _prepare(workspace: Path, data: Path, model: str, api_base: str | None, rollouts: int) -> None:
    agent = f"model = {json.dumps(model)}" + (f"\napi_base = {json.dumps(api_base)}" if api_base else "")
    configs = (workspace / "skilltune.toml", workspace / TOOL_CALLER / "skilltune.toml")
    if not workspace.exists():
        build_advisories(workspace, read_advisories(data))
        for config in configs:
            config.write_text(config.read_text().replace(f'model = "{MODEL}"', agent))
    if not all(agent in config.read_text() for config in configs):
        raise InputError("its arms were run with another model; name a new folder", file=workspace.parent)
    configs[0].write_text(re.sub(r"(?m)^rollouts = \d+", f"rollouts = {rollouts}", configs[0].read_text()))


def _step(kept: Path, workspace: Path, *arguments: str) -> Any:
    if not kept.exists():
        command = [sys.executable, "-m", "skilltune", *arguments, "--json"]
        done = subprocess.run(command, cwd=workspace, stdout=subprocess.PIPE, text=True, check=False)
        if done.returncode:
            raise SkilltuneError(f"`skilltune {' '.join(arguments)}` failed in {workspace}")
        kept.write_text(done.stdout)
    return json.loads(kept.read_text())


def _arm(arm: str, folder: Path) -> dict[str, Any]:
    workspace = folder / "workspace"
    tasks = {task.id: task for task in load_tasks(workspace / "evals/tasks.jsonl").values()}
    ref, tuning = [], None
    if arm == "tools":
        workspace /= TOOL_CALLER
    if arm == "tuned":
        run = _step(folder / "run.json", workspace, "run")
        tuning = {key: run[key] for key in ("outcome", "rollouts", "seconds", "usage", "gate", "test")}
        # Without a win, a user is left with the start.
        ref = ["--ref", run["branch"]] if run["branch"] else []
    evaluation = _step(folder / f"{arm}.json", workspace, "eval", "--split", "test", *ref)
    with closing(open_run(workspace / "runs", evaluation["run"])) as store:
        rollouts = [store.rollout(row.number) for row in store.rollout_rows()]
    scored = [result for result in evaluation["results"] if result["score"] is not None]
    usage = evaluation["usage"]
    by_kind = _means(scored, 0)
    return {
        "accuracy": evaluation["score"],
        "held_out_kind": by_kind.get(HELD_OUT_KIND),
        "any_form": fmean(mentioned(tasks[r.task], r.answer) for r in rollouts if r.score is not None),
        "tasks": len(scored),
        "tokens": usage["prompt_tokens"] + usage["reply_tokens"],
        "reply_tokens": usage["reply_tokens"],
        "seconds": evaluation["seconds"],
        "by_kind": by_kind,
        "by_vendor": _means(scored, 1),
        "tuning": tuning,
    }


def _means(results: Sequence[dict[str, Any]], part: int) -> dict[str, float]:
    """An id is <kind>-<vendor>-<number>."""
    names = [result["id"].split("-")[part] for result in results]
    return {name: fmean(r["score"] for r, n in zip(results, names, strict=True) if n == name) for name in names}


def mentioned(task: Task, answer: JsonValue) -> float:
    """The share of the right values that the answer holds anywhere: the most that its wording can have cost."""
    text = json.dumps(answer).replace("\\n", " ")
    rows = [list(a.values()) if isinstance(a, dict) else a if isinstance(a, list) else [a] for a in task.answers]
    return fmean(
        any(re.search(rf"(?<![\w.]){re.escape(str(value))}(?!\.?\w)", text) for value in alternatives)
        for alternatives in zip(*rows, strict=True)
    )


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(path_type=Path))
@click.argument("arms", type=click.Choice(ARMS), nargs=-1)
@click.option("--data", type=click.Path(path_type=Path), required=True, help="The archive, its folder, or its files.")
@click.option("--model", default=MODEL, show_default=True)
@click.option("--api-base")
@click.option("--rollouts", type=click.IntRange(1), default=200, show_default=True, help="The budget for tuning.")
@click.option("--json", "as_json", is_flag=True)
def main(
    folder: Path, arms: tuple[str, ...], data: Path, model: str, api_base: str | None, rollouts: int, as_json: bool
) -> None:
    with printing_result(as_json):
        _prepare(folder / "workspace", data, model, api_base, rollouts)
        wanted = [arm for arm in ARMS if arm in (arms or ARMS) or (folder / f"{arm}.json").exists()]
        results = {arm: _arm(arm, folder) for arm in wanted}
        if as_json:
            print(json.dumps(results, indent=2))
            return
        print("| arm | accuracy | kind not trained on | in any form | tokens | seconds |\n" + "| --- " * 6 + "|")
        for arm, result in results.items():
            name = f"{arm} ({result['tuning']['outcome']})" if result["tuning"] else arm
            shares = (result[key] for key in ("accuracy", "held_out_kind", "any_form"))
            cells = " | ".join("not scored" if share is None else f"{share:.1%}" for share in shares)
            print(f"| {name} | {cells} | {result['tokens']:,} | {result['seconds']:.0f} |")


if __name__ == "__main__":
    main()
