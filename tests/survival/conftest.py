from tests.users import workcore  # noqa: F401
