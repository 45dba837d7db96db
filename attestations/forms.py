"""The forms only collect text. The schemas in `attestations.drafts` validate it, as they do for the API."""

from django import forms
from django.db.models import TextChoices

from attestations.drafts import MAX_TEXT_LENGTH, AttestationDraft, ReportDraft
from attestations.vocabulary import AttestationType, ReportReason
from kernelindex.api.bodies import parse
from kernelindex.web.forms import Form
from runs.evidence.durations import parse_duration
from runs.refusals import InvalidFields
from runs.replies.base import ApiInput


def text_field(
    label: str, help_text: str = "", *, rows: int = 0, required: bool = False, **attributes: str
) -> forms.CharField:
    widget = forms.Textarea({"rows": rows, **attributes}) if rows else forms.TextInput(attributes)
    return forms.CharField(
        label=label,
        help_text=help_text,
        required=required,
        widget=widget,
        error_messages={"null_characters_not_allowed": "This holds a NUL character. Remove it."},
    )


def _choice(label: str, options: type[TextChoices]) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, choices=options.choices, widget=forms.RadioSelect)


def _link() -> forms.CharField:
    return text_field("Evidence link", "A log, a script or an issue, starting with https://.", inputmode="url")


class DraftForm(Form):
    """A form that also validates against a pydantic schema, so that the errors of both are shown at once."""

    schema: type[ApiInput]

    def clean(self) -> None:
        try:
            parse(self.schema, self.cleaned_data)
        except InvalidFields as invalid:
            faults = {place.partition(".")[0]: message for place, message in reversed(invalid.errors.items())}
            for field in faults.keys() & self.cleaned_data.keys():
                self.add_error(field, faults[field])


class AttestationForm(DraftForm):
    schema = AttestationDraft

    type = _choice("What happened", AttestationType)
    observed_ns = text_field("Your time", "With its unit, such as 7.3 ms or 7300 µs.", autocomplete="off")
    gpu = text_field("Your GPU", "As nvidia-smi names it, with the variant: NVIDIA H100 PCIe.", list="known-gpus")
    environment_summary = text_field("Software versions", "Such as torch 2.7.1, CUDA 12.6, driver 560.35.")
    body = text_field(
        "Note",
        f"How you ran it and what you saw. Markdown without images or headings, up to {MAX_TEXT_LENGTH:,} characters.",
        rows=7,
        required=True,
    )
    evidence_url = _link()

    def clean_observed_ns(self) -> int | None:
        typed = self.cleaned_data["observed_ns"]
        try:
            return parse_duration(typed) if typed else None
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None


class ReportForm(DraftForm):
    schema = ReportDraft

    reason = _choice("What is wrong", ReportReason)
    detail = text_field(
        "Detail", f"What a moderator should check. Up to {MAX_TEXT_LENGTH:,} characters.", rows=7, required=True
    )
    evidence_url = _link()


class EditForm(AttestationForm):
    version = forms.IntegerField(widget=forms.HiddenInput, required=False)

    def clean(self) -> None:
        self.base_version = self.cleaned_data.pop("version", None)
        super().clean()


class GroundsForm(Form):
    """The reason for a decision. Each action lists its own presets, with the value `action:preset`."""

    preset = forms.CharField(required=False)
    message = text_field("Message to the contributor (private)", rows=2)

    @property
    def chosen_action(self) -> str:
        """Return the action of the button that was pressed, whether it acts at once or asks for confirmation."""
        return str(self.data.get("action") or self.data.get("propose") or "")

    def clean_preset(self) -> str | None:
        """Return the chosen preset, or None if there is none or it was listed under another action."""
        listed_under, _, preset = self.cleaned_data["preset"].rpartition(":")
        return preset if preset and listed_under in ("", self.chosen_action) else None


class NoticeForm(Form):
    notice = text_field(
        "Notice for readers (public)", "Shown on the run's page, in its citation and in the log.", rows=2
    )
    successor = text_field("Superseding run", "Its address, id or digest. Only for Supersede.")


class DecisionForm(GroundsForm, NoticeForm):
    version = forms.IntegerField()


class ContributorDecisionForm(Form):
    action = forms.CharField()
    version = forms.IntegerField()
    message = text_field(
        "Why should this be looked at again?", "Only moderators read this. A decision can be appealed once.", rows=4
    )


class NoteForm(Form):
    use_required_attribute = False  # its fields are in the decision's form
    text = text_field("Private note", "Only moderators see notes.", rows=2, required=True)
    to_curators = forms.BooleanField(label="Also mail it to the curators, who can withdraw the source", required=False)
