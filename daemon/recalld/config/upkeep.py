"""The settings of hygiene, consolidation, mental models and the optional LLM."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, field_validator, model_validator

from recalld.config.section import Section

Similarity = Annotated[float, Field(ge=0.5, le=1)]


class UpkeepSettings(Section):
    stuck_minutes: PositiveFloat = 30
    """Background work that has been running for this long is queued again."""
    consolidate_minutes: PositiveFloat = 60
    """The time between consolidations."""
    nightly_at: str = "03:30"
    """The local time of the nightly run. One that was missed happens on return."""
    stale_days: PositiveInt = 180
    """The audit lists facts older than this."""
    prune_threshold: Similarity = 0.9
    """The share of terms that two facts must have in common to be shown as alike."""
    pages_enabled: bool = True
    """Off: there are no pages and initiatives, nor their tools."""

    @field_validator("nightly_at")
    @classmethod
    def _is_a_time_of_day(cls, text: str) -> str:
        hour, _, minute = text.strip().partition(":")
        if not (hour.isdecimal() and minute.isdecimal() and int(hour) < 24 and int(minute) < 60):
            raise ValueError("must be a time of day, such as 03:30")
        return f"{int(hour):02}:{int(minute):02}"


class ConsolidationSettings(Section):
    project_cap: PositiveInt = 40
    """The most observations that a project keeps."""
    global_cap: PositiveInt = 30
    """The most observations that the global tier keeps."""
    project_mission: str = (
        "Keep this project's lasting decisions, conventions, constraints and pitfalls. Drop progress."
    )
    """What an LLM is told to distil from a project."""
    global_mission: str = "Keep the user's lasting preferences and habits. Drop whatever concerns a single project."
    """What an LLM is told to distil from the global tier."""


class MentalModelSettings(Section):
    max_lines: PositiveInt = 25
    """The most lines that all mental models together give a session."""
    max_chars: PositiveInt = 2500
    """The most characters that those lines take."""


class LlmSettings(Section):
    url: str | None = None
    """An OpenAI-compatible endpoint, such as http://localhost:8080/v1. Unset: no LLM is used."""
    model: str | None = None
    """The model to ask for."""
    api_key: SecretStr | None = None
    """Sent as a bearer token."""
    daily_tokens: PositiveInt = 200_000
    """Once a day's calls have used this many, the rest of the day does without."""
    timeout_seconds: PositiveFloat = 60
    """The longest wait for one answer."""

    @field_validator("url")
    @classmethod
    def _is_an_endpoint(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        if parts.username or parts.password:
            raise ValueError("must hold no credentials; use llm.api_key")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("must look like http://localhost:8080/v1")
        return url.rstrip("/")

    @model_validator(mode="after")
    def _names_a_model(self) -> "LlmSettings":
        if self.url and not self.model:
            raise ValueError("needs `model` as well as `url`")
        return self
