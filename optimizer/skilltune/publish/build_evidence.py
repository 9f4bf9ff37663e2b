"""Builds a pack's evidence from a run. No task, transcript, address or edit's reason goes into it."""

import json
import math
import re
from collections import Counter
from statistics import NormalDist
from typing import Any

from skilltune.agents.program.presets import PRESETS
from skilltune.models import TOKENIZER, count_tokens
from skilltune.publish.eligibility import why_no_win
from skilltune.publish.evidence import (
    FORMAT,
    AgentFacts,
    PackEvidence,
    PointerFacts,
    ScoreChange,
    ScoreInterval,
    SdkFacts,
    SkillFacts,
    SplitEvidence,
    SuiteFacts,
)
from skilltune.publish.files import digest, digest_of_files
from skilltune.publish.layout import patch_path
from skilltune.publish.skill import PublishedSkill
from skilltune.skill.frontmatter import pointer_to
from skilltune.store import Comparison, Difference
from skilltune.store.run_reader import RunRecord
from skilltune.store.run_records import RunInputs, describe_agent
from skilltune.tasks import SPLITS, Split
from skilltune.verdict.headline import describe_verdict, is_cut
from skilltune.workspace.agent_models import numbered

_Z = NormalDist().inv_cdf(0.975)
_DIGITS = 6  # machines disagree in a float's last ones
_FOLDERS = re.compile(r"(?:(?<=^local:)(?=.*\.gguf$)|(?:^|(?<=[:/]))(?=[/~]|[A-Z]:\\)).*[/\\]", re.I)


def build_evidence(record: RunRecord, skill: PublishedSkill, patch: bytes) -> PackEvidence:
    """The evidence for a run's skill, with an empty version, since that is chosen from the rest."""
    inputs, result, start = record.inputs, record.result, record.start_files
    commit = record.final_candidate.commit if record.final_candidate else inputs.base
    reason = why_no_win(result)
    warnings = [f"This skill is not a confirmed improvement. {describe_verdict(result)}"] if reason else []
    warnings += [f"It fails skilltune's lint: {problem.message}." for problem in skill.errors]
    warnings += [
        f"It was measured with its authors' own {role} {name}, which `skilltune eval` does not use."
        for role, name in inputs.own.items()
        if role != "proposer"
    ]
    sdk = SdkFacts(
        packages=start.sdk.import_names,
        commit=inputs.base,
        needs_changes=bool(patch),
        patch=patch_path(skill.name) if patch else None,
        patch_digest=digest(patch) if patch else None,
    )
    command = f"skilltune eval --split test --ref {commit}"
    if inputs.no_skill:
        command = f"{command} && {command} --no-skill"
    elif commit != inputs.base:
        command += f" --against {inputs.base}"
    comparison = result.test or result.gate
    return PackEvidence(
        format=FORMAT,
        name=skill.name,
        version="",
        description=skill.description,
        outcome=result.outcome,
        confirmed=not reason,
        verdict=describe_verdict(result),
        warnings=tuple(dict.fromkeys(warnings)),
        run=record.id,
        skilltune=inputs.version,
        commit=commit,
        start_commit=inputs.base,
        start_was_uncommitted=inputs.base != inputs.head,
        skill=SkillFacts(
            digest=digest_of_files(skill.files),
            tokens=count_tokens(skill.text),
            measured_tokens=result.skill_tokens.after,
            cap=start.max_tokens,
            tokenizer=TOKENIZER,
            frontmatter_mended=skill.is_mended,
        ),
        agent=_agent(record, skill),
        sdk=sdk if sdk.packages else None,
        suite=SuiteFacts(
            hash=inputs.suite_hash,
            tasks={split: sum(task.split == split for task in inputs.tasks) for split in SPLITS},
            uses=result.uses,
            judge=_judge(inputs),
            templates=comparison.templates if comparison else None,
        ),
        # The gate of a run that ends in a cut judged another candidate.
        gate=None if is_cut(result) else _held_out(record, "val", result.gate),
        test=_held_out(record, "test", result.test),
        command=command,
        claim=None if reason else result.claim,
        baseline=result.baseline,
        handed_off=inputs.config.handed_off,
    )


def public_name(model: str) -> str:
    """A model's name without the folders of its file, if it is a file."""
    return _FOLDERS.sub("", model, count=1)


def with_interval(score: float, group_sizes: list[int]) -> ScoreInterval:
    """A score with Wilson's interval, as if each group passed or failed as one, which errs on the wide side."""
    count = sum(group_sizes) ** 2 / sum(size**2 for size in group_sizes)
    centre = (score * count + _Z**2 / 2) / (count + _Z**2)
    margin = _Z * math.sqrt(count * score * (1 - score) + _Z**2 / 4) / (count + _Z**2)
    return _rounded(score, max(0.0, centre - margin), min(1.0, centre + margin))


def _public_names(inputs: RunInputs) -> dict[str, str]:
    """Each model's public name. Files in different folders may share one, so they are numbered anew."""
    names = numbered(public_name(re.sub(r" \(\d+\)$", "", model)) for model in inputs.models)
    return dict(zip(inputs.models, names, strict=True))


def _agent(record: RunRecord, skill: PublishedSkill) -> AgentFacts:
    inputs, agent, public = record.inputs, record.inputs.config.agent, _public_names(record.inputs)
    names, temperatures = public.values(), list[float | None]()
    for model, settings in zip(inputs.models, agent.models.values(), strict=True):
        # A model may have refused the config's, and a program may have sent several of its own.
        used = {sent.temperature for sent in record.sent if sent.model == model} or {settings.temperature}
        temperatures.append(used.pop() if len(used) == 1 else None)
    file = PRESETS[agent.preset].instructions_file if agent.pointer and agent.preset and inputs.program else ""
    return AgentFacts(
        model=describe_agent(list(names), inputs.own),
        program=inputs.program,
        max_turns=agent.max_turns,
        temperature=temperatures[0] if len(set(temperatures)) == 1 else dict(zip(names, temperatures, strict=True)),
        sent=tuple(sent.model_copy(update={"model": public[sent.model]}) for sent in record.sent),
        pointer=PointerFacts(file=file, line=pointer_to(skill.text)) if file else None,
    )


def _judge(inputs: RunInputs) -> str | None:
    was_used = "scorer" not in inputs.own and any(task.match == "judge" for task in inputs.tasks)
    return public_name(inputs.config.judge.model) if inputs.config.judge and was_used else None


def _held_out(record: RunRecord, split: Split, comparison: Comparison | None) -> SplitEvidence | None:
    if not comparison:
        return None
    units = {task.id: task.unit for task in record.inputs.tasks}
    sizes = list(Counter(units[pair.after.task] for pair in record.pairs(split)).values())
    return SplitEvidence(
        groups=len(sizes),
        models={_public_names(record.inputs)[model]: _change(own, sizes) for model, own in comparison.models.items()},
        **dict(_change(comparison, sizes)),
        **comparison.model_dump(include={"tasks", "p_value", "better", "worse", "dropped", "rounds", "triggering"}),
        **_to_digits(
            comparison.model_dump(include={"forfeited", "kinds", "interval_by_kind", "no_skill", "pointer", "effort"})
        ),
    )


def _change(figures: Difference, group_sizes: list[int]) -> ScoreChange:
    return ScoreChange(
        before=with_interval(figures.before, group_sizes),
        after=with_interval(figures.after, group_sizes),
        difference=_rounded(figures.after - figures.before, figures.low, figures.high),
    )


def _to_digits(figures: dict[str, Any]) -> dict[str, Any]:
    rounded: dict[str, Any] = json.loads(json.dumps(figures), parse_float=lambda text: round(float(text), _DIGITS))
    return rounded


def _rounded(score: float, low: float, high: float) -> ScoreInterval:
    return ScoreInterval(score=round(score, _DIGITS), low=round(low, _DIGITS), high=round(high, _DIGITS))
