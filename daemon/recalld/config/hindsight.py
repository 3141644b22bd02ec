"""The settings of the Hindsight back end."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, StringConstraints, field_validator

from recalld.config.section import HeaderSecret, Section, url_parts

Effort = Literal["low", "mid", "high"]

PROJECT_TAG = "project:"


def _fits_in_a_route(name: str) -> str:
    if "/" in name or not name.isprintable() or name in (".", ".."):
        raise ValueError("must hold no slash or control character, and be more than dots")
    return name


def _names_no_project(tag: str) -> str:
    if tag.startswith(PROJECT_TAG):
        raise ValueError("must not start with `project:`, which would show one project's memories to another")
    return tag


NamePart = Annotated[str, StringConstraints(strip_whitespace=True, max_length=64), AfterValidator(_fits_in_a_route)]
Tag = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1), AfterValidator(_names_no_project)]


class HindsightSettings(Section):
    """The settings of the Hindsight back end."""

    url: str = "http://localhost:8888"
    """The server, when `backend` is `hindsight`."""
    api_key: HeaderSecret = None
    """Its key, if it asks for one."""
    bank_id: Annotated[NamePart, Field(min_length=1)] = "omp"
    """The base bank. To share memory with omp, give both the same bank id, prefix and scoping."""
    bank_id_prefix: NamePart = ""
    """If set, the base bank is `<prefix>-<bank id>`."""
    scoping: Literal["global", "per-project", "per-project-tagged"] = "per-project-tagged"
    """`per-project-tagged`: one bank, with a tag for each project. `per-project`: a bank for each. `global`: one
    bank, in which every project sees everything."""
    mirror_global: bool = False
    """In `per-project`: copy global facts into each project's bank, where omp can see them."""
    tags: tuple[Tag, ...] = ()
    """More tags for what projects retain. Global facts stay untagged."""
    retain_context: str = "recalld"
    """The context that the server is given with each document."""
    types: tuple[Literal["world", "experience", "observation"], ...] = Field(("world", "experience"), min_length=1)
    """What a recall reads by default: any of world, experience and observation."""
    budget: Effort = "mid"
    """How hard a recall searches by default: low, mid or high."""
    reflect_budget: Effort = "low"
    """The same for reflect."""
    max_tokens: PositiveInt = 4096
    """The most text that one recall takes from a bank."""
    model_id_prefix: NamePart = ""
    """If set, recalld keeps mental models of its own, as `<prefix>-<id>`, instead of sharing omp's."""
    apply_missions: bool = False
    """On: the missions and caps under `consolidation` replace those of the banks, for all who use them."""
    llm_timeout_seconds: PositiveFloat = 900
    """How long to wait for work that the server's LLM does."""
    nightly_prune: bool = False
    """Off: the nightly run only reports near-duplicates, since others may use the bank."""

    @field_validator("url")
    @classmethod
    def _names_a_server(cls, url: str) -> str:
        parts = url_parts(url := url.strip(), "hindsight.api_key")
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or set(url) & set("?# "):
            raise ValueError("must look like http://host:8888 or https://host/path")
        return url.rstrip("/")
