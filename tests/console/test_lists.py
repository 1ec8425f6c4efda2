"""The list, its search and the board, from a real ledger."""

import psycopg

from tests.console.gateways import gateway
from tests.console.ledgers import record
from tests.kernel.runner import HANG, turn
from tests.kernel.world import SOLO, Kernel


async def keys(api, **filters):
    return [work["key"] for work in (await api.get("/v1/works", params=filters)).json()["works"]]


async def test_search_finds_any_part_of_a_key_or_title_in_any_case_and_takes_it_literally(
    settings, database_url
):
    titles = {
        "a": "Überweisung PRÜFEN",
        "b": "修复合计的舍入",
        "c": "Cut 100% of a_b (x|y) \\d",
        "Acme#12": "Straße",
    }
    kernel = Kernel(**SOLO)
    for key, title in titles.items():
        kernel.start(key, title)
    record(database_url, kernel)
    found = {
        "überweisung prüfen": "a",
        "U\u0308BER": "a",
        "Ü": "a",
        "合计的": "b",
        "舍": "b",
        "aCME#1": "Acme#12",
    }
    found |= {"straße": "Acme#12", "%": "c", "_": "c", "(x|y)": "c", "\\d": "c"}
    async with gateway(settings) as api:
        for search, key in found.items():
            assert await keys(api, search=search) == [key], search
        for search in (".*", "[", "'", "\0", "{a,b}", '"\\"', "***=a", "İŉ"):
            assert await keys(api, search=search) == [], search


async def test_pages_follow_one_another_within_a_filter(settings, database_url):
    kernel = Kernel(**SOLO)
    for number in range(6):
        kernel.start(f"w{number}", script={"execute": [turn("failed" if number % 2 else "passed")]})
    record(database_url, kernel)
    async with gateway(settings) as api:
        first = (await api.get("/v1/works?status=failed&limit=2")).json()
        assert [work["key"] for work in first["works"]] == ["w5", "w3"]
        assert await keys(api, status="failed", cursor=first["next"]) == ["w1"]
        assert (await api.get("/v1/works", headers={"Workcore-Space": "other"})).json()["works"] == []


async def test_newer_works_never_crowd_out_one_that_needs_a_person(settings, database_url):
    kernel = Kernel(**SOLO).start("asks", script={"execute": [turn("needs_input")]})
    kernel.start("runs", script={"execute": [HANG]}).start("done").start("also-done")
    for number in range(3):
        kernel.start(f"quota-{number}", script={"execute": [turn("rate_limited")] * 5})
    record(database_url, kernel)
    with psycopg.connect(database_url) as connection:
        connection.execute("""
            INSERT INTO correlation.states
            SELECT key || '-' || n, 1, space, replace(body, 'quota-0', 'quota-0-' || n), open, NULL, 0
            FROM correlation.states, generate_series(1, 1100) AS n WHERE key = 'work:default/quota-0'
        """)
    async with gateway(settings) as api:
        board = (await api.get("/v1/board?limit=1")).json()
    assert {
        name: ([work["key"] for work in lane["works"]], lane["more"]) for name, lane in board.items()
    } == {
        "needs_person": (["asks"], False),
        "waiting": (["quota-2"], True),
        "running": (["runs"], False),
        "finished": (["also-done"], True),
    }
