"""Writing results: whole or not at all, and never over a file that is not ours."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from lvqkit.runtime.checkpoints import resumable
from lvqkit.runtime.errors import InputError

_INDEX = ".lvqkit-output.json"
_RESULT_FILES = ("report.html", "results.csv", "results.json")


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """Give a draft path to write to; it replaces `path` only if the block succeeds."""
    path = Path(path).resolve()
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a folder or a device. Name a file to write to.")
    path.parent.mkdir(parents=True, exist_ok=True)
    # The name ends as the real one does, since writers choose the format by it.
    draft = path.with_name(f".{os.urandom(4).hex()}.{path.name}")
    try:
        yield draft
        _flush(draft)
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def check_output_file(path: str | Path, inputs: Iterable[str | Path] = ()) -> Path:
    """Refuse, before any work, an output path that is one of the inputs or cannot be written."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write to.")
    if path.exists() and any(Path(given).exists() and path.samefile(given) for given in inputs):
        raise InputError(f"{path} is also an input, which would be lost. Name another file.")
    _check_writable(path.absolute().parent)
    return path


def resumable_beside(path: str | Path) -> AbstractContextManager[None]:
    """`resumable`, for a run whose output is the single file `path`."""
    return resumable(Path(path).with_name(f".{Path(path).name}.resume"))


def _check_writable(folder: Path) -> None:
    existing = next(parent for parent in (folder, *folder.parents) if parent.exists())
    if not existing.is_dir():
        raise InputError(f"{existing} is a file, not a folder. Choose another place for --out.")
    if not os.access(existing, os.W_OK):
        raise InputError(f"{existing} is not writable. Choose another place for --out.")


class OutputFolder:
    """The folder of a command's results. An index there records which command wrote which file.

    Make it before the work, so that a conflict over `names` shows at once::

        folder = OutputFolder(out, "compare")
        with folder.resumable():
            folder.publish({"results.csv": ...})
    """

    def __init__(self, path: str | Path, command: str, names: Iterable[str] = _RESULT_FILES):
        self.path = Path(path)
        self.command = command
        _check_writable(self.path.absolute())
        self._refuse_conflicts(names)

    def resumable(self) -> AbstractContextManager[None]:
        return resumable(self.path / f".lvqkit-{self.command}.resume")

    def publish(self, files: Mapping[str, bytes]) -> None:
        """Replace this command's earlier output by `files`, a mapping from relative path."""
        self._refuse_conflicts(files)
        earlier = self._read_index()
        index = earlier | dict.fromkeys(files, self.command)
        with ExitStack() as drafts:  # no file moves into place until all are written
            for name, content in files.items():
                draft = drafts.enter_context(atomic_path(self.path / name))
                draft.write_bytes(content)
                _flush(draft)  # a full disk may show only now
            self._write_index(index)
        for name, command in earlier.items():
            if command == self.command and name not in files:
                del index[name]
                if (self.path / name).resolve().is_relative_to(self.path.resolve()):
                    (self.path / name).unlink(missing_ok=True)
        self._write_index(index)

    def _refuse_conflicts(self, names: Iterable[str]) -> None:
        index = self._read_index()
        for name in names:
            if (self.path / name).exists() and index.get(name) != self.command:
                writer = f"by `lvqkit {index[name]}`" if name in index else "by something else"
                raise InputError(
                    f"{self.path / name} was written {writer}, and would be lost. "
                    "Move it, or choose another folder for --out."
                )

    def _read_index(self) -> dict[str, str]:
        with suppress(FileNotFoundError, ValueError, TypeError):
            return dict(json.loads((self.path / _INDEX).read_bytes()))
        return {}

    def _write_index(self, index: dict[str, str]) -> None:
        with atomic_path(self.path / _INDEX) as draft:
            draft.write_text(json.dumps(index, indent=1))
