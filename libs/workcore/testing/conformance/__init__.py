"""One suite for each kind of provider, which every implementation inherits."""

import pkgutil

import pytest

pytest.register_assert_rewrite(*(f"{__name__}.{suite.name}" for suite in pkgutil.iter_modules(__path__)))
