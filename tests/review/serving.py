import http.client
import json
import threading
from contextlib import closing, contextmanager
from urllib.parse import urlencode, urlsplit

from dataprep.review.server import review_server
from tests.helpers import by_id

LOUD = "<b>loud#?"


@contextmanager
def serving(out):
    """Run a server in this process, and give its address."""
    with review_server(out) as (server, address):
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield address
        finally:
            server.shutdown()


def ask(address, path, body=None, **headers):
    """The status and the body. A request with a body is a POST, as the page would send it."""
    place = urlsplit(address)
    if body is not None:
        headers = {"Origin": f"http://{place.netloc}"} | headers
    with closing(http.client.HTTPConnection(place.netloc, timeout=60)) as connection:
        method, body = ("GET", None) if body is None else ("POST", json.dumps(body))
        connection.request(method, place.path + path, body, {name: value for name, value in headers.items() if value})
        response = connection.getresponse()
        return response.status, response.read()


def entries(address, **query):
    status, body = ask(address, f"api/entries?{urlencode(query)}")
    assert status == 200, body
    return json.loads(body)["entries"]


def ids(address, **query):
    return [entry["id"] for entry in entries(address, **query)]


def naming(address, id):
    (entry,) = (entry for entry in entries(address, search=id) if entry["id"] == id)
    return urlencode({"id": id, "checksum": entry["checksum"]})


def save(address, id, **changes):
    return ask(address, f"api/save?{naming(address, id)}", {"changes": changes, "expected": {}})


def answer(address, path, body=None):
    status, content = ask(address, f"api/{path}", body)
    assert status == 200, content
    return json.loads(content)


def multiply(out, clips):
    """Make the dataset so many copies of one clip, with the ids 0000, 0001 and so on."""
    row = by_id(out)["a"]
    copies = (row | {"id": f"{number:04}", "source": f"{number:04}.wav"} for number in range(clips))
    (out / "manifest.jsonl").write_text("".join(json.dumps(copy) + "\n" for copy in copies))
