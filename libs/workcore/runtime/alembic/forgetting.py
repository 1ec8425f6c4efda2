"""The one way that rows leave a slice. Revisions depend on this text, so it never changes."""

from alembic import op

# It runs with the rights of whoever migrates, so the service needs no right to delete or update.
FORGET = r"""
    CREATE FUNCTION recent() RETURNS interval LANGUAGE sql RETURN interval '7 days';

    -- Events that name no generation, such as a refusal, go with any. JSON can spell a NUL; jsonb cannot.
    CREATE FUNCTION is_about(event text, subject text, workid text) RETURNS boolean LANGUAGE sql AS $$
        SELECT body ->> 'subject' = subject AND coalesce(body ->> 'workid', workid) = workid
        FROM CAST(replace(event, '\u0000', '\ufffd') AS jsonb) AS body
    $$;

    CREATE FUNCTION forget(keys text[], subject text, workid text) RETURNS void
    LANGUAGE sql SECURITY DEFINER SET search_path = {service}, pg_temp SET enable_seqscan = off AS $$
        {first};
        DELETE FROM decisions
        WHERE key = ANY(keys) AND at < now() - recent() AND is_about(event, subject, workid)
    $$;
    REVOKE ALL ON FUNCTION forget FROM PUBLIC;
    GRANT EXECUTE ON FUNCTION forget TO workcore_{service};
"""

# Causes stay as bare ids, so that nothing is ever decided twice. But a repeated request would get no
# answer once that is gone. Without its cause it is heard anew, and can only join.
REQUESTS = """
    DELETE FROM causes WHERE key = ANY(keys) AND decisions IN (
        SELECT replace(id::text, '-', '') FROM decisions
        WHERE key = ANY(keys) AND at < now() - recent() AND is_about(event, subject, workid)
          AND (route LIKE 'workcore.events.work.joined.%'
               OR route LIKE 'workcore.events.work.opened.%' AND workid LIKE '%/1')
    ) AND NOT EXISTS (
        -- A tracker waits for no answer, and its old signal must not pass for a fresh trigger.
        SELECT FROM states WHERE key = ANY(keys) AND body LIKE '%"origin":{%'
    )
"""

# Decisions on approvals are kept under keys of their own, and found through the history.
HISTORY = r"""
    WITH old AS (
        SELECT id, body ->> 'id' AS decision
        FROM causes, CAST(replace(event, '\u0000', '\ufffd') AS jsonb) AS body
        WHERE key = ANY(keys) AND event IS NOT NULL AND is_about(event, subject, workid)
          AND (body ->> 'time')::timestamptz < now() - recent()
    ), blanked AS (
        UPDATE causes SET event = NULL WHERE id IN (SELECT id FROM old)
    )
    DELETE FROM decisions WHERE at < now() - recent()
       AND id = ANY(ARRAY(SELECT decision::uuid FROM old WHERE decision ~ '^[0-9a-f]{32}$'))
"""


def allow_forgetting(service: str) -> None:
    first = {"resolver": REQUESTS, "correlation": HISTORY}.get(service, "SELECT")
    op.get_bind().exec_driver_sql(FORGET.format(service=service, first=first).replace("%", "%%"))
    if service == "resolver":
        op.execute("CREATE INDEX causes_key ON causes (key)")
