import pytest

from workcore.testing.isolation import pytest_collection_modifyitems, pytest_configure  # noqa: F401

pytest.register_assert_rewrite("workcore.testing.conformance.harness")
