"""Serves thumbnails, and keeps each in a cache that nothing ever leaves."""
cache: dict[int, bytes] = {}


def load_photo(number: int) -> bytes:
    return bytes([number % 256]) * 400_000


def make_thumbnail(photo: bytes) -> bytes:
    return photo[::8]


def serve(number: int) -> bytes:
    cache[number] = make_thumbnail(load_photo(number))
    return cache[number]


for request in range(2000):
    serve(request)
