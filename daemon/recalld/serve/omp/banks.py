"""Which project a bank and its tags stand for."""

from collections.abc import Sequence
from dataclasses import dataclass

from recalld.actions.guards import Where
from recalld.actions.services import Services
from recalld.capture.payload import validated
from recalld.config.hindsight import PROJECT_TAG
from recalld.errors import Invalid


@dataclass(frozen=True)
class Bank:
    """A bank that a client names. Any id is valid, and stands for a project."""

    services: Services
    id: str

    @property
    def is_base(self) -> bool:
        return self.id == self.services.settings.now.compat.bank_id

    def where(self, tags: Sequence[str] | None = None) -> Where:
        """Always a project: what a client writes without a tag is not known to hold everywhere."""
        labels = {tag.removeprefix(PROJECT_TAG).strip().lower() for tag in tags or () if tag.startswith(PROJECT_TAG)}
        if len(labels) > 1:
            raise Invalid("recalld keeps projects apart, so give one `project:<label>` tag at most.")
        own = self.id.removeprefix(f"{self.services.settings.now.compat.bank_id}-") or self.id
        label = labels.pop() if labels else own
        if not (where := validated(Where, {"project": label}, "The bank's id or project tag")).project:
            raise Invalid("The bank's id or project tag is blank. Name a project.")
        return where
