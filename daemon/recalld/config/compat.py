"""The settings of the listener that answers as a Hindsight server does."""

from typing import Annotated, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from recalld.config.hindsight import NamePart
from recalld.config.section import Section

HOST = "127.0.0.1"


class CompatSettings(Section):
    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    """Serve omp and other Hindsight clients on this port of 127.0.0.1. `recalld install omp` sets it."""
    token: SecretStr | None = None
    """What those clients must send as their API key."""
    bank_id: Annotated[NamePart, Field(min_length=1)] = "omp"
    """Their base bank, with its prefix if it has one. The bank `<bank id>-<label>` is the project `<label>`."""

    @field_validator("token")
    @classmethod
    def _can_be_sent(cls, token: SecretStr | None) -> SecretStr | None:
        if not (text := token and token.get_secret_value().strip()):
            return None
        if not (text.isascii() and text.isprintable()):
            raise ValueError("must be one line of ASCII text")
        return SecretStr(text)

    @model_validator(mode="after")
    def _port_is_guarded(self) -> Self:
        if self.port and not self.token:
            raise ValueError("compat.port needs compat.token, since every user of this machine can reach a port")
        return self
