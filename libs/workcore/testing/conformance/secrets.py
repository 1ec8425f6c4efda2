"""What every secret store promises. Inherit the suite, and give it a `shelf` fixture."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import pytest

from workcore.contracts.config import Secret
from workcore.providers.secrets import MAX_SECRET_BYTES, SecretUnavailable, reveal


@dataclass(frozen=True)
class Shelf:
    """A place in a real store that a test may fill."""

    reference: str
    absent: str
    """A well-formed reference to nothing."""
    put: Callable[[str], object]
    environ: Mapping[str, str]

    def reveal(self, reference: str | None = None) -> str:
        return reveal(Secret(secret=reference or self.reference), self.environ)


class SecretStoreSuite:
    @pytest.mark.parametrize("value", ["plain", " p$a\"s's\\ #密码 ", "first line\nsecond line", "010"])
    def test_a_value_comes_back_exactly(self, shelf: Shelf, value: str) -> None:
        shelf.put(value)
        assert shelf.reveal() == value

    def test_a_rotated_value_counts_at_once(self, shelf: Shelf) -> None:
        for value in ("before", "after"):
            shelf.put(value)
            assert shelf.reveal() == value

    def test_an_absent_secret_is_named_and_no_other_is_told(self, shelf: Shelf) -> None:
        shelf.put("the neighbour")
        with pytest.raises(SecretUnavailable) as refusal:
            shelf.reveal(shelf.absent)
        assert shelf.absent in str(refusal.value)
        assert "the neighbour" not in str(refusal.value)

    def test_a_blank_value_is_no_secret(self, shelf: Shelf) -> None:
        shelf.put(" ")
        with pytest.raises(SecretUnavailable, match="empty"):
            shelf.reveal()

    def test_an_oversized_value_is_refused(self, shelf: Shelf) -> None:
        shelf.put("x" * (MAX_SECRET_BYTES + 1))
        with pytest.raises(SecretUnavailable, match="bytes"):
            shelf.reveal()
