"""A server for --push to send to."""
import contextlib
import http.server
import threading
import time
import urllib.parse
from types import SimpleNamespace

DIRECT = {"no_proxy": "*"}


@contextlib.contextmanager
def server(*statuses):
    """Answers with these statuses in turn, then with 200. None is no answer at all, and a pair
    has the answer's text. A 429 that says "later" asks for a pause of a second."""
    requests, pending, is_over = [], list(statuses), threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            url, body = urllib.parse.urlsplit(self.path), self.rfile.read(
                int(self.headers["Content-Length"]))
            requests.append(SimpleNamespace(path=url.path, headers=self.headers, body=body,
                                            time=time.monotonic(),
                                            query=dict(urllib.parse.parse_qsl(url.query))))
            status = pending.pop(0) if pending else (200, b"")
            status, text = status if isinstance(status, tuple) else (status, b"its \x1b reason\n")
            if status is None:
                is_over.wait(60)
                return
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            if status == 429 and text == b"later":
                self.send_header("Retry-After", "1")
            self.end_headers()
            self.wfile.write(text)

        def log_message(self, *arguments):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=[0.02]).start()
        try:
            yield f"http://127.0.0.1:{listener.server_port}", requests
        finally:
            is_over.set()
            listener.shutdown()
