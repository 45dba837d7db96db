"""Forms that never overwrite a change which their user has not seen."""

from typing import Any, TypeVar

from django import forms
from django.db.models import Model

Row = TypeVar("Row", bound=Model)


def _as_text(field: forms.Field, value: Any) -> str:
    try:
        return str(field.prepare_value(field.to_python(value)) or "").replace("\r\n", "\n")
    except forms.ValidationError:
        return str(value)


class VersionedForm(forms.ModelForm[Row]):
    """A model form with optimistic locking. Its hidden `version` records each field's value when it was opened.

    If that is out of date, the form comes back unsaved, with the other person's changes merged with what was typed.
    """

    version = forms.JSONField(required=False, widget=forms.HiddenInput)

    def stored(self) -> dict[str, str]:
        """Return each field's saved value, as text."""
        fields = ((name, field) for name, field in self.fields.items() if name != "version")
        return {name: _as_text(field, self.get_initial_for_field(field, name)) for name, field in fields}

    def get_initial_for_field(self, field: forms.Field, field_name: str) -> Any:
        is_unset = field_name == "version" and self.instance.pk and "version" not in self.initial
        return self.stored() if is_unset else super().get_initial_for_field(field, field_name)

    def full_clean(self) -> None:
        notices = self._merge_concurrent_changes() if self.is_bound and self.instance.pk else []
        super().full_clean()
        if notices:
            self.add_error(None, ["Someone changed this after you opened it, so nothing was saved yet.", *notices])

    def _merge_concurrent_changes(self) -> list[str]:
        """Merge changes saved since the form was opened into its data, and return a message for each.

        A field that this user also edited keeps what they typed.
        """
        version = self.fields["version"]
        try:
            seen = dict(version.to_python(self.data.get("version")) or {})
        except (forms.ValidationError, TypeError, ValueError):
            return []  # the field reports it
        data, stored, notices = self.data.copy(), self.stored(), []  # type: ignore[attr-defined]
        for name, now in stored.items():
            field = self.fields[name]
            typed = _as_text(field, self[name].data)
            if name not in seen or now in (seen[name], typed):
                continue
            value = field.to_python(now)
            change = f"{self[name].label} is now “{'empty' if value in field.empty_values else value}”"
            if typed == seen[name]:
                data[name] = now
                notices.append(f"{change}, as below.")
            else:
                notices.append(f"{change}. Saving again replaces that.")
        data["version"] = version.prepare_value(stored)
        self.data = data
        return notices
