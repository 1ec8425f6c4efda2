"""For harnesses that speak to many model vendors: a profile gets one vendor's key, and only its host."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from workcore.adapters.runner.harnesses.preset import Order, Preset
from workcore.contracts.config import Profile


class Vendor(NamedTuple):
    key: str
    host: str


ANTHROPIC = Vendor("ANTHROPIC_API_KEY", "api.anthropic.com")
OPENAI = Vendor("OPENAI_API_KEY", "api.openai.com")
GOOGLE = Vendor("GEMINI_API_KEY", "generativelanguage.googleapis.com")
OPENROUTER = Vendor("OPENROUTER_API_KEY", "openrouter.ai")


class ManyVendors(Preset):
    credentials = tuple(each.key for each in (OPENROUTER, ANTHROPIC, OPENAI, GOOGLE))
    vendors: ClassVar[dict[str, Vendor]]
    """By how the names of their models start."""

    def keys_for(self, profile: Profile) -> Sequence[str]:
        model = profile.model
        return [each.key for prefix, each in self.vendors.items() if not model or model.startswith(prefix)]

    def brings_provider(self, profile: Profile) -> bool:
        return super().brings_provider(profile) or any(name.endswith("_API_KEY") for name in profile.env)

    def hosts_for(self, order: Order) -> Sequence[str]:
        usable = self.keys_for(order.profile) if order.login else order.env
        return [each.host for each in self.vendors.values() if each.key in usable]
