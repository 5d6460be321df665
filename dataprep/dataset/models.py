"""The models that dataset.json names."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple


class UsedModel(NamedTuple):
    name: str  # as in the settings, so it may be a path
    revision: str

    @property
    def is_on_hub(self) -> bool:
        """Its revision is then a commit. A hash of a local model's content is shorter."""
        return re.fullmatch("[0-9a-f]{40}", self.revision) is not None

    @property
    def is_local(self) -> bool:
        """The revision of one that comes with a package is that package's version."""
        return not self.is_on_hub and "." not in self.revision

    @property
    def pinned(self) -> str:
        """A name that means this revision, where there is one."""
        return f"{self.name.partition('@')[0]}@{self.revision}" if self.is_on_hub else self.name


def used_models(description: Mapping[str, Any]) -> dict[str, UsedModel]:
    """By their roles, such as `asr` or `ctc.es`."""
    return {role: UsedModel(one["name"], one["revision"]) for role, one in description.get("models", {}).items()}
