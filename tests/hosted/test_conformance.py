"""Each hosted service's provider, against a stand-in."""

from tests.hosted.fakes.github import FakeGitHub
from tests.hosted.fakes.gitlab import FakeGitLab
from tests.hosted.fakes.jira import FakeJiraCloud, FakeJiraDataCenter
from tests.hosted.fakes.linear import FakeLinear
from tests.hosted.fakes.slack import FakeSlack
from workcore.testing.conformance import tracker


class TestGitHub(tracker.ForgeSuite):
    FAKE = FakeGitHub


class TestGitLab(tracker.ForgeSuite):
    FAKE = FakeGitLab


class TestLinear(tracker.IssueSuite):
    FAKE = FakeLinear


class TestJiraCloud(tracker.IssueSuite):
    FAKE = FakeJiraCloud


class TestJiraDataCenter(tracker.IssueSuite):
    FAKE = FakeJiraDataCenter


class TestSlack(tracker.TrackerSuite):
    FAKE = FakeSlack
