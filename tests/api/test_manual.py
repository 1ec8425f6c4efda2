"""The pages on the API and on events say what is so."""

import re
from pathlib import Path

from workcore.contracts.envelope import Event
from workcore.contracts.events import CATALOGUE

DOCS = Path(__file__).parent.parent.parent / "docs"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text(), re.DOTALL | re.MULTILINE)


def test_the_clients_examples_run(team, monkeypatch):
    monkeypatch.setenv("WORKCORE_URL", team.url)
    monkeypatch.setenv("WORKCORE_TOKEN", team.token("eve"))
    names = {}
    exec("\n".join(blocks("api.md", "python")), names)
    assert b"+done" in names["patch"]


def test_the_example_of_a_bots_request_opens_one_work_however_often_it_is_sent(team):
    [example], http = blocks("events.md", "json"), team.http(team.token("ci", "rival"))
    headers = {"content-type": "application/cloudevents+json"}
    first, again = (http.post("/v1/events", content=example, headers=headers).json() for _ in range(2))
    assert (first["result"], again) == ("opened", first)


def test_the_catalogue_and_the_envelope_are_those_of_the_contracts():
    page, _, catalogue = (DOCS / "events.md").read_text().partition("## The catalogue")
    summaries = {kind: " ".join(data.__doc__.split("\n\n")[0].split()) for kind, data in CATALOGUE.items()}
    assert catalogue.strip().splitlines()[2:] == [
        f"| `{kind}` | {text} |" for kind, text in summaries.items()
    ]
    assert all(f"`{name}`" in page for name in Event.model_fields.keys() - {"specversion", "datacontenttype"})
