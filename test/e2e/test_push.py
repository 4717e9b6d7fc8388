"""--push within a server's limits, and as OpenTelemetry's profiles."""
import collections
import gzip
import time

import pytest
from harness import CHECKED_WICK, WICK, compile_program, run
from reports import functions, saved, summary
from servers import DIRECT, server
from services import build_work


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return build_work(tmp_path_factory.mktemp("work"))


def varint(data, at):
    end = next(i for i in range(at, len(data)) if data[i] < 128) + 1
    return sum((byte & 127) << 7 * i for i, byte in enumerate(data[at:end])), end


def fields(data):
    """A protobuf message, as lists of values by field number."""
    found, at = collections.defaultdict(list), 0
    while at < len(data):
        key, at = varint(data, at)
        if key & 7 == 1:
            value, at = int.from_bytes(data[at:at + 8], "little"), at + 8
        else:
            value, at = varint(data, at)
        if key & 7 == 2:
            value, at = data[at:at + value], at + value
        found[key >> 3].append(value)
    return found


def field(data, *path):
    for number in path:
        data, = fields(data)[number] or [0]
    return data


def packed(data):
    at = 0
    while at < len(data):
        value, at = varint(data, at)
        yield value


def test_a_large_profile_arrives_whole_in_paced_parts(tmp_path):
    program = compile_program(tmp_path, "services/many_stacks.c", "-O1")
    with server((422, b"push rate limit exceeded")) as (url, requests):
        run(WICK, "record", "--push", url, "-o", tmp_path / "p.pb.gz", program, env=DIRECT)
    refused, *parts = requests
    bodies = [gzip.decompress(part.body) for part in parts]
    assert refused.body == parts[0].body and len(parts) > 1 and max(map(len, bodies)) <= 1 << 20
    assert len({field(body, 9) for body in bodies}) == len(parts)
    for earlier, later, body in zip(parts, parts[1:], bodies):
        assert later.time - earlier.time > len(body) / (4 << 20)
    totals = [functions(saved(tmp_path, part.body)).get("main", [0, 0])[1] for part in parts]
    assert sum(totals) == functions(tmp_path / "p.pb.gz")["main"][1]


def test_every_metric_is_pushed():
    with server() as (url, requests):
        run(WICK, "record", "-e", "cpu", "-e", "alloc", "--every", "1h", "--push", url,
            "/usr/bin/python3", "-c", "b'x' * (50 << 20)", env=DIRECT)
    names = {name for request in requests for name in fields(gzip.decompress(request.body))[6]}
    assert {b"cpu", b"alloc_space", b"alloc_objects"} <= names
    periods = {tuple(fields(body)[6][field(body, 11, i)] for i in (1, 2))
               for body in (gzip.decompress(request.body) for request in requests)}
    assert periods == {(b"cpu", b"nanoseconds"), (b"space", b"bytes")}


def otlp_totals(body):
    dictionary = fields(field(body, 2))
    mappings, locations, code, _, strings, attributes, stacks = (dictionary[i] for i in range(1, 8))
    assert {table[0] for table in (mappings, locations, code, strings, attributes, stacks)} == {b""}
    profile = field(body, 1, 2, 2)
    assert [strings[field(profile, kind, i)] for kind in (1, 5) for i in (1, 2)] \
        == [b"samples", b"count", b"cpu", b"nanoseconds"]
    assert 0 < time.time() - field(profile, 3) / 1e9 < 120
    totals = collections.defaultdict(lambda: [0, 0])
    for sample in fields(profile)[2]:
        count, = packed(field(sample, 4))
        value = count * field(profile, 6)
        names = [strings[field(code[field(locations[at], 3, 1)], 1)].decode()
                 for at in packed(field(stacks[field(sample, 1)], 1))]
        totals[names[0]][0] += value
        for name in set(names):
            totals[name][1] += value
    return {name: tuple(pair) for name, pair in totals.items()}


def test_otlp_has_the_profile_and_follows_its_variables(tmp_path, work):
    with server(503) as (url, requests):
        run(CHECKED_WICK, "record", "--push", "otlp", "-o", tmp_path / "p.pb.gz", work, "spin", 200,
            env={"OTEL_EXPORTER_OTLP_ENDPOINT": url + "/base", "PYROSCOPE_AUTH_TOKEN": "other",
                 "OTEL_EXPORTER_OTLP_HEADERS": "api-key=a%20b%3D, team = x", **DIRECT,
                 "OTEL_RESOURCE_ATTRIBUTES": "service.name=shop,zone=a%2Cb"})
    _, request = requests
    assert request.path == "/base/v1development/profiles" and not request.query
    assert [request.headers[key] for key in ("Content-Type", "api-key", "team", "Authorization")] \
        == ["application/x-protobuf", "a b=", "x", None]
    assert {field(pair, 1): field(pair, 2, 1) for pair in fields(field(request.body, 1, 1))[1]} \
        == {b"service.name": b"shop", b"zone": b"a,b"}
    sent, kept = otlp_totals(request.body), functions(tmp_path / "p.pb.gz")
    period = field(request.body, 1, 2, 2, 6)
    assert sent.keys() <= kept.keys() and sent["main"][1] > 100 * period
    assert sum(own for own, _ in sent.values()) \
        == pytest.approx(summary(tmp_path / "p.pb.gz")["total"], abs=period)
    # Each of a function's stacks is off by less than a period.
    assert sent["main"][1] == pytest.approx(kept["main"][1], abs=len(kept) * period)


@pytest.mark.parametrize("answer, status, message", [
    ((200, b"\x0a\x08\x08\x01\x12\x04full"), 125, "rejected it: full"),
    ((200, b"\x0a\x05\x12\x03old"), 0, "warns: old"),
    ((200, b'{"partialSuccess": {"rejectedProfiles": 1}}'), 125, "check the URL"),
    ((400, b"\x08\x03\x12\x03bad"), 125, "answered 400 bad")])
def test_otlp_answers_are_read(work, answer, status, message):
    with server(answer) as (url, requests):
        result = run(WICK, "record", "--every", "1h", "--push", "otlp", work, "spin", 20,
                     status=status, env={"OTEL_EXPORTER_OTLP_ENDPOINT": url, **DIRECT})
    assert message in result.stderr and len(requests) == 1


@pytest.mark.parametrize("is_otlp", [False, True])
def test_a_web_page_is_no_receipt(work, is_otlp):
    with server((200, b"\n<!DOCTYPE html><title>Log in</title>")) as (url, _):
        result = run(WICK, "record", "--every", "1h", "--push", "otlp" if is_otlp else url, work,
                     "spin", 20, status=125, env={"OTEL_EXPORTER_OTLP_ENDPOINT": url, **DIRECT})
    assert "check the URL" in result.stderr


def test_retry_after_is_kept(work):
    with server((429, b"later")) as (url, requests):
        run(WICK, "record", "--every", "1h", "--push", url, work, "spin", 20, env=DIRECT)
    refused, taken = requests
    assert taken.time - refused.time >= 1


def test_otlp_takes_a_whole_url_and_gzip(work):
    with server(500) as (url, requests):
        result = run(WICK, "record", "--every", "1h", "--push", "otlp", work, "spin", 50,
                     status=125,
                     env={"OTEL_EXPORTER_OTLP_PROFILES_ENDPOINT": url + "/own", **DIRECT,
                          "OTEL_EXPORTER_OTLP_COMPRESSION": "gzip", "OTEL_SERVICE_NAME": "shop"})
    request, = requests
    assert request.path == "/own" and request.headers["Content-Encoding"] == "gzip"
    assert field(gzip.decompress(request.body), 1, 1, 1, 2, 1) == b"shop"
    assert "answered 500" in result.stderr


@pytest.mark.parametrize("name, value", [("HEADERS", "a=secret%0D%0AHost: b"), ("HEADERS",
                                                                                "secret"),
                                         ("PROTOCOL", "grpc"), ("TIMEOUT", "1s"),
                                         ("ENDPOINT", "http://me:secret@localhost")])
def test_a_bad_otlp_variable_is_named(name, value):
    result = run(WICK, "record", "--every", "1h", "--push", "otlp", "true", status=125,
                 env={f"OTEL_EXPORTER_OTLP_{name}": value})
    assert name in result.stderr and "secret" not in result.stderr
