"""The source of drafts behind `tasks --since`."""

import ast
import time
from contextlib import closing

from skilltune.errors import InputError
from skilltune.onboarding.drafting.drafts import DraftingContext, Drafts
from skilltune.onboarding.drafting.examples import Step, compared, documented_examples, examples_in_tests
from skilltune.onboarding.drafting.from_examples import ExampleDrafter
from skilltune.onboarding.drafting.from_model import model_drafts
from skilltune.onboarding.drafting.from_scripts import seeded
from skilltune.onboarding.drafting.programs import ProgramExtractor, Script
from skilltune.onboarding.drafting.release.api_changes import api_findings
from skilltune.onboarding.drafting.release.differences import Finding, ReleaseChanges, merged
from skilltune.onboarding.drafting.release.old_examples import compare_examples
from skilltune.onboarding.drafting.release.old_version import old_version
from skilltune.onboarding.drafting.runner import ExampleRunner
from skilltune.workspace import Repository, Workspace


class ReleaseSource:
    """Drafts tasks on what changed since a ref, and keeps the `changes` for the result."""

    def __init__(self, workspace: Workspace, ref: str) -> None:
        """Refuses a bad ref before anything is made or paid for."""
        if not workspace.sdk_folders:
            raise workspace.problem("sdk.path", "--since compares versions of a Python SDK, and the config names none")
        try:
            Repository(workspace.root).resolve(ref)
        except InputError as error:
            raise InputError(f"--since: {error}") from None
        self._ref = ref
        self._unchanged = set[str]()  # code that was there before and still works, so teaches nothing of the release
        self.changes: ReleaseChanges | None = None

    def __call__(self, context: DraftingContext) -> Drafts:
        """Finds the changes at once, so that this does not use up the time for drafting. A model gets them as leads."""
        findings = self._find(context)
        context.progress.begin("Drafting tasks", context.room())
        if findings and context.model:
            return model_drafts(context, [f"Since {self._ref}. {difference.lead}" for difference in merged(findings)])
        return self._from_examples(context, {symbol for finding in findings for symbol in finding.symbols})

    def _from_examples(self, context: DraftingContext, topics: set[str]) -> Drafts:
        """Drafts from the examples and tests of the changed symbols, where they are new or do something else now."""
        for step in (step for test in examples_in_tests(context.environment, self._ref) for step in test.steps):
            self._unchanged.update(map(ast.unparse, (step.statement, *compared(step.statement))))
        with closing(ExampleRunner(context.environment)) as runner:
            yield from ExampleDrafter(context, runner, topics, self._unchanged).drafts()

    def _find(self, context: DraftingContext) -> list[Finding]:
        began, environment = time.monotonic(), context.environment
        context.progress.begin("Reading the old version")
        old, sdk = old_version(environment, self._ref), environment.start.sdk
        findings = list(api_findings(old.sdk, sdk))
        examples = list(documented_examples(environment, old.sdk, self._ref))
        extractor = ProgramExtractor(old.sdk, examples)
        scripts = [(example, seeded(script)) for example in examples if (script := extractor.script(example))]
        context.progress.begin("Running the old examples", len(scripts))
        with closing(ExampleRunner(environment, old.candidate)) as earlier:
            imports = Script({}, (), tuple(Step(ast.parse(f"import {name}").body[0]) for name in sdk.module_names))
            old_code_ran = bool((run := earlier.run(imports)) and not any(result.error for result in run.results))
        found = compare_examples(context, old.candidate if old_code_ran else None, scripts)
        for (_, script), finding in zip(scripts, found, strict=True):
            if finding:
                findings.append(finding)
            else:
                self._unchanged.update(ast.unparse(step.statement) for step in script.steps)
        self.changes = ReleaseChanges(
            ref=self._ref,
            differences=merged(findings),
            examples=len(scripts),
            old_code_ran=old_code_ran,
            seconds=round(time.monotonic() - began, 1),
        )
        return findings
