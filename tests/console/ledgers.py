"""A real ledger, filled with what the services decided in memory."""

import random

import psycopg


def record(database_url, kernel):
    """As correlation's own role, and in no particular order."""
    states = [
        (key, state.summary.space, state.model_dump_json(), state.open)
        for key, state in kernel.states["correlation"].items()
        if key.startswith("work:")
    ]
    events = {event.id: event for event in kernel.log if event.subject}.values()
    causes = [(each.id, f"work:{each.space}/{each.subject}", each.encode().decode()) for each in events]
    random.Random(0).shuffle(causes)
    with psycopg.connect(database_url, options="-c role=workcore_correlation") as connection:
        cursor = connection.cursor()
        cursor.executemany("INSERT INTO correlation.states VALUES (%s, 1, %s, %s, %s, NULL, 0)", states)
        cursor.executemany("INSERT INTO correlation.causes VALUES (%s, %s, '', %s)", causes)
