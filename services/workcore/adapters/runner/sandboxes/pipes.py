"""A child's standard streams as real pipes.

uvloop would give it sockets, which a script cannot open as `/dev/stdout` or `/dev/stderr`.
"""

import asyncio
import os
from contextlib import ExitStack, suppress
from io import FileIO
from typing import Literal

LINE_LIMIT = 64 * 2**20
"""One message of an agent is one line, and may hold images."""


class Pipes(asyncio.subprocess.SubprocessStreamProtocol):
    def __init__(self) -> None:
        super().__init__(LINE_LIMIT, asyncio.get_running_loop())

    async def open(self, ours: ExitStack, theirs: ExitStack) -> tuple[int, int, int]:
        """Returns the child's ends. Each side's ends close with its stack."""
        child_reads, we_write = os.pipe()
        theirs.callback(os.close, child_reads)
        loop = asyncio.get_running_loop()
        transport, protocol = await loop.connect_write_pipe(
            lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), _for_the_loop(we_write, "wb")
        )
        ours.callback(_drop, transport)
        self.stdin = asyncio.StreamWriter(transport, protocol, None, loop)
        self.stdout, output = await _incoming(ours, theirs)
        self.stderr, errors = await _incoming(ours, theirs)
        return child_reads, output, errors


class Child(asyncio.subprocess.Process):
    async def communicate(self, input: bytes | bytearray | memoryview | None = None) -> tuple[bytes, bytes]:
        """The inherited one knows only pipes that the loop made."""
        assert self.stdin and self.stdout and self.stderr
        with suppress(ConnectionError):
            if input and not self.stdin.is_closing():
                self.stdin.write(input)
            self.stdin.close()
        output, errors, _ = await asyncio.gather(self.stdout.read(), self.stderr.read(), self.wait())
        return output, errors


async def _incoming(ours: ExitStack, theirs: ExitStack) -> tuple[asyncio.StreamReader, int]:
    we_read, child_writes = os.pipe()
    theirs.callback(os.close, child_writes)
    reader = asyncio.StreamReader(LINE_LIMIT)
    transport, _ = await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(reader), _for_the_loop(we_read, "rb")
    )
    ours.callback(transport.close)
    return reader, child_writes


def _for_the_loop(descriptor: int, mode: Literal["rb", "wb"]) -> FileIO:
    # uvloop closes the descriptor and then the file; the second close would hit whoever got that number next.
    return FileIO(descriptor, mode, closefd=isinstance(asyncio.get_running_loop(), asyncio.BaseEventLoop))


def _drop(transport: asyncio.WriteTransport) -> None:
    if not transport.is_closing() or transport.get_write_buffer_size():
        transport.abort()
