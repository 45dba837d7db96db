from collections.abc import Sequence
from typing import Any

from django import forms

from kernelindex.web.forms import Form, ManyFiles
from runs.importers.options import OPTIONS
from runs.importers.tables.roles import MEANINGS, Role
from runs.manifests import digest_of

TABLES_SHOWN = 5
MAX_FIELDS = 300  # Django refuses a form with a thousand
_ROLES = [
    ("", "Choose…"),
    *((role.value, f"{role}: {MEANINGS[role]}" if role in MEANINGS else role.value) for role in Role),
]


class DetailsForm(Form):
    license = forms.CharField(
        label="Licence",
        help_text="The terms on which you publish the figures, as SPDX names them: CC-BY-4.0, CC0-1.0, MIT.",
        widget=forms.TextInput({"list": "licences"}),
    )
    note = forms.CharField(label="Note for the moderators", required=False, widget=forms.Textarea({"rows": 3}))

    columns = forms.Field(required=False, widget=forms.MultipleHiddenInput)  # earlier answers

    def __init__(self, *args: Any, is_correction: bool = False, tables: Sequence[Any] = (), **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # An answer is by heading, so files with the same headings are asked about once.
        distinct = {tuple(table["headings"]): table for table in sorted(tables, key=lambda table: "" in table["roles"])}
        self._tables = sorted(distinct.values(), key=lambda table: "" not in table["roles"])[:TABLES_SHOWN]
        for table in self._tables:
            for heading, role in zip(table["headings"], table["roles"], strict=True):
                if not role or len(self.fields) < MAX_FIELDS:
                    choice = forms.ChoiceField(label=heading, choices=_ROLES, required=False, initial=role)
                    choice.widget.attrs["aria-label"] = f"What “{heading}” is"
                    self.fields.setdefault(_field_for(heading), choice)
        if is_correction:
            self.fields["reason"] = _reason(required=False)
        for name, option in OPTIONS.items():
            widget = (
                forms.Select(choices=[(choice, choice) for choice in ("", *option.choices)]) if option.choices else None
            )
            self.fields[name] = forms.CharField(
                label=option.label, help_text=option.meaning, required=name == "machine", widget=widget
            )

    def tables(self) -> list[dict[str, Any]]:
        """Return the tables to show, each with its columns' role fields under `choices`."""
        tables = []
        for table in self._tables:
            names = [_field_for(heading) for heading in table["headings"]]
            choices = [self[name] if name in self.fields else "" for name in names]
            tables.append(table | {"choices": choices})
        return tables

    def clean(self) -> dict[str, Any]:
        chosen = [name for name in self.changed_data if name.startswith("role-") and self.cleaned_data.get(name)]
        answers = [f"{self.fields[name].label}={self.cleaned_data[name]}" for name in chosen]
        return self.cleaned_data | {"columns": [*(self.cleaned_data.get("columns") or ()), *answers]}

    def rare_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in OPTIONS if name != "machine"]

    def uses_rare_fields(self) -> bool:
        return any(field.value() or field.errors for field in self.rare_fields())


def _field_for(heading: str) -> str:
    """Return the name of the form field that asks for this column's role."""
    return f"role-{digest_of(heading)[7:19]}"


def _reason(*, required: bool) -> forms.CharField:
    help_text = "Shown on each run that this takes back, in its citation and in the API."
    return forms.CharField(label="Reason (public)", help_text=help_text, required=required)


class RetractionForm(Form):
    reason = _reason(required=True)
    note = DetailsForm.base_fields["note"]


class SubmitForm(DetailsForm):
    def __init__(self, *args: Any, has_files: bool = False, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Not declared on the class, where `files` is the form's own attribute.
        help_text = "Up to 32 MB in all. Only you and the moderators can see the files themselves."
        if has_files:
            help_text += " Choose none to keep the same files."
        self.fields["files"] = forms.Field(
            label="Result files", help_text=help_text, widget=ManyFiles, required=not has_files
        )
        self.fields["files"].widget.use_required_attribute = lambda initial: False  # a folder can be sent instead
