"""Several profiles try one objective side by side, and the cheapest that passes is delivered.

prefect deployment run cheapest/main -p objective='Update the dependencies' -p project=app \
    -p profiles='["claude", "codex"]'
"""

from prefect import flow, runtime

from workcore.flows.prefect import Request, pick, run_work


@flow
def cheapest(objective: str, project: str, profiles: list[str]) -> str | None:
    group = runtime.flow_run.id
    requests = [
        Request(objective=objective, project=project, group=group, key=f"{group}-{name}", profile=name)
        for name in profiles
    ]
    passed = [work for work in run_work.map(requests).result() if work.awaits == "pick"]
    if not passed:
        raise RuntimeError(f"No profile passed; see `workcore show {group}`.")
    return pick(min(passed, key=lambda work: work.usage.tokens).key).branch


if __name__ == "__main__":
    cheapest.serve("main")
