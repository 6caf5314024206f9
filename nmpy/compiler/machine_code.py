"""Turns LLVM text into callable machine code for this processor, and keeps it on disk."""

import contextlib
import hashlib
import os
import sys
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path

import llvmlite.binding as llvm
import platformdirs

from nmpy.syntax.files import drafted

# LLVM's global context, and the table of graph nodes, are for one thread at a time.
COMPILING = threading.RLock()
_DIGEST_SIZE = 32


def cache_folder(kind: str) -> Path:
    chosen = os.environ.get("NMPY_CACHE") if kind == "models" else None
    return Path(chosen) if chosen else platformdirs.user_cache_path("nmpy") / kind


@cache
def _processor() -> tuple[str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def target_machine(effort: int) -> llvm.TargetMachine:
    name, features = _processor()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(cpu=name, features=features, opt=effort, jit=True)


class Library:
    """Loaded machine code. Its addresses are valid while this object lives."""

    def __init__(self, folder: Path, identity: str, build: Callable[[], bytes]) -> None:
        """`identity` is all that the result of `build`, an object file, depends on."""
        key = repr((identity, _processor(), llvm.llvm_version_info, llvm.get_process_triple()))
        path = folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.o"
        with COMPILING:
            self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine(0))
            self._engine.add_object_file(llvm.ObjectFileRef.from_data(_stored(path) or _store(path, build())))
            self._engine.finalize_object()

    def address(self, name: str) -> int:
        return int(self._engine.get_function_address(name))


def object_code(text: str) -> bytes:
    # The graph has no redundant operations left, so that LLVM's passes would only cost time.
    return bytes(target_machine(1).emit_object(llvm.parse_assembly(text)))


def _stored(path: Path) -> bytes | None:
    """The code will run, so nobody else may have written it. A digest shows damage, which would crash the process."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        digest, code = file.read(_DIGEST_SIZE), file.read()
        if _is_private(os.fstat(file.fileno())) and digest == hashlib.sha256(code).digest():
            return code
    return None


def _is_private(status: os.stat_result) -> bool:
    return sys.platform == "win32" or (status.st_uid == os.geteuid() and not status.st_mode & 0o022)


def _store(path: Path, code: bytes) -> bytes:
    # A cache that cannot be written costs time and nothing else.
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with drafted(path, 0o600) as draft:
            draft.write_bytes(hashlib.sha256(code).digest() + code)
    return code
