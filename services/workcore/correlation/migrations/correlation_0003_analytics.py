"""The analysts' views, over facts that are taken from each event as the ledger keeps it.

An event is written with its Work's state, so one Work's facts have one writer at a time. Each kind of
event fills columns of its own, so their order does not matter.
"""

from alembic import op

revision = "0003"
down_revision = "0002"

FACTS = """
    CREATE TABLE generation_facts (
        space text COLLATE "C", key text COLLATE "C", generation integer,
        opened_at timestamptz, project text, flow text, requested_by text, rehearsal boolean,
        finished_at timestamptz, status text, usd float8, cost_known boolean,
        merged_at timestamptz, pull_request text,
        PRIMARY KEY (space, key, generation)
    );
    CREATE INDEX generation_facts_opened ON generation_facts (space, opened_at);
    CREATE INDEX generation_facts_merged ON generation_facts (space, merged_at) WHERE merged_at IS NOT NULL;

    CREATE TABLE attempt_facts (
        space text COLLATE "C", key text COLLATE "C", generation integer, attempt integer, runner text,
        planned_at timestamptz, role text, profile text, harness text, round integer, resumed boolean,
        ended_at timestamptz, outcome text, prompted boolean, model text, changed boolean, seconds float8,
        input_tokens numeric, output_tokens numeric, cached_tokens numeric, usd float8,
        lost_at timestamptz,
        PRIMARY KEY (space, key, generation, attempt, runner)
    );
    CREATE INDEX attempt_facts_planned ON attempt_facts (space, planned_at);

    GRANT SELECT, INSERT, UPDATE ON generation_facts, attempt_facts TO workcore_correlation;
"""

NOTING = r"""
    -- JSON can spell a NUL, which Postgres cannot hold.
    CREATE FUNCTION parsed(event text) RETURNS jsonb LANGUAGE sql IMMUTABLE
        RETURN replace(event, '\u0000', '\ufffd')::jsonb;

    CREATE FUNCTION note_facts(event jsonb) RETURNS void LANGUAGE plpgsql AS $$
    DECLARE
        data jsonb := event -> 'data';
        at timestamptz := event ->> 'time';
        its_space text := event ->> 'space';
        its_key text := event ->> 'subject';
        its_generation integer := split_part(event ->> 'workid', '/', -1);
    BEGIN
        -- Checks and shells have ids such as `check-1`.
        IF its_key IS NULL OR its_generation IS NULL OR data ->> 'attempt' !~ '^[0-9]{1,9}$' THEN
            RETURN;
        END IF;
        CASE event ->> 'type' {cases} ELSE NULL; END CASE;
    END $$;

    CREATE FUNCTION note_cause() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        PERFORM correlation.note_facts(correlation.parsed(NEW.event));
        RETURN NULL;
    END $$;

    -- The text is looked at first, so that most events are never parsed.
    CREATE TRIGGER noted AFTER INSERT ON causes FOR EACH ROW
        WHEN (NEW.event LIKE ANY (ARRAY[{patterns}])) EXECUTE FUNCTION note_cause();
    SELECT note_facts(parsed(event)) FROM causes WHERE event IS NOT NULL;
"""

GENERATION = {"space": "its_space", "key": "its_key", "generation": "its_generation"}
ATTEMPT = GENERATION | {"attempt": "(data ->> 'attempt')::integer", "runner": "data ->> 'runner'"}

COLUMNS_BY_EVENT = {
    "work.opened": {
        "opened_at": "at",
        "project": "data #>> '{resolution,project}'",
        "flow": "data #>> '{resolution,flow,name}'",
        "requested_by": "data #>> '{actor,name}'",
        "rehearsal": "data #>> '{choices,rehearsal}' IS NOT NULL",
    },
    "work.finished": {
        "finished_at": "at",
        "status": "data ->> 'status'",
        "usd": "(data #>> '{standing,usage,usd}')::float8",
        "cost_known": "(data #>> '{standing,cost_known}')::boolean",
    },
    "pullrequest.closed": {
        "merged_at": "CASE WHEN (data ->> 'merged')::boolean THEN at END",
        "pull_request": "data ->> 'alias'",
    },
    "attempt.planned": {
        "planned_at": "at",
        "role": "data #>> '{task,role_name}'",
        "profile": "data #>> '{task,profile_name}'",
        "harness": "data #>> '{task,profile,harness}'",
        "round": "(data ->> 'round')::integer",
        "resumed": "data #>> '{task,resume,since}' IS NOT NULL",
    },
    "attempt.ended": {
        "ended_at": "at",
        "outcome": "data ->> 'outcome'",
        "prompted": """
            data ->> 'outcome' <> 'refused'
            AND (data ->> 'outcome' <> 'stopped' OR data #>> '{session,id}' IS NOT NULL)
        """,
        "model": "data ->> 'model'",
        "changed": "(data ->> 'changed')::boolean",
        "seconds": "(data ->> 'seconds')::float8",
        "input_tokens": "(data #>> '{usage,input_tokens}')::numeric",
        "output_tokens": "(data #>> '{usage,output_tokens}')::numeric",
        "cached_tokens": "(data #>> '{usage,cached_tokens}')::numeric",
        "usd": "(data #>> '{usage,usd}')::float8",
    },
    "attempt.lost": {"lost_at": "at"},
}

VIEWS = """
    CREATE SCHEMA analytics;

    CREATE VIEW analytics.generations AS
        SELECT space, key, generation, project, flow, requested_by, opened_at, finished_at, status,
               CASE WHEN cost_known THEN coalesce(usd, 0) END AS usd, usd AS known_usd
        FROM generation_facts WHERE NOT rehearsal;

    CREATE VIEW analytics.attempts AS
        SELECT space, key, generation, project, attempt, role, profile, harness, model, runner, round,
               resumed, planned_at, least(ended_at, lost_at) AS ended_at,
               CASE WHEN lost_at < coalesce(ended_at, 'infinity') THEN 'lost' ELSE outcome END AS outcome,
               coalesce(prompted, true) AS prompted, changed, seconds,
               input_tokens, output_tokens, cached_tokens, attempt_facts.usd, status AS generation_status
        FROM attempt_facts JOIN generation_facts USING (space, key, generation)
        WHERE planned_at IS NOT NULL;

    -- A merge is told to each generation that worked on it, and the last stands for them all. Its cost is
    -- all that the Work spent since its previous merge.
    CREATE VIEW analytics.merges AS
        SELECT space, key, project, pull_request, merged_at, spent.profile, spent.usd
        FROM generation_facts AS merged, LATERAL (
            SELECT max(generation) FILTER (WHERE pull_request = merged.pull_request) AS last,
                   max(generation) FILTER (
                       WHERE pull_request <> merged.pull_request AND generation < merged.generation
                   ) AS previous
            FROM generation_facts WHERE (space, key) = (merged.space, merged.key) AND merged_at IS NOT NULL
        ) AS span, LATERAL (
            SELECT (array_agg(profile ORDER BY planned_at DESC) FILTER (WHERE changed))[1] AS profile,
                   CASE WHEN count(usd) = count(*) THEN coalesce(sum(usd), 0) END AS usd
            FROM attempt_facts
            WHERE (space, key) = (merged.space, merged.key)
              AND planned_at IS NOT NULL AND prompted IS NOT false
              AND generation > coalesce(span.previous, 0) AND generation <= span.last
        ) AS spent
        WHERE merged_at IS NOT NULL AND generation = span.last;

    CREATE VIEW analytics.events AS
        SELECT space, listing.key, split_part(body ->> 'workid', '/', -1)::integer AS generation,
               body ->> 'id' AS id, body ->> 'causationid' AS cause, body ->> 'type' AS type,
               (body ->> 'time')::timestamptz AS time, body -> 'data' AS data
        FROM listing JOIN causes ON causes.key = 'work:' || space || '/' || listing.key, parsed(event) AS body
        WHERE event IS NOT NULL;

    GRANT USAGE ON SCHEMA analytics TO workcore_analytics, workcore_gateway;
    GRANT SELECT ON ALL TABLES IN SCHEMA analytics TO workcore_analytics, workcore_gateway;
"""


def _case(kind: str, columns: dict[str, str]) -> str:
    table, key = (
        ("attempt_facts", ATTEMPT) if kind.startswith("attempt.") else ("generation_facts", GENERATION)
    )
    row = key | columns
    changes = (f"{name} = coalesce(excluded.{name}, known.{name})" for name in columns)
    return f"""
        WHEN 'workcore.{kind}.v1' THEN
            INSERT INTO correlation.{table} AS known ({", ".join(row)}) VALUES ({", ".join(row.values())})
            ON CONFLICT ({", ".join(key)})
            DO UPDATE SET {", ".join(changes)};
    """


def upgrade() -> None:
    cases = "".join(_case(kind, columns) for kind, columns in COLUMNS_BY_EVENT.items())
    patterns = ", ".join(f"""'%"workcore.{kind}.v1"%'""" for kind in COLUMNS_BY_EVENT)
    op.execute(FACTS + NOTING.replace("{cases}", cases).replace("{patterns}", patterns) + VIEWS)
