"""What each login to Postgres can do. Roles are the whole server's, so this has a server of its own."""

import secrets

import psycopg
import pytest
from psycopg.errors import InsufficientPrivilege

from tests.conftest import TOOLS
from tests.teams.rig import as_login
from workcore.embedded.postgres import Postgres
from workcore.runtime.host import KERNEL
from workcore.runtime.migrations import READERS, migrate

PRIVILEGES = """
    SELECT nspname, relname, privilege
    FROM pg_class JOIN pg_namespace ON relnamespace = pg_namespace.oid,
         unnest('{SELECT,INSERT,UPDATE,DELETE,TRUNCATE,TRIGGER}'::text[]) AS privilege
    WHERE nspname !~ '^(pg_|information_schema)' AND relkind IN ('r', 'v')
      AND has_table_privilege(pg_class.oid, privilege)
"""


@pytest.fixture(scope="module")
def login(tmp_path_factory):
    passwords = {name: secrets.token_hex(12) for name in KERNEL + READERS}
    with Postgres(tmp_path_factory.mktemp("logins"), TOOLS, durable=False) as server:
        migrate(server.url, passwords)
        yield lambda name: psycopg.connect(
            as_login(server.url, f"workcore_{name}", passwords[name]), autocommit=True
        )


@pytest.mark.parametrize("service", KERNEL)
def test_a_service_has_rights_in_its_own_slice_alone_and_cannot_alter_a_decision(login, service):
    other = KERNEL[KERNEL.index(service) - 1]
    with login(service) as connection:
        assert {schema for schema, _, _ in connection.execute(PRIVILEGES)} == {service}
        connection.execute(
            f"INSERT INTO {service}.decisions VALUES (gen_random_uuid(), 'k', 'r', '{{}}', now())"
        )
        for statement in (
            f"UPDATE {service}.decisions SET event = ''",
            f"DELETE FROM {service}.decisions",
            f"TRUNCATE {service}.decisions",
            f"DROP TABLE {service}.decisions",
            f"UPDATE {service}.causes SET decisions = ''",
            f"UPDATE {other}.states SET body = ''",
            f"SET ROLE workcore_{other}",
            f"CREATE TABLE {service}.mine ()",
        ):
            with pytest.raises(InsufficientPrivilege):
                connection.execute(statement)


@pytest.mark.parametrize("reader", READERS)
def test_the_gateway_and_analysts_only_read(login, reader):
    with login(reader) as connection:
        rights = connection.execute(PRIVILEGES).fetchall()
    assert {privilege for _, _, privilege in rights} == {"SELECT"}
    assert not {"states", "causes", "decisions"} & {table for schema, table, _ in rights if schema in KERNEL}
