import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote

import pytest

from umiak.utils import download
from umiak.vision.datasets import _published


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = unquote(self.path.split("/", 1 if self.path[0] == "/" else 3)[-1])
        self.server.requests.append(name)
        if name not in self.server.files:
            self.send_error(404)
            return
        data = self.server.files[name]
        fault = self.server.faults.pop(0) if self.server.faults else None
        if isinstance(fault, int):
            self.send_error(fault)
            return
        if fault == "hang up":
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(data) + self.server.shortfall))
        if self.server.encoding:
            self.send_header("Content-Encoding", self.server.encoding)
        self.end_headers()
        self.wfile.write({"cut": data[:2], "garble": data[::-1]}.get(fault, data))

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Serves its `files` on loopback at its `url`, while downloads go to its empty `cache`.

    The next requests meet its `faults`. Answers claim its `encoding`. It is also a proxy.
    """
    pytest.importorskip("httpx")
    with HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.files, httpd.requests, httpd.faults, httpd.shortfall = {}, [], [], 0
        httpd.url, httpd.cache = f"http://127.0.0.1:{httpd.server_port}/", tmp_path / "cache"
        httpd.encoding = None
        httpd.cache.mkdir()
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setattr(download, "WEIGHTS_HOME", str(httpd.cache))
        monkeypatch.setattr(download, "_PAUSES_SECONDS", (0, 0, 0))
        monkeypatch.setattr(_published, "DATA_HOME", str(httpd.cache))
        thread = threading.Thread(target=httpd.serve_forever, args=(0.01,))
        thread.start()
        yield httpd
        httpd.shutdown()
        thread.join()
