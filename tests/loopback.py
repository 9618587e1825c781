"""Servers of a folder, and stand-ins for failing ones, on loopback."""

import os
import socket
import socketserver
import threading
import time
from contextlib import contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def serving(server):
    """Gives the host and port."""
    server.daemon_threads = True
    server.handle_error = lambda *_: None
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield f"127.0.0.1:{server.server_address[1]}"
    finally:
        server.shutdown()
        server.server_close()


@contextmanager
def dead_address():
    """A port that is ours, and refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


class Files(SimpleHTTPRequestHandler):
    """Like many a plain server, it gives no ranges."""

    def log_message(self, *_):
        pass


def http_server(folder, handler=Files, tls=None):
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, directory=folder))
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    return serving(server)


def answering(status, body=b""):
    """A server with one answer to everything."""

    class Handler(BaseHTTPRequestHandler):
        # Which answers an upload's `Expect: 100-continue`.
        protocol_version = "HTTP/1.1"
        log_message = Files.log_message

        def answer(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body * (self.command != "HEAD"))

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = answer

    return serving(ThreadingHTTPServer(("127.0.0.1", 0), Handler))


def _modified(path):
    return time.strftime("%Y%m%d%H%M%S", time.gmtime(path.stat().st_mtime))


def _line(command, path):
    size, is_dir = path.stat().st_size, path.is_dir()
    if command == "LIST":
        return f"{'d' if is_dir else '-'}rw-r--r-- 1 a a {size} Jan 01 2020 {path.name}\r\n"
    facts = f"type={'dir' if is_dir else 'file'};size={size};modify={_modified(path)};"
    return f"{facts} {path.name}\r\n"


def ftp_server(folder, mlsd=True, login=True, cut=None):
    """Without `mlsd` it lists as vsftpd does. It sends only `cut` bytes of a file."""

    class Handler(socketserver.StreamRequestHandler):
        disable_nagle_algorithm = True

        def handle(self):
            self.wfile.write(b"220 Ready\r\n")
            for request in self.rfile:
                command, _, name = request.decode().strip().partition(" ")
                self.wfile.write(f"{self.answer(command, folder / name.lstrip('/'))}\r\n".encode())

        def answer(self, command, path):
            if command == "PASV":
                self.data = socket.create_server(("127.0.0.1", 0))
                return "227 (127,0,0,1,{},{})".format(*divmod(self.data.getsockname()[1], 256))
            if command in ("USER", "TYPE"):
                return "200 Good" if login else "530 Login incorrect."
            if command not in ("RETR", "LIST", "MDTM", "MLSD" if mlsd else ""):
                return "500 Unknown command"
            if not path.exists() or (command == "MLSD" and path.is_file()):
                return "550 Failed"
            return f"213 {_modified(path)}" if command == "MDTM" else self.send(command, path)

        def send(self, command, path):
            self.wfile.write(b"150 Sending\r\n")
            with self.data, self.data.accept()[0] as connection, suppress(ConnectionError):
                if command == "RETR":
                    connection.sendall(path.read_bytes()[:cut])
                else:
                    paths = path.iterdir() if path.is_dir() else [path]
                    connection.sendall("".join(_line(command, each) for each in paths).encode())
            return "226 Done"

    return serving(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler))


def use_s3(monkeypatch, address, key="key"):
    """Point S3 at an address, with nothing of the developer's own account."""
    from s3fs import S3FileSystem

    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    variables = {
        "AWS_ENDPOINT_URL": f"http://{address}",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_MAX_ATTEMPTS": "1",
        **dict.fromkeys(["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"], os.devnull),
        **dict.fromkeys(["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"] if key else [], key),
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    S3FileSystem.clear_instance_cache()
    # No later test must get a client for this address.
    monkeypatch.setattr(S3FileSystem, "cachable", False)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
