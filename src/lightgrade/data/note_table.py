"""One table of notes, read as examples."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lightgrade.data.columns import Header, column_key, usual_keys
from lightgrade.data.delimited import MAX_CELL
from lightgrade.data.examples import NO_TEXT, Example, Part
from lightgrade.data.labels import parse_labels, subject_key
from lightgrade.data.tables import read_table
from lightgrade.errors import InputError

# What word processors and fixed-width exports put in place of plain characters
_PLAIN = {"\r\n": "\n", "\r": "\n", "\u200b": "", "\ufeff": ""}
_PLAIN |= dict.fromkeys("\0\xa0\u202f", " ") | dict.fromkeys("‘’", "'") | dict.fromkeys("“”", '"')


class NoteTable:
    """A table whose columns have been given their roles.

    Args:
        asked: The column that the user named for a role. It must exist, unless optional.
        known: The column that had a role in training. The usual names serve if it is absent.
        required: The roles that must be filled, besides the text.
        optional: The roles that stay empty if the column asked for is absent.
    """

    def __init__(
        self,
        source: Any,
        *,
        asked: Mapping[str, str],
        known: Mapping[str, str],
        required: Sequence[str],
        optional: Sequence[str],
        unit: str | None,
        keep: Sequence[str],
    ) -> None:
        wanted = [*asked.values(), *known.values(), *keep, *filter(None, [unit])]
        table = read_table(source, [*wanted, *usual_keys()])
        self.place = table.place
        self._rows = table.rows
        self._header = header = Header(table.header, table.place)
        self._at = {
            role: header.named(name, _option(role))
            for role, name in asked.items()
            if role not in optional or header.called(name)
        }
        if self._at.get("label", -1) == self._at.get("text"):
            raise InputError("--data.text_column and --data.label_column must be two columns.")
        for role in ("text", "label", "group", "id", *(["date"] if "date" in required else [])):
            if role not in self._at:
                self._find(role, known.get(role), required=role == "text" or role in required)
        self._expected = {**known, **asked}
        self._kept = {name: header.named(name, "the columns to keep") for name in keep}
        if unit:
            remedy = "--data.unit, or give --data.unit null for one answer a row"
            self._kept[unit] = header.named(unit, remedy)
        self._subject = self._at.get("group", self._kept.get(unit or ""))
        # Ids are written to the run folder, and a patient's must not be.
        self._private_id = "id" in self._at and (
            self._at["id"] == self._subject or column_key(self.columns["id"]) in usual_keys("group")
        )
        if self._private_id:
            del self._at["id"]

    @property
    def columns(self) -> dict[str, str]:
        """The name of the column in each role that is filled."""
        return {role: self._header.names[column] for role, column in self._at.items()}

    def describe(self) -> list[str]:
        columns = self.columns
        roles = {"text": "text", "label": "label", "id": "id", "group": "patient", "date": "date"}
        found = [f"{word} {columns[role]!r}" for role, word in roles.items() if role in columns]
        numbered = "" if "id" in columns else " Ids are row numbers."
        lines = [f"Columns: {', '.join(found)}.{numbered}"]
        if self._private_id:
            lines.append("The id column identifies patients or units, so it is not used for ids.")
        if "group" not in columns:
            likely = ", ".join(map(repr, self._header.group_like(self._at.values())))
            lines.append(
                "No patient column was found, so one patient's notes may be on both sides of the "
                "split, and a name in them can enter the model. Name it with --data.group_column."
                + (f" These look like one: {likely}." if likely else "")
            )
        return lines

    def surprises(self) -> list[str]:
        """Where the columns in use are not those that were asked for, or trained on."""
        columns, lines = self.columns, []
        for role in ("text", "label", "group"):
            expected, found = self._expected.get(role), columns.get(role)
            if expected and found and column_key(found) != column_key(expected):
                lines.append(f"{self.place} has no column {expected!r}; {found!r} is used instead.")
            elif expected and not found and role == "group":
                lines.append(f"{self.place} has no column {expected!r}, so patients are unknown.")
        if self._private_id:
            lines.append("The id column identifies patients, so ids are row numbers. See --keep.")
        return lines

    def read(self, separator: str) -> Iterator[tuple[int, Example, str]]:
        """Each row's number in the file, its example, and its date as written."""
        positions = [self._at.get(role, -1) for role in ("text", "label", "id", "date")]
        positions.append(-1 if self._subject is None else self._subject)
        numbered = "id" not in self._at
        for count, (number, cells) in enumerate(self._rows, 1):
            cells.append("")  # What an absent column holds
            text, label, identifier, day, subject = [cells[at].strip() for at in positions]
            if len(text) > MAX_CELL:
                raise InputError(
                    f"{self.place}, row {number}: the note has {len(text):,} characters, and the "
                    f"limit is {MAX_CELL:,}. Divide it into several rows."
                )
            text = tidy(text)
            example = Example(
                id=str(count) if numbered else identifier or f"row-{count}",
                parts=(Part(text),) if text else (),
                labels=parse_labels(tidy(label), separator),
                subject=subject_key(subject),
                columns={name: cells[at] for name, at in self._kept.items()},
                status="" if text else NO_TEXT,
            )
            yield number, example, day

    def _find(self, role: str, known: str | None, required: bool) -> None:
        # A patient column is one even if the user offers it as the id.
        taken = [at for other, at in self._at.items() if (role, other) != ("group", "id")]
        found = self._header.candidates(role, known, taken)
        # Any of several ids identifies a row or a patient; two texts or labels are a real choice.
        if len(found) == 1 or (found and role in ("id", "group")):
            self._at[role] = found[0]
        elif required and found:
            names = " or ".join(repr(self._header.names[column]) for column in found)
            raise InputError(
                f"{self.place}: the {role} column could be {names}. "
                f"Choose with {_option(role)}, or rename one."
            )
        elif required:
            raise InputError(
                f"{self.place} has no {role} column{f' such as {known!r}' if known else ''}. "
                f"{self._header.listing()} Name it with {_option(role)}."
            )


def _option(role: str) -> str:
    return f"--data.{role}_column"


def tidy(text: str) -> str:
    """One form for line breaks, spaces, quotes and accents, whichever program saved the text."""
    for written, plain in _PLAIN.items():
        text = text.replace(written, plain)
    return unicodedata.normalize("NFC", text.strip())
