"""Owner locks, and the removal of dead owners' files."""

import os

from genlore_kb.runs import owner_lock


def test_owner_is_alive_until_lock_is_closed(kb):
    lock = owner_lock.OwnerLock(kb)
    assert owner_lock.is_owner_alive(kb, lock.owner)
    assert owner_lock.is_owner_alive(kb, lock.owner)  # the check does not release the lock
    lock.close()
    assert not owner_lock.is_owner_alive(kb, lock.owner)
    assert not owner_lock.is_owner_alive(kb, None)
    assert not list(kb.parent.iterdir())


def test_remove_stale_files_removes_only_files_of_dead_owners(kb):
    live_lock = owner_lock.OwnerLock(kb)
    expected_paths = {live_lock.path, live_lock.create_scratch_path(), kb}
    for path in (
        *expected_paths,
        kb.with_name("genlore.db.lease-dead"),
        kb.with_name("genlore.db.lease-dead.copy"),
    ):
        path.touch()
        os.utime(path, (0, 0))
    kb.with_name("genlore.db.lease-dead.workbook").joinpath("sheets").mkdir(parents=True)
    (new_lock_path := kb.with_name("genlore.db.lease-new")).touch()
    owner_lock.remove_stale_files(kb)
    assert set(kb.parent.iterdir()) == expected_paths | {new_lock_path}
    live_lock.close()
