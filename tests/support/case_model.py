"""What the moderators' guide says that cases do, written without the product's table of transitions or its log."""

from dataclasses import dataclass, field

OPEN = ("pending", "appealed")
UNDECIDED = (*OPEN, "changes_requested")
CORRECTIONS = {"dispute": "disputed", "retract": "retracted", "supersede": "superseded"}
MEMBERS_ACTIONS = ("edit", "discard_edit", "withdraw", "appeal")


@dataclass(eq=False)
class Model:
    number: int
    authors: list
    state: str = "pending"
    appealable: bool = True
    latest: object = None
    public: object = None
    before: list = field(default_factory=list)  # what each moderator's step found, since anyone else last acted

    def take(self, action, text=None):
        found = self.state, self.appealable, self.latest, self.public
        if action == "undo":
            self.undo()
            return
        self.before = [] if action in MEMBERS_ACTIONS else [*self.before, found]
        self.appealable = self.state != "appealed" or action == "hide"
        self.state = self.moves()[action]
        match action:
            case "edit":
                self.latest = text
            case "discard_edit":
                self.latest = self.public
            case "approve":
                self.public = self.latest
            case "hide":
                self.latest, self.public = self.public, None
            case "withdraw":
                self.public = None

    def undo(self):
        self.state, self.appealable, self.latest, self.public = self.before.pop()

    def among(self, *moves):
        return {action: target for action, target, is_possible in moves if is_possible}


class Attestation(Model):
    def moves(self):
        state, is_edit = self.state, self.public and self.state in (*UNDECIDED, "rejected")
        return self.among(
            (
                "edit",
                "pending",
                state in ("pending", "changes_requested", "approved") or (is_edit and state == "rejected"),
            ),
            ("discard_edit", "approved", is_edit),
            ("withdraw", "withdrawn", state != "withdrawn"),
            ("appeal", "appealed", state in ("rejected", "hidden") and self.appealable),
            ("approve", "approved", state in UNDECIDED),
            ("reject", "rejected", state in UNDECIDED),
            ("request_changes", "changes_requested", state in OPEN),
            ("hide", "hidden", self.public),
            ("reopen", "pending", state in ("rejected", "hidden")),
            ("undo", None, self.before),
        )


@dataclass(eq=False)
class Report(Model):
    reason: str = ""
    holds: bool = False
    dispute: str = ""  # the notice of its last one
    on_its_run: list = field(default_factory=list)

    def others(self, *states):
        return [case for case in self.on_its_run if case is not self and case.state in states]

    def can_open(self):
        return self.reason not in [case.reason for case in self.others(*OPEN)]

    def moves(self):
        state, is_open = self.state, self.state in OPEN
        goes_back_to = self.before[-1][0] if self.before else None
        can_go_back = state in ("pending", "dismissed", "resolved") and self.before
        return self.among(
            ("withdraw", "withdrawn" if len(self.authors) == 1 else state, is_open and self.authors),
            ("appeal", "appealed", state == "dismissed" and self.appealable and self.authors and self.can_open()),
            ("dismiss", "dismissed", is_open),
            ("resolve", "resolved", is_open),
            *(
                (action, target, (is_open or state == "disputed" != target) and not self.others(target))
                for action, target in CORRECTIONS.items()
            ),
            ("reopen", "pending", state in ("dismissed", "resolved", "undone") and self.can_open()),
            (
                "undo",
                None,
                state in CORRECTIONS.values() or (can_go_back and (goes_back_to not in OPEN or self.can_open())),
            ),
        )

    def undo(self):
        """A lifted correction closes its case, unless the run goes back to being disputed or held."""
        was_corrected = self.state in CORRECTIONS.values()
        super().undo()
        stays = self.state == "disputed" or (self.holds and self.state in OPEN)
        if was_corrected and not stays:
            self.state = "undone"


@dataclass(eq=False)
class Upload(Model):
    """Its text is its figures, by machine and implementation."""

    place: int = 0  # among the uploads, by when the first of its corrections was sent
    corrects: "Upload | None" = None
    is_replaced: bool = False

    def moves(self):
        state = self.state
        return self.among(
            ("edit", "pending", state in UNDECIDED),
            ("withdraw", "withdrawn", state in (*UNDECIDED, "rejected")),
            ("appeal", "appealed", state == "rejected" and self.appealable),
            ("approve", "approved", state in UNDECIDED and not (self.corrects and self.corrects.is_replaced)),
            ("reject", "rejected", state in UNDECIDED),
            ("request_changes", "changes_requested", state in OPEN),
            ("reopen", "pending", state == "rejected"),
            ("undo", None, self.before and state != "approved"),
        )

    def take(self, action, text=None):
        super().take(action, text)
        if action == "approve" and self.corrects:
            self.corrects.is_replaced = True


def ranked_figures(uploads):
    """Of each measurement, the figure in the last upload that has it."""
    standing = sorted((upload for upload in uploads if not upload.is_replaced), key=lambda upload: upload.place)
    return sorted({key: ms for upload in standing for key, ms in (upload.public or {}).items()}.values())
