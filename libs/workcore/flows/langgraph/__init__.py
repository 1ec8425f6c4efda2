"""A Work's steps as LangGraph nodes, and the worker that runs such graphs."""

from workcore.contracts.events.requests import Request
from workcore.flows.langgraph.nodes import Flow, approve, check, pick, result, role, run_work
from workcore.flows.langgraph.worker import serve

__all__ = ["Flow", "Request", "approve", "check", "pick", "result", "role", "run_work", "serve"]
