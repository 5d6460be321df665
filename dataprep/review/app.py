"""The addresses that the page calls. Each method named in `_ROUTES` answers one of them."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal, TypeVar
from wsgiref.types import StartResponse, WSGIEnvironment

import msgspec
from werkzeug.datastructures import ContentRange
from werkzeug.exceptions import BadRequest, Forbidden, HTTPException, NotFound, RequestedRangeNotSatisfiable
from werkzeug.routing import Map, RequestRedirect, Rule, Submount
from werkzeug.wrappers import Request, Response

from dataprep.audio.records import BadAudio
from dataprep.corrections.table import ACTIONS
from dataprep.dataset.clips import ClipStore
from dataprep.dataset.manifest import Row
from dataprep.errors import DataprepError, UsageError
from dataprep.files import printable
from dataprep.report.page import THEME
from dataprep.review import media, views
from dataprep.review.applying import Applier
from dataprep.review.edits import Conflict
from dataprep.review.guard import SAFETY_HEADERS, check_request
from dataprep.review.history import Step
from dataprep.review.index import Numbers
from dataprep.review.selection import Selection, fingerprint, save_subset, selected
from dataprep.review.workspace import Workspace, published_version

T = TypeVar("T")

_PAGE_FILES = {path.name: path for path in [THEME, *Path(__file__).with_name("page").iterdir()]}
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}

_READING = "overview state entries window clip audio waveform spectrogram histogram cut speakers".split()
_POSTED = "save count save_many undo subset settle apply limit".split()
_ROUTES = [
    Rule("/", endpoint="page_file", methods=["GET"]),
    Rule("/<name>", endpoint="page_file", methods=["GET"]),
    *(Rule(f"/api/{name}", endpoint=name, methods=["GET"]) for name in _READING),
    *(Rule(f"/api/{name}", endpoint=name, methods=["POST"]) for name in _POSTED),
]

# The csv module reads no cell of over 131,072 characters.
_Changes = dict[Literal["action", "text", "speaker"], Annotated[str, msgspec.Meta(max_length=100_000)]]


class _Save(msgspec.Struct, forbid_unknown_fields=True):
    """New values for some of a clip's cells, and what the page believes that they hold now."""

    changes: _Changes
    expected: dict[str, str]


class _Confirmed(msgspec.Struct, forbid_unknown_fields=True):
    selection: Selection
    fingerprint: str  # from `count`


class _SaveMany(_Confirmed):
    changes: _Changes


class _Subset(_Confirmed):
    name: str


class ReviewApp:
    """A WSGI application for one dataset. `find_corrections` gives the table that the dataset's runs apply."""

    def __init__(self, out: Path, token: str, find_corrections: Callable[[], Path]) -> None:
        self._out = out
        self._token = token
        self._find_corrections = find_corrections
        self._routes = Map([Submount(f"/{token}", _ROUTES)])
        self._applier = Applier(out)
        self._update = self._applier.progress
        self._lock = threading.Lock()
        self._latest = Workspace(out, find_corrections())

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        response = self._answer(Request(environ))
        response.headers.update(SAFETY_HEADERS)
        return response(environ, start_response)

    def _answer(self, request: Request) -> Response:
        try:
            check_request(request, self._token)
            endpoint, arguments = self._routes.bind_to_environ(request.environ).match()
            response: Response = getattr(self, endpoint)(request, **arguments)
            return response
        except RequestRedirect as redirect:
            return Response(status=redirect.code, headers={"Location": redirect.new_url})
        except HTTPException as error:
            return _refusal(error.description, error.code)
        except Conflict as error:
            return _refusal(error, 409)
        except (UsageError, msgspec.DecodeError, UnicodeDecodeError) as error:
            return _refusal(error, 400)
        except (DataprepError, BadAudio, OSError) as error:
            return _refusal(error, 500)

    @contextmanager
    def _workspace(self) -> Iterator[Workspace]:
        """The dataset and its corrections as they are on disk now, for one request at a time."""
        with self._lock:
            self._update = self._applier.progress  # noted first, so that "done" never comes with the earlier dataset
            if self._update.state != "running" and published_version(self._out) != self._latest.version:
                self._latest = Workspace(self._out, self._find_corrections())
            self._latest.edits.refresh()
            yield self._latest

    def page_file(self, request: Request, name: str = "index.html") -> Response:
        if name not in _PAGE_FILES:
            raise NotFound
        path = _PAGE_FILES[name]
        return Response(path.read_bytes(), mimetype=_MEDIA_TYPES[path.suffix])

    def overview(self, request: Request) -> Response:
        with self._workspace() as workspace:
            return _json(views.overview(workspace))

    def state(self, request: Request) -> Response:
        with self._workspace() as workspace:
            return _json(self._state(workspace))

    def entries(self, request: Request) -> Response:
        return self._view(request, views.page, views.Page)

    def window(self, request: Request) -> Response:
        return self._view(request, views.window, views.Window)

    def histogram(self, request: Request) -> Response:
        return self._view(request, views.histogram, views.Limit)

    def cut(self, request: Request) -> Response:
        return self._view(request, views.cut, views.Limit)

    def speakers(self, request: Request) -> Response:
        return self._view(request, views.speakers, views.SpeakerSearch)

    def clip(self, request: Request) -> Response:
        with self._workspace() as workspace:
            number, _ = _named_clip(workspace, request)
            return _json(workspace.entries.detailed(number))

    def audio(self, request: Request) -> Response:
        wav = media.WavFile(*self._playable_clip(request))
        response = Response(mimetype="audio/wav")
        response.accept_ranges = "bytes"  # a browser seeks by asking for a range
        start, stop = 0, wav.size
        if request.range is not None:
            if (wanted := request.range.range_for_length(wav.size)) is None:
                raise RequestedRangeNotSatisfiable(wav.size)
            start, stop = wanted
            response.status_code = 206
            response.content_range = ContentRange("bytes", start, stop, wav.size)
        response.response = wav.blocks(start, stop)
        response.content_length = stop - start
        return response

    def waveform(self, request: Request) -> Response:
        return _json(media.waveform(*self._playable_clip(request)))

    def spectrogram(self, request: Request) -> Response:
        return Response(media.spectrogram(*self._playable_clip(request)), mimetype="image/png")

    def save(self, request: Request) -> Response:
        wanted = _body(request, _Save)
        with self._workspace() as workspace:
            number, clip = _named_clip(workspace, request)
            step = workspace.edits.save(number, clip, _as_cells(wanted.changes), expected=wanted.expected)
            saved = {"step": step, "replaced_version": str(workspace.edits.replaced_version)}
            return _json(workspace.entries.detailed(number) | saved | {"state": self._state(workspace)})

    def count(self, request: Request) -> Response:
        selection = _body(request, Selection)
        with self._workspace() as workspace:
            return _json(views.selection(workspace, _selected(workspace, selection)))

    def save_many(self, request: Request) -> Response:
        wanted = _body(request, _SaveMany)
        with self._workspace() as workspace:
            step = workspace.edits.save_many(_confirmed(workspace, wanted), _as_cells(wanted.changes))
            return _json({"step": step, "state": self._state(workspace)})

    def undo(self, request: Request) -> Response:
        step: Step = msgspec.json.decode(request.get_data(), type=Step)
        with self._workspace() as workspace:
            restored, left = workspace.edits.undo(step)
            only = workspace.entries.listed(restored[0]) if len(restored) == 1 else None
            return _json({"restored": len(restored), "left": left, "clip": only, "state": self._state(workspace)})

    def subset(self, request: Request) -> Response:
        wanted = _body(request, _Subset)
        with self._workspace() as workspace:
            numbers = _confirmed(workspace, wanted)
            path, clips = save_subset(self._out, wanted.name, numbers, workspace.index, workspace.outlook)
            return _json({"path": printable(str(path)), "clips": clips})

    def settle(self, request: Request) -> Response:
        restore = msgspec.json.decode(request.get_data(), type=Literal["restore", "forget"]) == "restore"
        with self._workspace() as workspace:
            (workspace.edits.restore_overwritten if restore else workspace.edits.forget_overwritten)()
        return self.state(request)

    def apply(self, request: Request) -> Response:
        self._applier.start([])
        return self.state(request)

    def limit(self, request: Request) -> Response:
        """Apply, with one limit set. A limit without a value is removed."""
        limit = _body(request, views.Limit)
        with self._workspace() as workspace:
            views.check_limit(workspace, limit)
        value = "none" if limit.value is None else limit.value
        if not self._applier.start(["--set", f"select.{limit.bound}_{limit.column}={value}"]):
            raise Conflict("an update is running. Set the limit when it has finished.")
        return self.state(request)

    def _view(self, request: Request, view: Callable[[Workspace, T], dict[str, object]], asked: type[T]) -> Response:
        arguments = msgspec.convert(request.args.to_dict(), asked, strict=False)
        with self._workspace() as workspace:
            return _json(view(workspace, arguments) | {"state": self._state(workspace)})

    def _state(self, workspace: Workspace) -> dict[str, object]:
        return views.state(workspace) | {"update": self._update}

    def _playable_clip(self, request: Request) -> tuple[ClipStore, Row, int]:
        """Also gives the number of the track that is asked for."""
        with self._workspace() as workspace:
            number, clip = _named_clip(workspace, request)
            is_rejected = workspace.index.entry(number).rejection is not None
        path = PurePosixPath(clip.audio_filepath)
        if path.is_absolute() or ".." in path.parts:
            raise Forbidden("The manifest names audio outside the dataset's folder, which this page does not serve.")
        store = ClipStore(self._out)
        if is_rejected and store.size(clip.place) is None:
            raise NotFound("The audio of rejected clips was pruned. `dataprep update` converts it again.")
        names = clip.tracks or []
        track = request.args.get("track")
        if track and track not in names:
            raise NotFound(f"This clip has no track {track}.")
        return store, clip, names.index(track) if track else 0


def _body(request: Request, kind: type[T]) -> T:
    return msgspec.json.decode(request.get_data(), type=kind)


def _named_clip(workspace: Workspace, request: Request) -> tuple[int, Row]:
    for _, number, clip in workspace.index.find([(request.args.get("id", ""), request.args.get("checksum", ""))]):
        return number, clip
    raise NotFound("This clip is no longer in the dataset. Reload the page.")


def _selected(workspace: Workspace, selection: Selection) -> Numbers:
    return selected(selection, workspace.index, workspace.finder, workspace.outlook)


def _confirmed(workspace: Workspace, wanted: _Confirmed) -> Numbers:
    numbers = _selected(workspace, wanted.selection)
    if fingerprint(numbers, str(workspace.version)) != wanted.fingerprint:
        raise Conflict("other clips fit the selection now than when they were counted. Look at the new count.")
    return numbers


def _as_cells(changes: _Changes) -> dict[str, str]:
    cells: dict[str, str] = {column: _as_cell(value) for column, value in changes.items()}
    if cells.get("action", "") not in ("", *ACTIONS):
        raise BadRequest("The action must be drop, keep, fine or empty.")
    return cells


def _as_cell(value: str) -> str:
    """One line, without the characters that reading the table would drop."""
    kept = value.translate(dict.fromkeys(map(ord, "\0\x1a\ufeff")))
    return " ".join(kept.splitlines()).strip()


def _json(value: object) -> Response:
    return Response(msgspec.json.encode(value), mimetype="application/json")


def _refusal(message: object, status: int | None) -> Response:
    return Response(printable(str(message)), status, mimetype="text/plain")
