"""Carries out `skilltune publish`, from its checks to its tag. Nothing is written until every check has passed."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from skilltune.errors import InputError
from skilltune.privacy import hide_private
from skilltune.publish import layout
from skilltune.publish.build_evidence import build_evidence
from skilltune.publish.destinations import find_destinations
from skilltune.publish.eligibility import require_publishable
from skilltune.publish.evidence import PackEvidence
from skilltune.publish.integrity import changed_sdk_files
from skilltune.publish.manifest import read_manifest
from skilltune.publish.pack import installed_contents, pack_contents
from skilltune.publish.plan import WritePlan, applying_plans, plan_changes
from skilltune.publish.private import require_nothing_private, tasks_shipped
from skilltune.publish.publication import Publication, PublishOptions, WrittenFolder
from skilltune.publish.skill import PublishedSkill, read_skill, require_lint_passes
from skilltune.publish.upload import Upload, for_upload
from skilltune.publish.versions import choose_version, tag_message, tag_prefix, tagged_releases
from skilltune.store.run_reader import RunRecord, read_run
from skilltune.workspace import read_if_there
from skilltune.workspace.releases import ReleaseRepository


def publish_run(runs: Path, run: str | None, options: PublishOptions) -> Publication:
    if options.out is None and not (options.install or options.into_package):
        raise InputError("say where to publish: --out DIR, --install or --into-package")
    root = runs.parent
    with read_run(runs, run) as record:
        require_publishable(record, force=options.force)
        repository = ReleaseRepository(root)
        skill = read_skill(record)
        patch = _sdk_patch(record, repository)
        require_nothing_private(record, skill.files, changed_sdk_files(record), patch)  # before lint, which quotes
        require_lint_passes(skill, record, force=options.force)
        tasks = [hide_private(task) for task in tasks_shipped(record, skill.files, patch)]
        destinations, notes = find_destinations(options, record, skill.name, root, repository)
        evidence = build_evidence(record, skill, patch)
        if (options.install or options.into_package) and _lacks_sdk_changes(record, root):
            notes.append(f"The working tree's SDK is not the measured one; `skilltune apply {record.id}` changes it.")

    name = skill.name
    manifests = [read_manifest(destination.folder) for destination in destinations]
    tags = repository.tags(tag_prefix(name))
    earlier = [*tagged_releases(name, tags), *(m.skills[name].release for m in manifests if name in m.skills)]
    evidence = evidence.model_copy(update={"version": str(choose_version(evidence, earlier, options.version))})

    if tasks:
        notes.append(f"The pack has the text of these tasks, as worked examples or otherwise: {', '.join(tasks)}.")
    upload = for_upload(name, skill.files) if options.out else Upload(None, [])
    plans = []
    for (kind, folder), manifest in zip(destinations, manifests, strict=True):
        if kind == "pack":
            contents = pack_contents(evidence, skill.files, upload.files, patch, folder, manifest, options.owner)
        else:
            contents = installed_contents(evidence, skill.files, manifest)
        plans.append(plan_changes(folder, contents, manifest, overwrite=options.overwrite))

    tag = f"{tag_prefix(name)}{evidence.version}"
    is_tag_new = tag not in tags and repository.has_commit(evidence.commit)
    with applying_plans(plans):
        if is_tag_new:
            repository.create_tag(tag, evidence.commit, tag_message(evidence))
    is_tagged = is_tag_new or tag in tags
    return Publication(
        name=name,
        version=evidence.version,
        tag=tag if is_tagged else None,
        new_tag=is_tag_new,
        places=tuple(
            WrittenFolder(kind=kind, path=folder, changed=sorted(plan.write), removed=sorted(plan.remove))
            for (kind, folder), plan in zip(destinations, plans, strict=True)
        ),
        upload=upload.files is not None,
        tasks=tasks,
        notes=(*notes, *upload.notes, *_notes(evidence, skill, plans, is_tagged=is_tagged)),
        evidence=evidence,
    )


def _sdk_patch(record: RunRecord, repository: ReleaseRepository) -> bytes:
    changes = changed_sdk_files(record)
    if not changes or not record.final_candidate:
        return b""
    old, new = record.inputs.base, record.final_candidate.commit
    if not (repository.has_commit(old) and repository.has_commit(new)):
        old = repository.tree_of({file.path: file.before for file in changes})
        new = repository.tree_of({file.path: file.after for file in changes})
    return repository.patch(old, new, [file.path for file in changes])


def _lacks_sdk_changes(record: RunRecord, root: Path) -> bool:
    return any(file.after != read_if_there(root / file.path) for file in changed_sdk_files(record))


def _notes(
    evidence: PackEvidence, skill: PublishedSkill, plans: Sequence[WritePlan], *, is_tagged: bool
) -> Iterator[str]:
    if not is_tagged:
        yield (
            f"Git no longer has the measured commit {evidence.commit:.12}, so there is no tag, and the pack's command "
            "cannot measure it again. The files are those that the run stored."
        )
    elif evidence.start_was_uncommitted:
        yield "The run began with uncommitted changes to the skill or the SDK. Pushing the tag publishes them."
    if skill.unchecked:
        yield f"This run stored no digests, and git has no copy to check these against: {', '.join(skill.unchecked)}."
    if skill.is_mended:
        yield "The frontmatter was mended to meet the specification. The body is as measured."
    for problem in skill.problems:
        if problem.rule == "angle-brackets":
            yield f"{problem.message}."
    for plan in plans:
        if layout.SPARE_README in plan.write:
            yield f"{plan.folder} has a README of its own, so the pack's is {layout.SPARE_README}."
        if plan.strays:
            more = f" and {len(plan.strays) - 1} more" if len(plan.strays) > 1 else ""
            yield f"Kept, though no part of the measured skill: {plan.folder / plan.strays[0]}{more}."
