"""A webhook only says where to look: Gitea's does not even name the label. The timeline names each action."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cached_property
from urllib.parse import quote

from workcore.adapters.trackers.gitea import shapes
from workcore.adapters.trackers.gitea.api import PAGE, Api
from workcore.contracts.connections import web_url
from workcore.contracts.signals import Issue, Person, Signal, SignalAction
from workcore.providers.tracker import (
    MARK,
    Account,
    Declined,
    Delivery,
    Gone,
    Hosting,
    Misconfigured,
    Proposal,
    PullRequest,
    Reading,
    Report,
    issue_at,
    number_of,
    verify_hmac,
    without_mention,
)

_ENDS: dict[str, SignalAction] = {"close": "closed", "reopen": "reopened", "merge_pull": "merged"}
_FAILED = ("failure", "error")
_ROUNDING = timedelta(seconds=1)


class Gitea:
    def __init__(self, account: Account) -> None:
        url, repo = web_url(account.connection), account.connection.repo
        if not (url and repo):
            raise Misconfigured("a Gitea connection needs its `url`, and its `repo` as owner/name")
        self._account, self._url, self._repo = account, url, repo.lower()
        self._api = Api(account, self._url, self._repo)
        self.prefix = f"gitea:{self._repo}"

    def read(self, delivery: Delivery) -> Reading:
        headers, body = delivery
        verify_hmac(self._account.secret("webhook_secret"), body, headers.get("x-gitea-signature"))
        if not headers.get("content-type", "").startswith("application/json"):
            return Reading(ignored="The hook's content type must be application/json.")
        event, hook = headers.get("x-gitea-event", ""), shapes.Hook.model_validate_json(body)
        if hook.repository is None or hook.repository.full_name.lower() != self._repo:
            return Reading(ignored=f"It is not about {self._repo}.")
        if event == "issue_comment" and hook.action != "created":
            return Reading(ignored="A comment counts as it is first read.")
        if hook.issue:
            return Reading(look=self._key(hook.issue), issue=hook.issue.translated)
        if hook.pull_request:
            return Reading(look=self._key(hook.pull_request))
        if event == "status" and hook.state in _FAILED:
            return Reading(poll=True)
        return Reading(ignored=f"This {event} event starts and steers nothing.")

    def key_of(self, url: str) -> str | None:
        return issue_at(url, re.escape(f"{self._url}/{self._repo}/issues"), self.prefix)

    def changed(self, since: datetime) -> Iterator[str]:
        moment = since.isoformat(timespec="seconds")
        yield from map(self._key, self._api.paged(shapes.Issue, "issues", state="all", since=moment))
        # A commit status does not touch its pull request.
        for pull in self._api.paged(shapes.Pull, "pulls", state="open"):
            if any(failed.at >= since for failed in self._failures(pull)):
                yield self._key(pull)

    def history(self, key: str) -> Iterator[Signal]:
        for entry in self._timeline(key):
            if entry.type == "comment" and not self._is_report(entry):
                yield self._signal(key, entry, "commented", text=entry.body)
            elif entry.type == "label" and entry.label:
                action: SignalAction = "labeled" if entry.body else "unlabeled"
                yield self._signal(key, entry, action, value=entry.label.name)
            elif entry.type == "assignees" and entry.assignee:
                action = "unassigned" if entry.removed_assignee else "assigned"
                yield self._signal(key, entry, action, value=entry.assignee.person.login)
            elif entry.type == "review":
                yield from self._review(key, entry)
            elif entry.type in _ENDS:
                yield self._signal(key, entry, _ENDS[entry.type])
        if "!" in key:
            yield from self._failures(self._api.one(shapes.Pull, "GET", f"pulls/{number_of(key)}"))

    def issue(self, key: str) -> Issue:
        issue = self._api.one(shapes.Issue, "GET", f"issues/{number_of(key)}")
        timeline = self._timeline(key)
        edits = [entry.created_at for entry in timeline if entry.type == "change_title"]
        # The timeline has every change but that of the body, so an update that it lacks counts as one.
        if all(entry.updated_at + _ROUNDING < issue.updated_at for entry in timeline):
            edits.append(issue.updated_at)
        return issue.translated.model_copy(update={"edited_at": max(edits, default=None)})

    def may_write(self, person: Person) -> bool:
        try:
            path = f"collaborators/{quote(person.login, safe='')}/permission"
            return self._api.one(shapes.Permission, "GET", path).permission in ("write", "admin", "owner")
        except Gone:
            return False
        except Declined as error:
            raise Declined(f"{error}; make the token's account an administrator of {self._repo}") from error

    def find_report(self, place: str) -> str | None:
        comments = self._api.whole(shapes.Comment, f"issues/{number_of(place)}/comments")
        return next((str(comment.id) for comment in comments if self._is_report(comment)), None)

    def write_report(self, place: str, report: Report, comment: str | None) -> str:
        call = (
            ("PATCH", f"issues/comments/{comment}")
            if comment
            else ("POST", f"issues/{number_of(place)}/comments")
        )
        return str(self._api.one(shapes.Comment, *call, json={"body": f"{report.markdown()}\n\n{MARK}"}).id)

    def hosting(self) -> Hosting:
        return self._api.one(shapes.Repository, "GET", "").hosting

    def propose(self, proposal: Proposal) -> PullRequest:
        base = proposal.base or self._api.one(shapes.Repository, "GET", "").default_branch
        pulls = self._api.paged(shapes.Pull, "pulls", state="open")
        if ours := next((p for p in pulls if (p.own_branch, p.base.label) == (proposal.branch, base)), None):
            pull = self._api.one(shapes.Pull, "PATCH", f"pulls/{ours.number}", json={"body": proposal.body})
        else:
            wanted = {"head": proposal.branch, "base": base, "title": proposal.title, "body": proposal.body}
            pull = self._api.one(shapes.Pull, "POST", "pulls", json=wanted)
        return PullRequest(self._key(pull), pull.html_url)

    def log_tail(self, failed: Signal) -> str:
        """Only Gitea Actions keeps logs here. Its status links to the job's page, which names no id."""
        if not failed.url or "/actions/runs/" not in failed.url:
            return ""
        runs = self._api.one(shapes.Runs, "GET", "actions/runs", params={"head_sha": failed.commit})
        for run in runs.workflow_runs or []:
            jobs = self._api.one(shapes.Jobs, "GET", f"actions/runs/{run.id}/jobs", params={"limit": PAGE})
            if job := next((job for job in jobs.jobs or [] if job.html_url.endswith(failed.url)), None):
                return self._api.send("GET", f"actions/jobs/{job.id}/logs").text
        return ""

    @cached_property
    def _me(self) -> shapes.User:
        return self._api.one(shapes.User, "GET", "/user")

    def _timeline(self, key: str) -> list[shapes.Entry]:
        return self._api.whole(shapes.Entry, f"issues/{number_of(key)}/timeline")

    def _is_report(self, comment: shapes.Comment) -> bool:
        return comment.body.rstrip().endswith(f"\n{MARK}") and comment.user == self._me

    def _key(self, item: shapes.Issue | shapes.Pull) -> str:
        is_pull = isinstance(item, shapes.Pull) or item.pull_request is not None
        return f"{self.prefix}{'!' if is_pull else '#'}{item.number}"

    def _signal(
        self, key: str, comment: shapes.Comment, action: SignalAction, text: str = "", value: str = ""
    ) -> Signal:
        text, mentions = without_mention(text, self._me.login)
        return Signal(
            id=str(comment.id),
            key=key,
            action=action,
            sender=comment.user.person if comment.user else None,
            at=comment.created_at,
            order=comment.id,
            value=value,
            text=text,
            mentions=mentions,
            pull_request="!" in key,
            url=comment.html_url or None,
        )

    def _review(self, key: str, entry: shapes.Entry) -> Iterator[Signal]:
        path = f"pulls/{number_of(key)}/reviews/{entry.review_id}"
        try:
            review = self._api.one(shapes.Review, "GET", path)
        except Gone:
            return
        lines = self._api.whole(shapes.LineComment, f"{path}/comments") if review.comments_count else []
        # Anybody's later reply is filed under the same review, and must not borrow the reviewer's name.
        own = [line for line in lines if line.user == entry.user and line.id < entry.id]
        text = "\n\n".join([entry.body, *(line.located for line in own)])
        yield self._signal(key, entry, "approved" if review.state == "APPROVED" else "reviewed", text)
        yield from (self._signal(key, line, "reviewed", line.located) for line in lines if line not in own)

    def _failures(self, pull: shapes.Pull) -> Iterator[Signal]:
        if pull.state != "open" or not (pull.own_branch or "").startswith("workcore/"):
            return
        statuses = sorted(self._api.paged(shapes.Status, f"statuses/{pull.head.sha}"), key=lambda s: s.id)
        for status in {status.context: status for status in statuses}.values():
            if status.status in _FAILED:
                yield Signal(
                    id=f"{pull.head.sha}/{status.context}",
                    key=self._key(pull),
                    action="failed",
                    at=status.updated_at,
                    value=status.context,
                    text=status.description,
                    pull_request=True,
                    commit=pull.head.sha,
                    url=status.target_url or None,
                )
