"""What every section of the settings shares."""

from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import SplitResult, urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    SecretStr,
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


def _fits_in_a_header(key: SecretStr | None) -> SecretStr | None:
    text = key.get_secret_value().strip() if key else ""
    if not (text.isascii() and text.isprintable()):
        raise ValueError("must be one line of ASCII text")
    return SecretStr(text) if text else None


def url_parts(url: str, credentials_go_in: str) -> SplitResult:
    if (parts := urlsplit(url)).username or parts.password:
        raise ValueError(f"must hold no credentials; use {credentials_go_in}")
    return parts


HeaderSecret = Annotated[SecretStr | None, AfterValidator(_fits_in_a_header)]
Label = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1, max_length=255)]
AbsolutePath = Annotated[Path, AfterValidator(_absolute)]
LogLevel = Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(_lowered)]


class Section(BaseModel):
    """A group of settings, which is frozen and refuses unknown keys."""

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
