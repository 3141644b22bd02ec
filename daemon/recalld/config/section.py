"""What every section of the settings shares."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    StringConstraints,
    model_validator,
)

from recalld.paths import expanded


def _absolute(path: Path) -> Path:
    if not (path := expanded(path)).is_absolute():
        raise ValueError("must be an absolute path, or start with ~/")
    return path


def _lowered(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


Label = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1, max_length=255)]
AbsolutePath = Annotated[Path, AfterValidator(_absolute)]
LogLevel = Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(_lowered)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _skip_empty_keys(cls, values: Any) -> Any:
        """A key with nothing after it, such as a section whose lines are commented out, sets nothing."""
        if not isinstance(values, dict):
            return {} if values is None else values
        return {key: value for key, value in values.items() if value is not None or key not in cls.model_fields}
