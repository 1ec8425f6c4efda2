"""What is particular to Jira."""

import pytest

from tests.hosted.fakes.jira import FakeJiraCloud
from workcore.providers.tracker import Misconfigured, Report, connect
from workcore.testing.conformance.tracker import heard

FAKE = FakeJiraCloud


def node(kind, *content, **attrs):
    parts = [{"type": "text", "text": part} if isinstance(part, str) else part for part in content]
    return {"type": kind, "content": parts, "attrs": attrs}


def marked(text, kind, **attrs):
    return {"type": "text", "text": text, "marks": [node(kind, **attrs)]}


def item(text, *more):
    return node("listItem", node("paragraph", text), *more)


def row(*cells):
    return node("tableRow", *(node("tableCell", node("paragraph", cell)) for cell in cells))


DOCUMENT = node(
    "doc",
    node("heading", "Acceptance criteria", level=2),
    node("orderedList", item("Rounds", node("bulletList", item("half up"))), item("Is tested")),
    node(
        "paragraph",
        marked("See ", "strong"),
        marked("docs", "link", href="https://example.com"),
        " ",
        node("mention", id="5c:1"),
    ),
    node("codeBlock", "a *b* [c]", language="python"),
    node("table", row("In", "Out"), row("1.005", "1.01")),
    node("blockquote", node("paragraph", marked("total()", "code"))),
    node("notInventedYet", node("paragraph", "snake_case - 2 * 3 * 4 四舍五入")),
)
WIKI = """h2. Acceptance criteria

# Rounds
#* half up
# Is tested

*See* [docs|https://example.com] [~accountid:5c:1]
{code:python}
a *b* [c]
{code}
||In||Out||
|1.005|1.01|
{quote}{{total()}}{quote}
snake_case - 2 * 3 * 4 四舍五入"""
MARKDOWN = """## Acceptance criteria

1. Rounds
   - half up
1. Is tested

**See** [docs](https://example.com) @5c:1

```python
a *b* [c]
```

| In | Out |
| --- | --- |
| 1.005 | 1.01 |

> `total()`

snake_case - 2 * 3 * 4 四舍五入"""


@pytest.mark.parametrize(
    "description", [DOCUMENT, WIKI, WIKI.replace("\n", "\r\n")], ids=["adf", "wiki", "crlf"]
)
def test_a_description_becomes_the_same_markdown_from_either_format(stage, description):
    tracker, key = connect(stage.account), stage.open("Title", description)
    assert tracker.issue(key).body == tracker.read(stage.deliveries()[-1]).issue.body == MARKDOWN


def test_tasks_keep_their_boxes(stage):
    tasks = node(
        "taskList",
        node("taskItem", "Rounds", state="DONE"),
        node("taskList", node("taskItem", "Up", state="TODO")),
    )
    assert (
        connect(stage.account).issue(stage.open("Title", node("doc", tasks))).body
        == "- [x] Rounds\n  - [ ] Up"
    )


def test_markup_that_never_closes_is_kept_as_text(stage):
    text = ("*a _b [c {{d [~e {quote:f} " * 2000).strip()
    assert connect(stage.account).issue(stage.open("Title", text)).body == text


def test_a_mention_in_a_quotation_or_in_code_is_none(stage):
    key = stage.open("Title", "Body")
    for text in ("bq. {}", "{{quote}}{}{{quote}}", "{{noformat}}{}{{noformat}}", "So {}"):
        stage.comment(key, text.format(stage.mention))
    assert [each.mentions for each in heard(stage, key, "commented")] == [False, False, False, True]


def test_a_restricted_comment_is_not_read(stage):
    key = stage.open("Title", "Body")
    stage.comment(key, "The customer is Acme", visibility={"type": "role", "value": "Administrators"})
    assert not heard(stage, key, "commented")


def test_a_report_can_mention_nobody_and_cannot_leave_its_block(stage):
    key, words = (
        stage.open("Title", "Body"),
        "{noformat}\n\\[~accountid:557058:a0] !https://example.com/a.png!",
    )
    connect(stage.account).write_report(key, Report("asking", words, (words,), words, hint=words), None)
    [report] = stage.comments(key)
    before, _, after = report.split("{noformat}")
    assert "[~" not in report
    assert " !" not in before + after


def test_a_projects_name_is_refused_in_place_of_its_key(stage):
    with pytest.raises(Misconfigured, match="keys of Jira projects"):
        connect(stage.account_with(within=['My "app"']))
