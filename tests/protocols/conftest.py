import os

import pytest

from tests.users import user_in

# Without this, importing the A2A SDK warns of its own tracing.
os.environ["OTEL_INSTRUMENTATION_A2A_SDK_ENABLED"] = "false"


@pytest.fixture(scope="package")
def workcore(tmp_path_factory):
    with user_in(tmp_path_factory.mktemp("user")) as user:
        user("up")
        yield user
