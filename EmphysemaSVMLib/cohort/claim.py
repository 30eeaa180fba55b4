"""Which runs may share an output folder at one time: only different shards of one division."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from EmphysemaSVMLib.cohort.members import digest
from EmphysemaSVMLib.cohort.store import WORKSPACE, Slot
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.io.files import explained
from EmphysemaSVMLib.io.locks import locked

_GATE_WAIT_S = 120  # The wait is long because a cluster may start hundreds of shards at once.


@contextmanager
def claimed(out: Path, slots: Sequence[Slot], shard: tuple[int, int]) -> Iterator[None]:
    """Hold this shard's scans until the block ends, or refuse if another run may have some."""
    workspace = out / WORKSPACE
    # Shards are apart only if they count through the same scans in the same order.
    division = f"-of-{shard[1]}-{digest([slot.folder.name for slot in slots])}.lock"
    busy = EmphysemaSVMError(
        f"Another batch is running in {out}. Wait for it to end, or choose another output folder. "
        "Only different shards I of the same N and the same scans can run at once."
    )
    with explained("write to", out):
        workspace.mkdir(parents=True, exist_ok=True)
    with ExitStack() as run:
        # One run at a time looks and claims, so two that start together cannot both pass.
        with locked(workspace / "gate", _GATE_WAIT_S) as entered:
            if not entered:
                raise busy
            others = [file for file in workspace.glob("*.lock") if not file.name.endswith(division)]
            if any(map(_is_held, others)):
                raise busy
            if not run.enter_context(locked(workspace / f"{shard[0]}{division}")):
                raise busy
            for ended in others:
                with suppress(OSError):
                    ended.unlink()
        yield


def _is_held(lock: Path) -> bool:
    with locked(lock) as free:
        return not free
