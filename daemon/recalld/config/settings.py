"""Every setting, with its default. config.example.yaml mirrors this file."""

from typing import Literal
from urllib.parse import urlsplit

from pydantic import (
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    field_validator,
)

from recalld.config.compat import CompatSettings
from recalld.config.hindsight import BackendName, HindsightSettings
from recalld.config.kb import KbSettings
from recalld.config.notes import NotesSettings
from recalld.config.section import AbsolutePath, Label, LogLevel, Section
from recalld.config.upkeep import ConsolidationSettings, LlmSettings, MentalModelSettings, UpkeepSettings

# A reload leaves these as they are, since models and connections are set up from them once.
READ_AT_START = frozenset({"backend", "semantic", "broker", "hindsight"})


class Switches(Section):
    enabled: bool = True
    """Off: nothing is captured, written or recalled."""
    auto_recall: bool = True
    """Off: prompts get no context block. An explicit search still works."""
    auto_retain: bool = True
    """Off: conversations are not captured. An explicit retain still works."""
    write_enabled: bool = True
    """Off: memory is read-only."""
    include_subagents: bool = True
    """Off: subagents are neither captured nor given context."""

    def agree_with(self, other: "Switches") -> bool:
        return all(getattr(self, name) == getattr(other, name) for name in Switches.model_fields)


class RetainSettings(Section):
    every_n_turns: PositiveInt = 3
    """Retain a session's turns once this many have ended."""
    idle_seconds: PositiveFloat = 60
    """Retain a part batch once its session has been quiet for this long."""


class ContextSettings(Section):
    deadline_ms: PositiveInt | None = None
    """The longest that a prompt waits for its block. Unset: 1500 with the embedded back end."""
    max_matches: PositiveInt = 8
    """The most memories that one prompt is given."""
    max_match_chars: PositiveInt = 4000
    """The most characters that those memories take."""


class SemanticSettings(Section):
    enabled: bool = True
    """Off: search by keywords alone, and download no model."""
    model: Literal["granite", "minilm"] = "granite"
    """The encoder. After a change, memories are embedded again in the background."""


class BrokerSettings(Section):
    url: str | None = None
    """An MQTT broker to subscribe to: mqtt://host:1883, mqtts://host:8883 or unix:///path."""
    client_id: str = "recalld"
    """The broker keeps the backlog under this name, so each daemon on a broker needs its own."""
    username: str | None = None
    """The account on the broker."""
    password: SecretStr | None = None
    """That account's password."""
    ca_file: AbsolutePath | None = None
    """For mqtts: the authority that signed the broker's certificate. Unset: the system's."""
    cert_file: AbsolutePath | None = None
    """For mqtts: a client certificate."""
    key_file: AbsolutePath | None = None
    """For mqtts: that certificate's key."""

    @field_validator("url")
    @classmethod
    def _names_a_broker(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        if parts.username or parts.password:
            raise ValueError("must hold no credentials; use broker.username and broker.password")
        over_tcp = parts.scheme in ("mqtt", "mqtts") and parts.hostname and parts.port != 0
        if not (over_tcp or (parts.scheme == "unix" and parts.path and not parts.netloc)):
            raise ValueError("must look like mqtt://host:1883, mqtts://host:8883 or unix:///path")
        return url


class Settings(Switches):
    log_level: LogLevel = "info"
    """How much the daemon logs. No level logs conversation text."""
    backend: BackendName = "embedded"
    """Where memories are kept: `embedded`, in the home, or `hindsight`, on a server."""
    retain: RetainSettings = RetainSettings()
    context: ContextSettings = ContextSettings()
    semantic: SemanticSettings = SemanticSettings()
    upkeep: UpkeepSettings = UpkeepSettings()
    consolidation: ConsolidationSettings = ConsolidationSettings()
    mental_models: MentalModelSettings = MentalModelSettings()
    llm: LlmSettings = LlmSettings()
    notes: NotesSettings = NotesSettings()
    kb: KbSettings = KbSettings()
    broker: BrokerSettings = BrokerSettings()
    hindsight: HindsightSettings = HindsightSettings()
    compat: CompatSettings = CompatSettings()
    projects: dict[Label, Switches] = Field(default_factory=dict)
    """Switches for single projects, by label. They override the general ones."""
    labels: dict[AbsolutePath, Label] = Field(default_factory=dict)
    """Folders whose work, subfolders included, belongs to the project with the given label."""

    @field_validator("labels", mode="before")
    @classmethod
    def _skip_empty_labels(cls, labels: object) -> object:
        if not isinstance(labels, dict):
            return labels
        return {folder: label for folder, label in labels.items() if label is not None}

    @property
    def uses_server(self) -> bool:
        return self.backend != "embedded"

    def switches(self, label: str) -> Switches:
        if (own := self.projects.get(label)) is None:
            return self
        return self.model_copy(update=own.model_dump(exclude_unset=True))


class LiveSettings:
    """The settings in force. Parts read `now` at each use, so that a reload reaches them."""

    def __init__(self, now: Settings) -> None:
        self.now = now
