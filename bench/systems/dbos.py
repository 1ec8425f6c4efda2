"""The job as a DBOS workflow."""

import os

from dbos import DBOS

from bench.systems.worker import STEPS, in_threads, obey


@DBOS.step()
def step(name: str) -> str:
    return name


@DBOS.workflow()
def work() -> None:
    for name in STEPS:
        step(name)


if __name__ == "__main__":
    url = os.environ["WORKCORE_DATABASE_URL"]
    DBOS(
        config={
            "name": "bench",
            "system_database_url": url,
            "log_level": "ERROR",
            "executor_id": str(os.getpid()),
        }
    )
    DBOS.launch()
    obey(in_threads(work))
    DBOS.destroy()
