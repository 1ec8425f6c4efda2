"""The job as a LangGraph graph, checkpointed in Postgres before each next step."""

import os
import uuid
from typing import TypedDict

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import START, StateGraph
from psycopg.rows import dict_row
from psycopg_pool import ConnectionPool

from bench.systems.worker import STEPS, in_threads, obey


class State(TypedDict):
    last: str


if __name__ == "__main__":
    options = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
    with ConnectionPool(os.environ["WORKCORE_DATABASE_URL"], max_size=20, kwargs=options) as pool:
        saver = PostgresSaver(pool)
        saver.setup()
        builder = StateGraph(State).add_sequence(
            [(name, lambda _, name=name: {"last": name}) for name in STEPS]
        )
        graph = builder.add_edge(START, STEPS[0]).compile(checkpointer=saver)

        def work() -> None:
            graph.invoke({"last": ""}, {"configurable": {"thread_id": uuid.uuid4().hex}}, durability="sync")

        obey(in_threads(work))
