"""Form fields for any table of settings: made from its struct, filled with its values, and read back."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from msgspec import NODEFAULT, inspect

from findry.errors import UsageError
from findry.sources.secrets import Secret

Shape = Literal["text", "number", "switch", "list", "choice", "mapping", "secret", "pasted secret"]
Posted = dict[str, str]
"""A form as a browser sends it. A field's text is under `set.NAME`."""

_SECRET = get_args(Secret)[1].pattern
_HOW_SECRETS_ARE_WRITTEN = re.compile(r",? as env:NAME or file:PATH")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
_CAPITALS = re.compile(r"\b(api|ca|id|url|smtp)\b", re.IGNORECASE)


@dataclass
class Field:
    name: str
    shape: Shape
    description: str
    default: str
    label: str = ""
    example: str = ""
    required: bool = False
    choices: dict[str, str] = field(default_factory=dict)
    """Values and their labels."""

    @property
    def key(self) -> str:
        return f"set.{self.name}"

    @property
    def is_secret(self) -> bool:
        return self.shape in ("secret", "pasted secret")


def fields_of(struct: type[Any]) -> list[Field]:
    """Return a field for each setting that a form can hold. A table inside the table gets none."""
    model = inspect.type_info(struct)
    assert isinstance(model, inspect.StructType)
    return [made for each in model.fields if (made := _field(each))]


def _field(setting: inspect.Field) -> Field | None:
    type_, notes = setting.type, dict[str, Any]()
    if isinstance(type_, inspect.Metadata):
        notes, type_ = type_.extra_json_schema or {}, type_.type
    if not (found := _shape(type_)):
        return None
    words = _CAPITALS.sub(lambda each: each[0].upper(), setting.name.replace("_", " ").capitalize())
    default = setting.default if setting.default_factory is NODEFAULT else setting.default_factory()
    made = Field(setting.name, found[0], _HOW_SECRETS_ARE_WRITTEN.sub("", notes.get("description", "")), "")
    made.label, made.example = notes.get("title", words), str(notes.get("examples", [""])[0])
    made.required, made.choices = setting.required, found[1]
    made.default = "" if setting.required else as_text(made, default)
    return made


def _shape(type_: inspect.Type) -> tuple[Shape, dict[str, str]] | None:
    match type_:
        case inspect.Metadata():
            return _shape(type_.type)
        case inspect.BoolType():
            return "switch", {}
        case inspect.IntType() | inspect.FloatType():
            return "number", {}
        case inspect.StrType():
            return "secret" if type_.pattern == _SECRET else "text", {}
        case inspect.LiteralType():
            return "choice", {str(each): str(each) or "Default" for each in sorted(type_.values, key=str)}
        case inspect.CollectionType() if _shape(type_.item_type):
            return "list", {}
        case inspect.DictType() if _shape(type_.value_type):
            return "mapping", {} if isinstance(type_.value_type, inspect.StrType) else {"values": "list"}
        case inspect.UnionType():
            shapes = [shape for each in type_.types if (shape := _shape(each))]
            if shapes == [("switch", {})]:
                return "choice", {"": "Default", "true": "Yes", "false": "No"}
            return next((each for each in shapes if each[0] == "text"), shapes[0] if shapes else None)
    return None


def as_text(field: Field, value: Any) -> str:
    """Write a setting's value as its field shows it."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return str(value).removesuffix(".0")
        case dict():
            return "\n".join(f"{key} = {_joined(each)}" for key, each in value.items())
        case list() | tuple() if field.shape == "list":
            return "\n".join(map(str, value))
    return _joined(value)


def _joined(value: Any) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def filled_in(fields: Iterable[Field], values: Mapping[str, Any]) -> Posted:
    """Return the form that shows these values."""
    return {each.key: as_text(each, values[each.name]) if each.name in values else each.default for each in fields}


def values_from(fields: Iterable[Field], posted: Posted) -> dict[str, Any]:
    """Return the settings that were filled in, without those that are empty or left at their default."""
    texts = ((each, posted.get(each.key, "").replace("\r\n", "\n").strip()) for each in fields)
    return {each.name: _value(each, text) for each, text in texts if text not in ("", each.default)}


def _value(field: Field, text: str) -> Any:
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if _CONTROL.search(text):
        raise UsageError(f"“{field.label}” cannot hold a control character.")
    if field.shape == "list":
        return lines
    if field.shape == "mapping":
        pairs = [line.rpartition("=") for line in lines]
        if not all(key.strip() for key, _, _ in pairs):
            raise UsageError(f"“{field.label}”: write each line as NAME = VALUE.")
        return {key.strip(): names_from(value) if field.choices else value.strip() for key, _, value in pairs}
    if field.shape == "switch" or "true" in field.choices:
        return {"true": True, "false": False}.get(text, text)
    if field.shape == "number":
        # What is no number stays as it is, for the check of the settings to refuse.
        with suppress(ValueError):
            return int(text) if text.isdecimal() else float(text)
    return text


def ticked(posted: Posted, prefix: str) -> list[str]:
    """Return the names of the boxes that were ticked, among those whose key has this prefix."""
    return [key.removeprefix(prefix) for key in posted if key.startswith(prefix)]


def names_given(posted: Posted, prefix: str, key: str) -> list[str]:
    """Return the names that were ticked, and then those that were typed under `key`."""
    return list(dict.fromkeys([*ticked(posted, prefix), *names_from(posted.get(key, ""))]))


def names_from(text: str) -> list[str]:
    """Split names that have commas or line breaks between them."""
    return list(dict.fromkeys(name.strip() for name in re.split(r"[,\n]", text) if name.strip()))


def in_labels(fields: Iterable[Field], message: str) -> str:
    """Reword the complaint about a table for its form, where settings go by their labels."""
    labels = {each.name.rpartition(".")[2]: f"“{each.label}”" for each in fields}
    message = re.sub(r"^The settings of .*? are wrong: ", "", message)
    message = re.sub(r"Object missing required field (`\w+`)", r"\1 must be filled in", message)
    message = re.sub(r"^Expected `str` matching regex .*? - at", "It is not written as the example shows - at", message)
    message = re.sub(r"^Expected `(int|float)`, got `\w+`", "It must be a whole number", message)
    message = re.sub(r"^Expected `(int|float)` ", "It must be ", message)
    if place := re.search(r" - at `(?:\w+\.)*(\w+)[^`]*`", message):
        message = (f"{labels[place[1]]}: " if place[1] in labels else "") + message.replace(place[0], "")
    message = re.sub(r"`(\w+)`", lambda each: labels.get(each[1], each[0]), message)
    return message[:1].upper() + message[1:]
