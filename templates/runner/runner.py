"""Muster's runner. It keeps one WebSocket open to Muster, and carries SSH over it to this machine's own sshd.

It connects to nothing else and runs nothing. It needs Python 3.6 or later, and only the standard library. Muster puts
SETTINGS before this text, and src/deployments/runners/frames.ts describes the frames.
"""

import asyncio
import base64
import contextlib
import http.client
import os
import random
import socket
import ssl
import struct
import sys
import time
import urllib.parse
import urllib.request

OPEN, DATA, ACK, CLOSE = 1, 2, 3, 4
HEADER = struct.Struct("!B8sI")
MOST_PAYLOAD = 64 * 1024
WINDOW = 256 * 1024
WS_BINARY, WS_CLOSE, WS_PING, WS_PONG = 2, 8, 9, 10
CONNECT_SECONDS = 10
# Muster sends a ping every 10 seconds.
SILENCE_SECONDS = 45
LONGEST_PAUSE_SECONDS = 15
NOBODY = 65534
VERIFY_PARTIAL_CHAIN = 0x80000
# The join script tests new settings with this argument. Muster answers 204, and keeps the running runner's connection.
IS_PROBE = sys.argv[1:] == ["probe"]
URL = urllib.parse.urlsplit(SETTINGS["MUSTER_URL"] + ("/probe" if IS_PROBE else "/runner"))
# The sandbox's machines share one network, so each has a loopback address of its own.
SSHD = os.environ.get("MUSTER_SSHD_ADDRESS", "127.0.0.1"), int(SETTINGS["SSH_PORT"])


def dial():
    """Returns a socket to Muster's address, through the machine's proxy if it has one."""
    port = URL.port or (443 if URL.scheme == "https" else 80)
    proxy = urllib.request.getproxies().get(URL.scheme)
    if not proxy or urllib.request.proxy_bypass(URL.netloc):
        return socket.create_connection((URL.hostname, port), CONNECT_SECONDS)
    proxy = urllib.parse.urlsplit(proxy if "://" in proxy else "http://" + proxy)
    headers = {}
    if proxy.username:
        login = urllib.parse.unquote_to_bytes(f"{proxy.username}:{proxy.password or ''}")
        headers["Proxy-Authorization"] = "Basic " + base64.b64encode(login).decode()
    tunnel = http.client.HTTPConnection(proxy.hostname, proxy.port or 1080, CONNECT_SECONDS)
    tunnel.set_tunnel(URL.hostname, port, headers)
    tunnel.connect()
    return tunnel.sock


class WebSocket:
    """The client's side of RFC 6455, for binary messages."""

    writer = None

    async def connect(self):
        tls = {}
        if URL.scheme == "https":
            context = ssl.create_default_context(cadata=SETTINGS["MUSTER_CA"].encode("ascii", "ignore").decode() or None)
            # Trust what curl trusts. Python 3.13 is stricter, and older ones accept only a root as the anchor.
            context.verify_flags = context.verify_flags & ~ssl.VERIFY_X509_STRICT | VERIFY_PARTIAL_CHAIN
            tls = {"ssl": context, "server_hostname": URL.hostname}
        sock = dial()
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.reader, self.writer = await asyncio.open_connection(sock=sock, **tls)
        self.writer.write(
            f"GET {URL.path} HTTP/1.1\r\nHost: {URL.netloc}\r\nUser-Agent: muster-runner\r\n"
            f"Authorization: Bearer {SETTINGS['MUSTER_PASS']}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
            f"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: {base64.b64encode(os.urandom(16)).decode()}\r\n\r\n".encode()
        )
        status = (await self.reader.readuntil(b"\r\n\r\n")).split()[1].decode()
        if status == "401":
            raise OSError("Muster refused its credential")
        if status != ("204" if IS_PROBE else "101"):
            raise OSError(f"its WebSocket request got HTTP {status}. Check join.url, and that every proxy allows WebSockets")

    def send(self, data, opcode=WS_BINARY):
        size = len(data)
        if size < 126:
            head = struct.pack("!BB", 0x80 | opcode, 0x80 | size)
        elif size < 65536:
            head = struct.pack("!BBH", 0x80 | opcode, 0x80 | 126, size)
        else:
            head = struct.pack("!BBQ", 0x80 | opcode, 0x80 | 127, size)
        mask = os.urandom(4)
        masked = int.from_bytes(data, "big") ^ int.from_bytes((mask * (size // 4 + 1))[:size], "big")
        self.writer.write(head + mask + masked.to_bytes(size, "big"))

    async def receive(self):
        """Returns the next message, or None for a ping."""
        message = b""
        while True:
            first, size = await self.reader.readexactly(2)
            if size >= 126:
                size = int.from_bytes(await self.reader.readexactly(2 if size == 126 else 8), "big")
            opcode = first & 0x0F
            if opcode == WS_CLOSE or len(message) + size > HEADER.size + MOST_PAYLOAD:
                raise EOFError
            data = await self.reader.readexactly(size)
            if opcode == WS_PING:
                self.send(data, WS_PONG)
                if not message:
                    return None
            elif opcode != WS_PONG:
                message += data
                if first & 0x80:
                    return message


class Stream:
    """One connection to sshd."""

    def __init__(self, link, stream_id):
        self.link, self.id = link, stream_id
        self.sent, self.received, self.in_flight = 0, 1, 0
        self.incoming = asyncio.Queue()
        self.acknowledged = asyncio.Event()
        self.task = asyncio.ensure_future(self.run())

    def send(self, kind, payload=b""):
        self.link.send(HEADER.pack(kind, self.id, self.sent % 2**32) + payload)
        self.sent += 1

    def receive(self, kind, sequence, payload):
        if kind == CLOSE or sequence != self.received % 2**32:
            self.task.cancel()
        elif kind == ACK:
            self.in_flight -= int.from_bytes(payload, "big")
            self.acknowledged.set()
        else:
            self.incoming.put_nowait(payload)
        self.received += 1

    async def run(self):
        try:
            reader, writer = await asyncio.open_connection(*SSHD)
        except OSError:
            reason = f"Its runner finds no sshd at {SSHD[0]} port {SSHD[1]}. Check sshd and ssh.port."
            return self.send(CLOSE, reason.encode())
        self.send(OPEN)
        writing = asyncio.ensure_future(self.write_to(writer))
        try:
            with contextlib.suppress(OSError):
                await self.read_from(reader)
        finally:
            writing.cancel()
            writer.transport.abort()
            self.send(CLOSE)

    async def read_from(self, reader):
        while True:
            while self.in_flight >= WINDOW:
                self.acknowledged.clear()
                await self.acknowledged.wait()
            data = await reader.read(MOST_PAYLOAD)
            if not data:
                return
            self.in_flight += len(data)
            self.send(DATA, data)

    async def write_to(self, writer):
        written = 0
        with contextlib.suppress(OSError):
            while True:
                data = await self.incoming.get()
                writer.write(data)
                await writer.drain()
                written += len(data)
                if written >= WINDOW // 4:
                    self.send(ACK, struct.pack("!I", written))
                    written = 0


async def serve(link, is_outdated, report):
    """Returns when a newer runner has been installed and nothing is using this one."""
    streams, is_reachable = {}, False
    try:
        while True:
            message = await asyncio.wait_for(link.receive(), SILENCE_SECONDS)
            # Muster sends nothing until workers can reach this machine.
            if not is_reachable:
                is_reachable = True
                report("connected")
            if message is None:
                if is_outdated() and not streams:
                    return
                continue
            kind, stream_id, sequence = HEADER.unpack_from(message)
            if stream_id in streams:
                streams[stream_id].receive(kind, sequence, message[HEADER.size :])
            elif kind == OPEN:
                streams[stream_id] = Stream(link, stream_id)
                streams[stream_id].task.add_done_callback(lambda _, ended=stream_id: streams.pop(ended))
    finally:
        for stream in streams.values():
            stream.task.cancel()


def read(path):
    with contextlib.suppress(OSError), open(path) as file:
        return file.read().strip()


def is_copy():
    """A disk image of a machine contains its credential. A machine that was made from the image must not use it."""
    installed_on, running_on = read(f"{__file__}.instance"), read("/var/lib/cloud/data/instance-id")
    return installed_on and running_on and installed_on != running_on


async def main():
    installed = os.stat(__file__).st_mtime_ns
    status = open(f"{__file__}.status", "w")
    with contextlib.suppress(OSError):
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)

    def is_outdated():
        return not os.path.exists(__file__) or os.stat(__file__).st_mtime_ns != installed

    def report(text):
        """The join script reads the status file."""
        print(text, flush=True)
        with contextlib.suppress(OSError):
            status.seek(0)
            status.truncate()
            print(text, file=status, flush=True)

    pause = 1
    while not is_outdated():
        link, began = WebSocket(), time.monotonic()
        try:
            if is_copy():
                raise OSError("its credential is another machine's")
            await asyncio.wait_for(link.connect(), 3 * CONNECT_SECONDS)
            await serve(link, is_outdated, report)
            break
        except (EOFError, asyncio.TimeoutError):
            report("the connection was closed or went silent")
        except Exception as error:
            report(str(error))
        finally:
            if link.writer:
                link.writer.transport.abort()
        pause = 1 if time.monotonic() - began > LONGEST_PAUSE_SECONDS else min(pause * 1.5, LONGEST_PAUSE_SECONDS)
        # A random pause keeps all machines from calling a restarted bot at once.
        await asyncio.sleep(random.uniform(pause / 4, pause))
    report("it is restarting")


async def probe():
    try:
        await asyncio.wait_for(WebSocket().connect(), CONNECT_SECONDS)
    except Exception as error:
        print(str(error) or "the connection timed out")
        return 1


sys.exit(asyncio.new_event_loop().run_until_complete(probe() if IS_PROBE else main()))
