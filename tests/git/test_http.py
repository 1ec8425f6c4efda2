import base64
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.git.inspecting import everything_in
from workcore.contracts.config import Secret
from workcore.contracts.resolution import Repository
from workcore.providers.workspace import WorkspaceError
from workcore.testing.repositories import git, write

TOKEN = "tok-$(not a command)-123"


@pytest.fixture
def url(repository):
    """The repository behind Git's own HTTP server program, which wants the token."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            given = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic "))
            if given.decode().partition(":")[2] != TOKEN:
                self.wfile.write(b"HTTP/1.0 401 No\r\nWWW-Authenticate: Basic\r\n\r\n")
                return
            path, _, query = self.path.partition("?")
            environ = {
                "PATH": os.environ["PATH"],
                "GIT_PROJECT_ROOT": str(repository.parent),
                "GIT_HTTP_EXPORT_ALL": "1",
                "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
                "REMOTE_USER": "user",
                "REQUEST_METHOD": self.command,
                "CONTENT_TYPE": self.headers.get("Content-Type", ""),
                "PATH_INFO": path,
                "QUERY_STRING": query,
            }
            answer = subprocess.check_output(["git", "http-backend"], input=body, env=environ)
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + answer)

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/shop"
        server.shutdown()


def test_a_token_fetches_and_pushes_and_reaches_no_file(job, url, repository, home, tmp_path):
    write(home, {".gitconfig": "[credential]\nhelper = store\n"})
    job.place.environ["FORGE_TOKEN"] = TOKEN
    head = git(repository, "rev-parse", "HEAD")
    job.change(repository=Repository(url=url, token=Secret(secret="env:FORGE_TOKEN")), base=head[:8])
    assert job.start().base == head
    job.save({"new": ""})
    assert job.deliver() == git(repository, "rev-parse", job.site.branch)
    assert not any(b"tok-" in data for data in everything_in(tmp_path).values())


def test_a_refused_login_is_explained_without_the_password(job, url):
    job.change(repository=Repository(url=url.replace("://", "://user:wrong-password@")))
    with pytest.raises(WorkspaceError, match="your access") as refusal:
        job.start()
    assert "wrong-password" not in str(refusal.value)
