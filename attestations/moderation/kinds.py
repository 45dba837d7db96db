"""A kind of case says how it moves, what it shows, and what deciding it does.

A new kind is a subclass of `CaseKind` in its feature's folder, imported by `machine.py`, with its name in
`vocabulary.Kind` and its template.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from django.urls import reverse

from attestations.moderation.history import Step
from attestations.moderation.transitions import Transition
from attestations.vocabulary import TOPIC_LABELS, Action, Kind, State
from runs.text.wording import dotted

if TYPE_CHECKING:
    from attestations.drafts import DecisionDraft
    from attestations.models import Case, Contribution, ContributionText
    from runs.replies.run import RunRecord

Buttons = dict[Action, tuple[str, str | None]]  # each one's label, and its key

KINDS: dict[str, "CaseKind"] = {}


class CaseKind:
    kind: Kind
    transitions: Sequence[Transition]
    is_approved_in_bulk = False  # if so, the queue shows all of its text
    template: str  # what a moderator is told above its text
    own_template = ""  # what its contributor is told above their text

    def __init_subclass__(cls) -> None:
        KINDS[cls.kind] = cls()

    def topic(self, case: "Case", latest: "ContributionText | None") -> str:
        """What sets its priority, as it is stored."""
        return ""

    def topic_label(self, case: "Case") -> str:
        return TOPIC_LABELS.get(self.topic(case, case.lead.latest), "Erased")

    def about(self, case: "Case") -> str:
        return case.run.public_title if case.run else ""

    def texts(self, case: "Case", contribution: "Contribution", record: "RunRecord | None") -> list[dict[str, Any]]:
        """For `attestations/texts/text.html`."""
        return [self.text(case, contribution, wording) for wording in contribution.texts.all()]

    def text(self, case: "Case", contribution: "Contribution", wording: "ContributionText") -> dict[str, Any]:
        return {
            "type": TOPIC_LABELS.get(self.topic(case, wording), "Note for the moderators"),
            "byline": dotted([contribution.author_name, wording.created_at.date().isoformat()]),
            "remark": "Withdrawn" if contribution.is_withdrawn else None,
            **{
                name: getattr(wording, name)
                for name in ("observed_ns", "gpu", "environment_summary", "body_html", "evidence_url")
            },
        }

    def details(self, case: "Case") -> dict[str, Any]:
        """For the API and its contributor's data: what else approving it makes public."""
        return {}

    def edit_path(self, case: "Case") -> str:
        return reverse("edit_attestation", args=[case.pk])

    def buttons(self, case: "Case") -> Buttons:
        """Those that differ from the usual ones."""
        return {}

    def source_added_to(self, case: "Case") -> str | None:
        """For the public log: the slug of the source that approving it publishes in."""
        return None

    def log_target(self, case: "Case") -> str:
        """What the public log calls it."""
        return case.get_kind_display()

    def recheck(self, case: "Case") -> None:
        """Runs before an approval, outside the write lock. Moving the case here stops that approval."""

    def check_opening(self, case: "Case") -> None:
        """Raises a Refusal if it cannot wait for a moderator now."""

    def apply(self, case: "Case", draft: "DecisionDraft") -> dict[str, Any]:
        """Carries out a moderator's decision, before the case moves. Returns more fields for the log's row."""
        raise NotImplementedError

    def moved(self, case: "Case") -> None:
        """Runs after each of its steps is logged, whoever took it."""

    def undo(self, case: "Case", last: Step, earlier: list[Step]) -> State:
        """The inverse of `apply`. Returns the state that the case goes back to."""
        return State(last.before)
