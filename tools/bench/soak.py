"""Profiles nginx with --every under a light load on loopback, and prints memory each minute."""
import argparse
import http.client
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

CONFIGURATION = """
daemon off; master_process {master}; worker_processes 2; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off; gzip on; gzip_types *;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .;
    server {{ listen 127.0.0.1:{port}; root .; }}
}}
"""
REQUESTS_PER_SECOND = 50


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def prepare_nginx(folder: Path, port: int, has_workers: bool) -> list[str]:
    folder.chmod(0o755)
    (folder / "index.html").write_text(" ".join(str(i * i) for i in range(3000)))
    text = CONFIGURATION.format(port=port, master="on" if has_workers else "off")
    (folder / "nginx.conf").write_text(text)
    return ["nginx", "-p", str(folder), "-e", "stderr", "-c", "nginx.conf"]


def memory(pids: list[int]) -> str:
    """Resident kilobytes: in all, and of that in shared memory, which is wick's rings."""
    statuses = [Path(f"/proc/{pid}/status").read_text() for pid in pids]
    whole, shared = (sum(int(status.split(field)[1].split()[0]) for status in statuses)
                     for field in ("VmRSS:", "RssShmem:"))
    return f"{whole:9} {shared:7}"


def nginx_processes(folder: Path) -> list[int]:
    first = int((folder / "nginx.pid").read_text())
    return [first, *map(int, Path(f"/proc/{first}/task/{first}/children").read_text().split())]


def load_for_a_minute(port: int) -> int:
    end, requests = time.monotonic() + 60, 0
    while time.monotonic() < end:
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
        connection.request("GET", "/", headers={"Accept-Encoding": "gzip"})
        response = connection.getresponse()
        requests += response.status == 200 and len(response.read()) > 0
        connection.close()
        time.sleep(1 / REQUESTS_PER_SECOND)
    return requests


def soak(wick: str, folder: Path, minutes: int, attach: bool) -> None:
    port = free_port()
    nginx = prepare_nginx(folder, port, has_workers=not attach)
    options = ["--every", "10s", "--keep", "6", "-o", f"{folder}/p.pb.gz", "-o", f"{folder}/p.html"]
    if attach:
        processes = [subprocess.Popen(nginx)]
        time.sleep(1)
        processes.insert(0, subprocess.Popen([wick, "attach", *options, str(processes[0].pid)]))
    else:
        processes = [subprocess.Popen([wick, "record", *options, "--", *nginx])]
    try:
        time.sleep(2)
        print("minute  requests  nginx kB  shared   wick kB  shared  wick fds  files")
        for minute in range(1, minutes + 1):
            requests, pid = load_for_a_minute(port), processes[0].pid
            print(f"{minute:6} {requests:9}", memory(nginx_processes(folder)), memory([pid]),
                  f"{len(list(Path(f'/proc/{pid}/fd').iterdir())):9}",
                  f"{len(list(folder.glob('p-*'))):6}", flush=True)
    finally:
        for process in processes:
            process.send_signal(signal.SIGTERM)
            process.wait(30)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wick", default="build/bin/wick")
    parser.add_argument("--minutes", type=int, default=30)
    parser.add_argument("--attach", action="store_true", help="use wick attach, not wick record")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        soak(arguments.wick, Path(folder), arguments.minutes, arguments.attach)


if __name__ == "__main__":
    main()
