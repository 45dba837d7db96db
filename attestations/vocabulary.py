"""The choices that moderation uses, with their stored values and their labels."""

from django.db.models import TextChoices


class Kind(TextChoices):
    ATTESTATION = "attestation"
    REPORT = "report"
    SUBMISSION = "submission"
    SET = "set", "Result set"
    PROJECT = "project"


class AttestationType(TextChoices):
    REPRODUCED = "reproduced", "Reproduced"
    COULD_NOT_REPRODUCE = "could_not_reproduce", "Could not reproduce"
    ENVIRONMENT_NOTE = "environment_note", "Environment note"
    REGRESSION_OBSERVED = "regression_observed", "Regression observed"


class ReportReason(TextChoices):
    INCORRECT_RESULT = "incorrect_result", "Incorrect result"
    WRONG_ATTRIBUTION = "wrong_attribution", "Wrong attribution"
    LICENSE_ISSUE = "license_issue", "Licence issue"
    COMPARABILITY = "comparability", "Comparability"
    OTHER = "other", "Other"


class State(TextChoices):
    PENDING = "pending", "Pending"
    APPEALED = "appealed", "Appealed"
    CHANGES_REQUESTED = "changes_requested", "Changes requested"
    APPROVED = "approved", "Approved"
    REJECTED = "rejected", "Rejected"
    HIDDEN = "hidden", "Hidden"
    WITHDRAWN = "withdrawn", "Withdrawn"
    DISMISSED = "dismissed", "Dismissed"
    RESOLVED = "resolved", "Resolved"
    DISPUTED = "disputed", "Run disputed"
    RETRACTED = "retracted", "Run retracted"
    SUPERSEDED = "superseded", "Run superseded"
    UNDONE = "undone", "Correction undone"


# These wait for a moderator.
OPEN_STATES = (State.PENDING, State.APPEALED)
CORRECTED_STATES = (State.DISPUTED, State.RETRACTED, State.SUPERSEDED)


class Action(TextChoices):
    """Labelled as the log tells them."""

    FILE = "file", "Filed"
    JOIN = "join", "Another report added"
    EDIT = "edit", "Edited"
    DISCARD_EDIT = "discard_edit", "Edit discarded"
    WITHDRAW = "withdraw", "Withdrawn"
    APPEAL = "appeal", "Appealed"
    APPROVE = "approve", "Approved"
    REJECT = "reject", "Rejected"
    REQUEST_CHANGES = "request_changes", "Changes requested"
    HIDE = "hide", "Hidden"
    REOPEN = "reopen", "Reopened"
    DISMISS = "dismiss", "Dismissed"
    RESOLVE = "resolve", "Resolved"
    DISPUTE = "dispute", "Run marked as disputed"
    RETRACT = "retract", "Run retracted"
    SUPERSEDE = "supersede", "Run superseded"
    UNDO = "undo", "Undone"
    RECHECK = "recheck", "Preview changed"
    GIVE_UP = "give_up", "Publishing failed"
    SUSPEND = "suspend", "Suspended"
    REINSTATE = "reinstate", "Reinstated"
    RESET_TWO_FACTOR = "reset_two_factor", "Two-factor sign-in turned off"
    DELETE_UPLOAD = "delete_upload", "An unpublished upload’s files deleted"
    WITHDRAW_SOURCE = "withdraw_source", "Source withdrawn"
    RESTORE_SOURCE = "restore_source", "Source restored"
    PUBLISH_TRUSTED = "publish_trusted", "Published on trust"
    TRUST = "trust", "Trusted"
    DISTRUST = "distrust", "Trust taken back"
    RETRACT_SINCE = "retract_since", "Recent runs retracted"


class Preset(TextChoices):
    """The reasons that the public log may show."""

    NOT_ENOUGH_DETAIL = "not_enough_detail", "Not enough detail to judge"
    OFF_TOPIC = "off_topic", "Not about this run"
    IMPLAUSIBLE = "implausible", "The figures do not support the claim"
    NO_FAULT = "no_fault", "No fault found"
    DUPLICATE = "duplicate", "Already covered"
    PERSONAL_DATA = "personal_data", "Holds personal or secret data"
    ABUSE = "abuse", "Abusive"
    SPAM = "spam", "Spam"
    OTHER = "other", "Another reason, told to the contributor"


TOPIC_LABELS = {topic.value: str(topic.label) for topics in (AttestationType, ReportReason) for topic in topics}
