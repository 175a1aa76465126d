"""Finds the text, label, id, time and count columns by their usual names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from app.errors import InvalidInput

_USUAL_NAMES = {
    "text": "text utterance message query question phrase sentence example input content body usermessage userinput "
    "usertext userquery userutterance customermessage messagetext trainingphrase".split(),
    "label": "label intent intentname intentlabel".split(),
    "id": "id externalid messageid utteranceid".split(),
    "timestamp": "timestamp datetime createdat sentat date time".split(),
    "count": ["count", "frequency", "occurrences"],
}


@dataclass(frozen=True)
class ColumnChoice:
    """The columns that the user named, if any."""

    text: str | None = None
    label: str | None = None

    def finds_text(self, names: Sequence[str]) -> bool:
        return bool(self._matches("text", names))

    def assign_roles(self, names: Sequence[str]) -> dict[str, str]:
        """Maps each column that has a role to that role."""
        roles: dict[str, str] = {}
        for role in _USUAL_NAMES:
            chosen = self._chosen(role)
            free = [name for name in names if name not in roles and (chosen or name not in (self.text, self.label))]
            matches = self._matches(role, free)
            if not matches and (chosen or role == "text"):
                wanted = f"no column {chosen!r}" if chosen else "no column with a usual name for the text"
                raise InvalidInput(
                    f"There is {wanted}; the columns are {_listed(names)}. Name the right one with {role}_column"
                    + (", or send format=text if each line is one message." if role == "text" else ".")
                )
            if len(matches) > 1 and role in ("text", "label"):
                raise InvalidInput(f"Any of {_listed(matches)} could be the {role}. Name one with {role}_column.")
            if matches:
                roles[matches[0]] = role
        return roles

    def _chosen(self, role: str) -> str | None:
        return {"text": self.text, "label": self.label}.get(role)

    def _matches(self, role: str, names: Sequence[str]) -> list[str]:
        if chosen := self._chosen(role):
            return [name for name in names if name == chosen] or [n for n in names if _plain(n) == _plain(chosen)]
        usual = _USUAL_NAMES[role]
        plain = [_plain(name).removesuffix("s") for name in names]
        matches = [name for word in usual for name, p in zip(names, plain, strict=True) if p == word.removesuffix("s")]
        # A column that has the role's own name outranks its synonyms.
        return [name for name in matches if _plain(name) == role] or matches


def with_roles(record: dict[str, Any], roles: dict[str, str]) -> dict[str, Any]:
    """Rename the columns that have a role, and gather the others as metadata."""
    fields = {role: record.get(name) for name, role in roles.items()}
    rest = {name: value for name, value in record.items() if name not in roles and value not in (None, "")}
    if isinstance(rest.get("metadata"), dict):
        rest |= rest.pop("metadata")
    return {**fields, "metadata": rest}


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


def _listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:30])
