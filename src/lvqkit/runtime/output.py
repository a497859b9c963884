"""Writing results: whole or not at all, and never over a file that is not ours."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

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


class _Entry(NamedTuple):
    command: str
    #: While a file is being replaced, both its old and its new content count as written.
    digests: list[str]


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Ledger:
    """A hidden file that tells which command wrote which file of a folder, and with what content.

    Files are named by their path within the folder.
    """

    def __init__(self, folder: Path, command: str, file: str = _INDEX) -> None:
        self._folder, self._command, self._file = folder, command, folder / file
        self._entries: dict[str, _Entry] = {}
        with suppress(FileNotFoundError, ValueError, TypeError):
            stored = dict(json.loads(self._file.read_bytes()))
            self._entries = {name: _Entry(**entry) for name, entry in stored.items()}

    @property
    def names(self) -> list[str]:
        """The files that this command wrote, and that are still there."""
        own = (name for name, entry in self._entries.items() if entry.command == self._command)
        return [name for name in own if (self._folder / name).is_file()]

    def is_intact(self, name: str) -> bool:
        """Whether this command wrote the file, and nobody has changed it since."""
        entry, path = self._entries.get(name), self._folder / name
        is_own = entry is not None and entry.command == self._command and path.is_file()
        return is_own and _digest(path) in self._entries[name].digests

    def refuse_loss(self, names: Iterable[str]) -> None:
        """Refuse if replacing one of these files would lose anything but this command's output."""
        for name in dict.fromkeys(names):
            path, entry = self._folder / name, self._entries.get(name)
            is_empty = path.is_file() and not path.stat().st_size
            if not path.exists() or is_empty or self.is_intact(name):
                continue
            if entry is None:
                cause = "was written by something else"
            elif entry.command != self._command:
                cause = f"was written by `lvqkit {entry.command}`"
            else:
                cause = "has been changed since lvqkit wrote it"
            raise InputError(
                f"{path} {cause}, and would be lost. Move it, or choose another place for --out."
            )

    def expect(self, drafts: Mapping[str, Path]) -> None:
        """Note the drafts that are about to replace these files, in case the run ends midway."""
        for name, draft in drafts.items():
            earlier = self._entries[name].digests if name in self._entries else []
            self._entries[name] = _Entry(self._command, [*earlier, _digest(draft)])
        self._save()

    def record(self, names: Iterable[str]) -> None:
        """Note these files as they are now, and forget those that are gone."""
        for name in names:
            self._entries[name] = _Entry(self._command, [_digest(self._folder / name)])
        self._entries = {n: e for n, e in self._entries.items() if (self._folder / n).exists()}
        self._save()

    def _save(self) -> None:
        entries = {name: entry._asdict() for name, entry in self._entries.items()}
        with atomic_path(self._file) as draft:
            draft.write_text(json.dumps(entries, indent=1))


class OutputFolder:
    """The folder of a command's results, of which a run replaces only those that are unchanged.

    Make it before the work, so that a conflict over `names` shows at once::

        folder = OutputFolder(out, "compare")
        with folder.resumable():
            folder.publish({"results.csv": ...})

    With `adding`, the run may leave earlier output alone, so a change there is no conflict yet.
    """

    def __init__(
        self,
        path: str | Path,
        command: str,
        names: Iterable[str] = _RESULT_FILES,
        *,
        adding: bool = False,
    ) -> None:
        self.path = Path(path)
        self.command = command
        _check_writable(self.path.absolute())
        Ledger(self.path, command).refuse_loss([*names, *([] if adding else self.earlier())])

    def resumable(self) -> AbstractContextManager[None]:
        return resumable(self.path / f".lvqkit-{self.command}.resume")

    def earlier(self) -> list[str]:
        """The files that earlier runs of this command have left."""
        return Ledger(self.path, self.command).names

    def publish(self, files: Mapping[str, bytes], *, keep_earlier: bool = False) -> None:
        """Write `files`, a mapping from relative path, and remove the rest of the earlier output.

        A file that has been changed is never removed.
        """
        ledger = Ledger(self.path, self.command)
        ledger.refuse_loss(files)
        with ExitStack() as stack:  # no file moves into place until all are written
            drafts = {}
            for name, content in files.items():
                draft = drafts[name] = stack.enter_context(atomic_path(self.path / name))
                draft.write_bytes(content)
                _flush(draft)  # a full disk may show only now
            ledger.expect(drafts)
        for name in set() if keep_earlier else set(ledger.names) - drafts.keys():
            path = self.path / name
            is_inside = path.resolve().is_relative_to(self.path.resolve())
            # Where letter case is ignored, an old name may mean a file that was just written.
            is_new = any(path.samefile(self.path / new) for new in drafts)
            if is_inside and not is_new and ledger.is_intact(name):
                path.unlink()
        ledger.record(drafts)
