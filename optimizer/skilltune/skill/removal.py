"""Tells what an edit takes out of the user's text from what it adds, so that each can be judged alone."""

from collections.abc import Collection, Mapping

from skilltune.skill.candidate import Candidate
from skilltune.skill.edits import Edit
from skilltune.skill.start import Start
from skilltune.skill.targets import target_of
from skilltune.skill.targets.base import Change, TextLoss
from skilltune.skill.targets.text import SaveReference


class Removal:
    """The ways to make an edit that removes some of the start's text."""

    def __init__(self, edit: Edit, losses: Mapping[int, TextLoss]) -> None:
        # `losses` and `parts` go by the place of their change in the edit.
        self._edit = edit
        self._losses = losses
        # The removals that may be made: not of a warning, and not of a heading, which goes with its section.
        self.parts = [place for place, loss in losses.items() if loss.is_allowed and loss.section is None]
        self.additions = self.making(())
        self.whole = self.making(self.parts) if self.parts else None
        # Each takes out one block, to make room for the additions.
        self.moves = [
            Edit(changes=loss.move, proposer=edit.proposer, reason=f"Make room for: {edit.reason}")
            for loss in losses.values()
            if loss.move
        ]

    def making(self, parts: Collection[int]) -> Edit | None:
        """The edit with only these of its removals, and saving what they remove. None if nothing is left of it."""
        emptied = {self._losses[place].block for place in parts}
        made: list[Change] = []
        saved: list[Change] = []
        for place, change in enumerate(self._edit.changes):
            loss = self._losses.get(place)
            if loss and not (place in parts or (loss.is_allowed and loss.section and loss.section <= emptied)):
                made += loss.instead
            elif not isinstance(change, SaveReference):
                made.append(change)
                saved += loss.saved if loss else ()
        # Made anew, since a copy would keep the cached id.
        return Edit(**self._edit.model_dump(exclude={"changes"}), changes=(*made, *saved)) if made else None


def find_removal(start: Start, candidate: Candidate, edit: Edit, *, tunes_skill: bool = True) -> Removal | None:
    """What the edit would remove from the candidate. None if the user's text all stays, word for word or reworded."""
    losses = {}
    for place, change in enumerate(edit.changes):
        if loss := target_of(change).loss(change, edit, start, candidate):
            # Saved text is listed in the skill, so a run that may not change the skill cannot save any.
            losses[place] = loss if tunes_skill else loss._replace(saved=())
    return Removal(edit, losses) if losses else None
