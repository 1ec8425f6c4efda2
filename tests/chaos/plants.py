"""Faults to plant in a finished run's ledger, repositories and processes, which the checker must find."""

import socket
import subprocess
import uuid

import psycopg

from workcore.testing.repositories import git

PLANNED = "FROM handoff.decisions WHERE route LIKE '%attempt.planned%' AND key = 'work:default/w1/1' LIMIT 1"


def _sql(statement):
    def plant(run):
        with psycopg.connect(run.cluster.postgres.url) as connection:
            assert connection.execute(statement).rowcount

    return plant


def _accept_a_request_and_lose_it(run):
    run.asker.accepted["forgotten"] = "staying"


def _launch_again(run):
    seen = next(each for each in run.witness.seen if each.what == "launch")
    with socket.create_connection(run.witness.server_address) as connection:
        connection.sendall(f"launch /{seen.runner}/runner/workspaces/{seen.key}-1 {seen.detail}\n".encode())
        connection.recv(1)


def _unsee_a_launch(run):
    run.witness.seen[:] = [each for each in run.witness.seen if (each.what, each.key) != ("launch", "w2")]


def _drop_the_edits(run):
    repository = run.cluster.folder / "staying"
    git(
        repository,
        "branch",
        "--force",
        "workcore/w1",
        git(repository, "commit-tree", "main^{tree}", "-pmain", "-m."),
    )
    for mirror in run.cluster.folder.glob("runner-*/runner/mirrors/staying/mirror.git"):
        for ref in git(mirror, "for-each-ref", "--format=%(refname)", "refs/workcore/works/*w1-*/**").split():
            git(mirror, "update-ref", "-d", ref)


def _deliver_twice(run):
    repository = run.cluster.folder / "moving"
    again = git(repository, "commit-tree", "workcore/w0^{tree}", "-pworkcore/w0", "-m.")
    git(repository, "branch", "--force", "workcore/w0", again)


def _leave_a_folder(run):
    (run.cluster.home("runner-1") / "runner/workspaces/left").mkdir(parents=True)


def _leave_a_process(_):
    subprocess.run(["sh", "-c", "sleep 600 &"], check=True, start_new_session=True)


def _end_a_service(run):
    run.cluster.members["flow-1"].process.terminate()
    run.cluster.members["flow-1"].process.join()


PLANTS = {
    "unfinished: forgotten was accepted": _accept_a_request_and_lose_it,
    "unfinished: w3 was never closed": _sql(
        "DELETE FROM reaper.decisions WHERE route LIKE '%work.closed%' AND key = 'work:default/w3/1'"
    ),
    "doubled decision: w1": _sql(
        f"INSERT INTO handoff.decisions SELECT '{uuid.uuid4()}', key, route, event, at {PLANNED}"
    ),
    "wrong history: w4": _sql(
        "DELETE FROM correlation.causes WHERE key = 'work:default/w4' AND event LIKE '%step.ended.v1%'"
    ),
    "doubled launch": _launch_again,
    "invented result: w2": _unsee_a_launch,
    "lost edit: w1": _drop_the_edits,
    "wrong branch: w0": _deliver_twice,
    "orphan: the folder": _leave_a_folder,
    "orphan: the process": _leave_a_process,
    "dead letter": _sql(
        "INSERT INTO correlation.dead_letters (id, consumer, subject, reason, body)"
        " VALUES (gen_random_uuid(), 'handoff', 'workcore.events.x', 'planted', '')"
    ),
    "crash: flow-1": _end_a_service,
}
"""By how the checker's finding must begin."""
