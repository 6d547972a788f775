import pytest

from genlore_server.memory import capacity

GIB = 1 << 30


def write_files(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        pytest.param({}, [], id="no cgroups"),
        pytest.param({"proc/self/cgroup": "0::/", "sys/fs/cgroup/memory.max": "max"}, [], id="unlimited"),
        pytest.param(
            {"proc/self/cgroup": "0::/", "sys/fs/cgroup/memory.max": GIB}, [GIB], id="v2 in a container"
        ),
        pytest.param(
            {
                "proc/self/cgroup": "0::/system.slice/a:b.service",
                "sys/fs/cgroup/system.slice/a:b.service/memory.max": "max",
                "sys/fs/cgroup/system.slice/a:b.service/memory.high": 3 * GIB,
                "sys/fs/cgroup/system.slice/memory.max": 2 * GIB,
                "sys/fs/cgroup/user.slice/memory.max": GIB,
            },
            [3 * GIB, 2 * GIB],
            id="v2 with a limit on an ancestor",
        ),
        pytest.param(
            {
                "proc/self/cgroup": "5:cpu,cpuacct:/other\n4:memory:/jobs/7\n0::/",
                "sys/fs/cgroup/memory/jobs/7/memory.limit_in_bytes": 2 * GIB,
                "sys/fs/cgroup/memory/other/memory.limit_in_bytes": GIB,
            },
            [2 * GIB],
            id="v1",
        ),
        pytest.param(
            {"proc/self/cgroup": "4:memory:/docker/abc", "sys/fs/cgroup/memory/memory.limit_in_bytes": GIB},
            [GIB],
            id="v1 in a container",
        ),
    ],
)
def test_reads_cgroup_limits(tmp_path, files, expected):
    write_files(tmp_path, files)
    assert capacity.read_cgroup_limits(tmp_path) == expected


def test_capacity_is_below_the_tightest_limit(monkeypatch):
    def compute_capacity(setting, cgroup_limits, address_limit):
        monkeypatch.setattr(capacity, "read_cgroup_limits", lambda: cgroup_limits)
        monkeypatch.setattr(capacity, "get_address_space_limit", lambda: address_limit)
        return capacity.compute_capacity(setting)

    from_setting = compute_capacity(2 * GIB, [], None)
    assert GIB < from_setting < 1.6 * GIB
    assert compute_capacity(8 * GIB, [2 * GIB, 2**63], None) == from_setting
    assert 0.9 * GIB < compute_capacity(8 * GIB, [], 2 * GIB) < from_setting
    assert compute_capacity(0, [2**63], None) == compute_capacity(0, [], None) > 0
