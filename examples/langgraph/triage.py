"""What the agent leaves open decides the way: a person is asked only then. A branch on a result."""

import asyncio
import os

from langgraph.graph import END, START, StateGraph

from workcore.flows.langgraph import Flow, approve, check, result, role, serve


def after_execute(state: Flow) -> str:
    step = result(state)
    if not step.passed:
        return END
    return "ask" if step.claim and step.claim.open_questions else "test"


graph = StateGraph(Flow)
graph.add_node("execute", role("execute"))
graph.add_node("ask", approve("The agent left questions open. Go on all the same?"))
graph.add_node("test", check("test"))
graph.add_edge(START, "execute")
graph.add_conditional_edges("execute", after_execute)
graph.add_conditional_edges("ask", lambda state: "test" if state["passed"] else END)

if __name__ == "__main__":
    asyncio.run(serve({"triage": graph}, os.environ["GRAPHS_DATABASE_URL"]))
