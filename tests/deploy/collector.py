"""A receiver of OTLP over HTTP, on loopback."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


class Span(NamedTuple):
    service: str
    trace: str
    id: str
    parent: str
    workid: str


def _spans(body):
    for batch in ExportTraceServiceRequest.FromString(body).resource_spans:
        service = _attribute(batch.resource, "service.name")
        for span in (span for scope in batch.scope_spans for span in scope.spans):
            ids = (span.trace_id, span.span_id, span.parent_span_id)
            yield Span(service, *map(bytes.hex, ids), _attribute(span, "workcore.workid"))


def _attribute(holder, key):
    return next((each.value.string_value for each in holder.attributes if each.key == key), "")


@contextmanager
def collecting():
    """Gives its URL, and the list that fills with spans."""
    spans = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            spans.extend(_spans(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(200 if self.path == "/v1/traces" else 404)
            self.end_headers()

        def log_message(self, *_):
            """Stay quiet."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", spans
        finally:
            server.shutdown()
