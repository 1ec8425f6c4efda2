"""The HTTP application."""

from importlib.metadata import version

from fastapi import FastAPI

from workcore.gateway.edge import Edge
from workcore.gateway.parts import Gateway
from workcore.gateway.problems import explain_failures
from workcore.gateway.routes import events, output, space, works


def create_app(gateway: Gateway) -> FastAPI:
    # No documentation pages: they would load scripts from other hosts.
    app = FastAPI(title="Workcore", version=version("workcore"), docs_url=None, redoc_url=None)
    app.state.gateway = gateway
    app.add_middleware(Edge)
    explain_failures(app)
    for routes in (works, output, space, events):
        app.include_router(routes.router, prefix="/v1")
    return app
