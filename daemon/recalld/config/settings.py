"""Every setting, with its default. config.example.yaml mirrors this file."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, field_validator, model_validator

from recalld.config.hindsight import HindsightSettings, NamePart
from recalld.config.section import AbsolutePath, HeaderSecret, Label, LogLevel, Section, url_parts

Similarity = Annotated[float, Field(ge=0.5, le=1)]

COMPAT_HOST = "127.0.0.1"
# A reload leaves these as they are, since the encoder and connections are set up from them once.
READ_AT_START = frozenset({"backend", "semantic", "broker", "hindsight"})


class Switches(Section):
    """The switches that turn parts of memory off, everywhere or for one project."""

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
    keep_commands: bool = True
    """Off: the commands that an agent runs are not kept, and those that were kept are not given."""

    def agree_with(self, other: "Switches") -> bool:
        return all(getattr(self, name) == getattr(other, name) for name in Switches.model_fields)


class RetainSettings(Section):
    """The settings of when turns are retained."""

    every_n_turns: PositiveInt = 3
    """Retain a session's turns once this many have ended."""
    idle_seconds: PositiveFloat = 60
    """Retain a part batch once its session has been quiet for this long."""


class ContextSettings(Section):
    """The settings of a prompt's block."""

    deadline_ms: PositiveInt | None = None
    """The longest that a prompt waits for its block. Unset: 1500 with the embedded back end."""
    max_matches: PositiveInt = 8
    """The most memories that one prompt is given."""
    max_match_chars: PositiveInt = 1600
    """The most characters that those memories take."""


class SemanticSettings(Section):
    """The settings of search by meaning."""

    enabled: bool = True
    """Off: search by keywords alone, and download no model."""
    model: Literal["granite", "minilm"] = "granite"
    """The encoder. After a change, memories are embedded again in the background."""


class UpkeepSettings(Section):
    """The settings of hygiene and its schedule."""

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
    """The settings of observations."""

    project_cap: PositiveInt = 40
    """The most observations that a project keeps."""
    global_cap: PositiveInt = 30
    """The most observations that the global tier keeps."""
    project_mission: str = (
        "Keep this project's lasting decisions, conventions, constraints and pitfalls. Drop progress."
    )
    """What an LLM is told to look for in a project."""
    global_mission: str = "Keep the user's lasting preferences and habits. Drop whatever concerns a single project."
    """What an LLM is told to look for in the global tier."""

    def mission_and_cap(self, tier: str) -> tuple[str, int]:
        return (self.global_mission, self.global_cap) if tier == "global" else (self.project_mission, self.project_cap)


class MentalModelSettings(Section):
    """The settings of mental models."""

    max_lines: PositiveInt = 25
    """The most rules that a session is given, and the most lines of your own mental models."""
    max_chars: PositiveInt = 2500
    """The most characters that each of the two takes."""


class LlmSettings(Section):
    """The settings of the optional LLM."""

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
    def _is_an_endpoint(cls, url: str) -> str:
        parts = url_parts(url, "llm.api_key")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("must look like http://localhost:8080/v1")
        return url.rstrip("/")

    @model_validator(mode="after")
    def _names_a_model(self) -> Self:
        if self.url and not self.model:
            raise ValueError("needs `model` as well as `url`")
        return self


class NotesSettings(Section):
    """The settings of notes."""

    enabled: bool = True
    """Off: notes are neither read nor written."""
    max_entries: PositiveInt = 40
    """The most notes in one prompt's block."""
    max_chars: PositiveInt = 3000
    """The most characters that those notes take."""


class KbSettings(Section):
    """The settings of workspace search."""

    enabled: bool = True
    """Off: no workspace is indexed or searched."""
    auto_reindex: bool = True
    """Off: a search warns of changed files, and leaves them to `recalld kb index`."""
    passages: int = Field(6, ge=1, le=50)
    """How many passages a search gives, unless it asks for another number."""


class ToolSettings(Section):
    """The settings of the MCP server's tools."""

    listed: Literal["everyday", "all"] = "everyday"
    """What `recalld mcp` lists: the six `everyday` tools, or `all`. A tool that is not listed can still be called."""


class BrokerSettings(Section):
    """The settings of an external MQTT broker."""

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
    def _names_a_broker(cls, url: str) -> str:
        parts = url_parts(url, "broker.username and broker.password")
        over_tcp = parts.scheme in ("mqtt", "mqtts") and parts.hostname and parts.port != 0
        if not (over_tcp or (parts.scheme == "unix" and parts.path and not parts.netloc)):
            raise ValueError("must look like mqtt://host:1883, mqtts://host:8883 or unix:///path")
        return url


class CompatSettings(Section):
    """The settings of the listener that answers as a Hindsight server does."""

    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    """Serve omp and other Hindsight clients on this port of 127.0.0.1. `recalld install omp` sets it."""
    token: HeaderSecret = None
    """What those clients must send as their API key."""
    bank_id: Annotated[NamePart, Field(min_length=1)] = "omp"
    """Their base bank, with its prefix if it has one. The bank `<bank id>-<label>` is the project `<label>`."""

    @model_validator(mode="after")
    def _port_is_guarded(self) -> Self:
        if self.port and not self.token:
            raise ValueError("compat.port needs compat.token, since every user of this machine can reach a port")
        return self


class Settings(Switches):
    """All the settings."""

    log_level: LogLevel = "info"
    """How much the daemon logs. No level logs conversation text."""
    backend: Literal["embedded", "hindsight"] = "embedded"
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
    tools: ToolSettings = ToolSettings()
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
