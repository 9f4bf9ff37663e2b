"""The short form of `reflect`: a model reads related failures, and makes a few bounded edits in one reply."""

import re
from collections.abc import Callable, Iterator
from typing import Self

from skilltune.errors import BudgetSpentError, InfrastructureError, SkilltuneError, StoppedError, UnusableEditError
from skilltune.models import ContextOverflowError, Hints, Message, Model, count_tokens, is_local
from skilltune.proposers.base import Brief, ConfiguredProposer, ProposerSetup
from skilltune.proposers.reflect_format import (
    API_FIELDS,
    MOST_CHANGES,
    ProposedChange,
    api_change,
    parse_reply,
    reply_schema,
)
from skilltune.proposers.summary import ABOUT_THE_DESCRIPTION, BriefSummary, summarise
from skilltune.sdk import symbols_used
from skilltune.skill import (
    AddBlock,
    Block,
    Candidate,
    Change,
    DropBlock,
    Edit,
    RewriteBlock,
    RewriteDocstring,
    Start,
    revised_sdk,
    split_blocks,
)
from skilltune.skill.frontmatter import read_frontmatter
from skilltune.skill.targets.description import description_change
from skilltune.store import Rollout
from skilltune.workspace import Config, Scope

MOST_NEW_TOKENS = 400
MOST_FAILURES = 3
MOST_SYMBOLS = 12

INSTRUCTIONS = f"""\
You improve the documentation that a coding agent reads before it uses a Python SDK. It failed, or wasted effort \
on, the tasks below. Find what they have in common, and cure it with the smallest edit. Reply with one JSON object:
{{"reason": "one sentence", "edits": [{{"action": "add", "target": "B2", "text": "..."}}]}}
Make at most {MOST_CHANGES} edits, with at most {MOST_NEW_TOKENS} tokens of text in all. The actions:
- add: a new Markdown block after the target block
- rewrite: replace the target block with the text
- drop: remove the target block
- docstring: replace the whole docstring of the target symbol, if any are listed"""

DESCRIPTION_INSTRUCTIONS = (
    f"- description: replace the skill's whole description with the text. {ABOUT_THE_DESCRIPTION}"
)
ONLY_THE_SDK = "The skill's blocks may not be changed in this run."
API_INSTRUCTIONS = """\
These actions change the target symbol's signature, and its old spelling keeps working. Those that name a parameter \
take it as "parameter":
- alias, rename: the text is another name for it; only a rename shows in the documentation, and no method is renamed
- alias_keyword, rename_keyword: the text is another name for the parameter; only an optional one of a function \
or constructor is renamed
- export: the text is a module that should also have it
- one_or_many: the parameter accepts one item or a list; the text is what it takes today, "one" or "many"
- default: the text is the default that several functions beside it already give that parameter
- annotate: the text is the type of the parameter, or of "return", which the SDK's tests must bear out
- point_to: the text is a dotted name that agents wrongly try; its error will name the symbol"""


def can_research(config: Config) -> bool:
    """Whether `reflect` works as a researcher, which takes more than a small local model and more than one reply."""
    return not is_local(config.proposer.model or "") and config.proposer.max_turns > 1


class ReflectProposer(ConfiguredProposer):
    """Asks the proposer's model for an edit."""

    name = "reflect"
    prior_success_rate = 0.35
    is_concurrent = True
    needs_model = True

    def __init__(self, start: Start, model: Callable[[], Model], scope: Scope) -> None:
        self._start = start
        self._model = model
        self._scope = scope
        self._was_refused = False

    @classmethod
    def missing_setting(cls, config: Config) -> str | None:
        return None if config.proposer.model else "'model' must be set"

    @classmethod
    def from_config(cls, setup: ProposerSetup) -> Self | None:
        return None if can_research(setup.config) else cls(setup.start, setup.model, setup.config.scope)

    def propose(self, brief: Brief) -> Edit | None:
        if self._was_refused:
            return None
        blocks, docstrings = _labelled(brief.candidate), self._relevant_docstrings(brief)
        sdk, scope = revised_sdk(self._start.sdk, brief.candidate.edits), self._scope
        description = read_frontmatter(brief.candidate.skill).description or ""
        # What changes least comes first, for the sake of prefix caches.
        lasting = [
            INSTRUCTIONS,
            *([DESCRIPTION_INSTRUCTIONS] if scope.description else []),
            *([API_INSTRUCTIONS] if scope.signatures else []),
            *([] if scope.skill else [ONLY_THE_SDK]),
            *(["# The description", description] if scope.description else []),
            "# The skill",
            *_as_rendered(brief.candidate),
        ]
        passing = [
            *(["# Docstrings"] if docstrings else []),
            *(f"[{name}] {sdk.symbols[name].signature}\n{text}" for name, text in docstrings.items()),
            self._summary(brief).as_text(),
        ]
        messages = [
            Message(role="system", content="\n\n".join(lasting)),
            Message(role="user", content="\n\n".join(passing)),
        ]
        model = self._model()
        try:
            reply = model.complete(messages, Hints(json_schema=reply_schema(list(blocks), list(docstrings), scope)))
        except SkilltuneError as error:
            raise self._failure(error) from None
        return self._edit_in(reply.text, brief)

    def _failure(self, error: SkilltuneError) -> Exception:
        """What to raise for a failed call. A spent account ends only this proposer: the agent may have another."""
        if isinstance(error, BudgetSpentError | StoppedError):
            return error
        self._was_refused = not isinstance(error, ContextOverflowError | InfrastructureError)
        return UnusableEditError(f"the model gave no reply: {error}")

    def _summary(self, brief: Brief) -> BriefSummary:
        """A few failures, each with the first error that its code met, which the grade's own words may lack."""
        cases = tuple(case.model_copy(update={"rollout": _with_its_cause(case.rollout)}) for case in brief.failures)
        shown = brief.model_copy(update={"failures": cases})
        return summarise(shown, most_failures=MOST_FAILURES, max_tokens=self._start.max_tokens)

    def _edit_in(self, reply: str, brief: Brief) -> Edit:
        proposal, blocks, docstrings = parse_reply(reply), _labelled(brief.candidate), self._relevant_docstrings(brief)
        changes = tuple(self._change(proposed, brief.candidate, blocks, docstrings) for proposed in proposal.edits)
        edit = self._summary(brief).edit(changes, self.name, " ".join(proposal.reason.split())[:200])
        if count_tokens(edit.new_text) > MOST_NEW_TOKENS:
            raise UnusableEditError(f"it writes more than {MOST_NEW_TOKENS} tokens")
        return edit

    def _relevant_docstrings(self, brief: Brief) -> dict[str, str]:
        """The docstrings to show, first those that the failures reach for, in a fixed order for prefix caches."""
        if not (self._scope.docstrings or self._scope.signatures):
            return {}
        cases = (*brief.failures, *brief.wasteful)
        programs = [code for case in cases for code in (case.task.solution or "", *case.rollout.code)]
        used = [name for code in programs for name in symbols_used(self._start.sdk, code)]
        shown = list(dict.fromkeys([*used, *brief.candidate.docstrings]))[:MOST_SYMBOLS]
        return {name: text for name, text in brief.candidate.docstrings.items() if name in shown}

    def _change(
        self, proposed: ProposedChange, candidate: Candidate, blocks: dict[str, Block], docstrings: dict[str, str]
    ) -> Change:
        target = proposed.target.strip("[] ")
        if proposed.action in API_FIELDS:
            return api_change(proposed, target)
        if proposed.action == "description":
            return description_change(candidate.source, proposed.text)
        if proposed.action == "docstring":
            if target not in docstrings:
                raise UnusableEditError(f"{target!r} is not a docstring that it may edit")
            return RewriteDocstring(symbol=target, before=docstrings[target], text=proposed.text)
        block = blocks.get(target.upper())
        if proposed.action == "add":
            return AddBlock(text=proposed.text, after=block.id if block else None)
        if block is None or not self._start.is_plain(block):
            raise UnusableEditError(f"{target!r} is not a block that it may edit")
        return (
            DropBlock(block=block.id) if proposed.action == "drop" else RewriteBlock(block=block.id, text=proposed.text)
        )


def _labelled(candidate: Candidate) -> dict[str, Block]:
    return {f"B{number}": block for number, block in enumerate(candidate.blocks, 1)}


def _as_rendered(candidate: Candidate) -> Iterator[str]:
    """The blocks that the agent read, with labels on those that stand so in the source."""
    unseen = _labelled(candidate)
    for block in split_blocks(candidate.body):
        label = next((label for label, own in unseen.items() if own.text.split() == block.text.split()), "")
        yield f"[{label}]\n{unseen.pop(label).text}" if label else block.text


def _with_its_cause(rollout: Rollout) -> Rollout:
    outputs = "\n".join(message.content for message in rollout.transcript[2:] if message.role == "user")
    raised = (re.search(rf"(?m)^[\w.]*{re.escape(kind)}\b.*", outputs) for kind in rollout.quality.errors)
    cause = next((f"{found[0].strip():.300}" for found in raised if found), "")
    is_known = not cause or cause.rpartition(": ")[2] in rollout.problem
    return rollout if is_known else rollout.model_copy(update={"problem": f"{rollout.problem}, after {cause}"})
