"""Calls into the Go library, which run without the GIL and stop at Ctrl-C."""

import ctypes
import json
import os
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ._arrays import Array, strings

Reply = dict[str, Any]

_POLL_SECONDS = 0.05
_HANDLE, _ARRAY = ctypes.c_size_t, ctypes.POINTER(Array)
_SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "mercer_context": (_HANDLE, []),
    "mercer_cancel": (None, [_HANDLE]),
    "mercer_call": (_HANDLE, [_HANDLE, ctypes.c_char_p, _HANDLE, ctypes.c_char_p, _ARRAY, _ARRAY, _ARRAY, _ARRAY]),
    "mercer_header": (ctypes.c_char_p, [_HANDLE]),
    "mercer_copy": (None, [_HANDLE, ctypes.c_ssize_t, ctypes.c_void_p]),
    "mercer_model": (_HANDLE, [_HANDLE]),
    "mercer_release": (None, [_HANDLE]),
}

# The library is loaded at its first use, so that merely importing mercer leaves fork usable.
_loaded: ctypes.CDLL | None = None
_loader: int | None = None  # the process that loaded it


def library() -> ctypes.CDLL:
    """Return the library, unless this process is a fork of one that had started it, and so lacks its threads."""
    global _loaded, _loader
    _loader = _loader or os.getpid()
    if _loader != os.getpid():
        raise RuntimeError(
            "Mercer cannot run in a process that was forked after Mercer was used, since Go's threads do not survive fork: "
            "use multiprocessing.get_context('spawn'), joblib's default backend, or threads"
        )
    if _loaded is None:
        dll = ctypes.CDLL(str(Path(__file__).with_name("libmercer.so")))
        for name, (result, arguments) in _SIGNATURES.items():
            getattr(dll, name).restype, getattr(dll, name).argtypes = result, arguments
        _loaded = dll
    return _loaded


class Handle:
    """Something in Go's memory, which is released with this object."""

    def __init__(self, value: int) -> None:
        self.value, self._release, self._process = value, library().mercer_release, os.getpid()

    def __del__(self, getpid: Callable[[], int] = os.getpid) -> None:  # at exit, the module os may be gone
        if getpid() == self._process:
            self._release(self.value)


def call(
    name: str,
    model: Handle | None = None,
    settings: Any = None,
    *,
    x: Array | None = None,
    y: Array | None = None,
    weights: Array | None = None,
    folds: Array | None = None,
    brief: bool = False,
) -> Reply:
    """Make one of the calls of `internal/bridge`. One that is brief is not worth making interruptible."""
    dll = library()
    text = None if settings is None else json.dumps(settings, allow_nan=False).encode()

    def run(context: Handle | None) -> Handle:
        handles = [h.value if h else 0 for h in (context, model)]
        return Handle(dll.mercer_call(handles[0], name.encode(), handles[1], text, x, y, weights, folds))

    return _unpack(run(None) if brief else _interruptibly(run))


def _interruptibly(run: Callable[[Handle], Handle]) -> Handle:
    """Run a call on another thread, since Python handles a signal only between the main thread's own steps."""
    context = Handle(library().mercer_context())
    reply: Future[Handle] = Future()

    def work() -> None:  # it holds the call's arrays until Go has let go of them, even after an interrupt
        try:
            reply.set_result(run(context))
        except BaseException as error:
            reply.set_exception(error)

    try:
        threading.Thread(target=work, name="mercer", daemon=True).start()
        while not wait([reply], _POLL_SECONDS).done:
            pass
        return reply.result()
    finally:
        library().mercer_cancel(context.value)


def _unpack(reply: Handle) -> Reply:
    dll = library()
    header = json.loads(dll.mercer_header(reply.value).decode())
    match header.get("error"):
        case {"kind": "unconverged", "message": message}:
            warnings.warn(message, ConvergenceWarning, stacklevel=5)
        case {"kind": "os", "message": message, "errno": errno}:
            raise OSError(errno, message)
        case {"kind": kind, "message": message}:
            raise {"value": ValueError, "memory": MemoryError, "fault": RuntimeError}[kind](message)
    result: Reply = header.get("values", {})
    for i, entry in enumerate(header.get("arrays", ())):
        array = result[entry["name"]] = np.empty(entry["shape"], entry["type"])
        dll.mercer_copy(reply.value, i, array.ctypes.data)
    if header["model"]:
        result["model"] = Handle(dll.mercer_model(reply.value))
    return result


class Model:
    """A model in Go's memory. Its pickle is a model file.

    That file is read only when the model is first used. An error in unpickling would kill a worker of a forked
    `multiprocessing.Pool`, whose caller then waits for ever, while an error in the task itself reaches the caller.
    """

    def __init__(self, source: Handle | bytes, is_pipeline: bool = False, options: Any = None) -> None:
        self._state, self._is_pipeline = (source, options), is_pipeline

    def __reduce__(self) -> tuple[Any, ...]:
        source, _ = self._state
        return Model, (source if isinstance(source, bytes) else call("write", source)["result"].tobytes(), self._is_pipeline)

    def under(self, options: dict[str, Any]) -> Handle:
        """Return the model that computes with these options. It stays loaded on its backend until they change."""
        source, current = self._state
        if isinstance(source, bytes):
            source = call("read", settings=self._is_pipeline, x=strings([source]))["model"]
        assert isinstance(source, Handle)
        if options != current:
            moved: Handle = call("move", source, options, brief=True)["model"]
            self._state, source = (moved, options), moved
        return source


def backends() -> list[str]:
    """Return the names of the backends that work on this machine."""
    names: list[str] = call("backends")["backends"]
    return names
