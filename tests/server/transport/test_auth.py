import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from genlore_server.errors import StartupError, TokenExpiredError, UnauthenticatedError
from genlore_server.transport import auth
from genlore_server.transport.auth import TokenStore, issue_token
from genlore_server.transport.quota import NO_QUOTA, Quota, parse_expiry_option


@pytest.fixture
def path(tmp_path):
    return tmp_path / "tokens.toml"


def issue_header(path, extra_line="", **options):
    token = issue_token(path, "grader", [], ["a"], **options)
    path.write_text(f"{path.read_text()}{extra_line}\n")
    return f"Bearer {token}"


def test_entry_without_limits_has_the_keys_of_the_first_release(path):
    header = issue_header(path)
    assert [line.split()[0] for line in path.read_text().strip().splitlines()[1:]] == [
        "sha256",
        "read",
        "write",
    ]
    assert TokenStore(path).authenticate(header).quota == NO_QUOTA


def test_quota_and_expiry_round_trip(path):
    quota, expires = Quota(1, 2, 0.5, 4), parse_expiry_option("2999-06-30T17:00+02:00")
    header = issue_header(path, quota=quota, expires=expires)
    permissions = TokenStore(path).authenticate(header)
    assert permissions.quota == TokenStore(path).get_quota("grader") == quota
    assert permissions.expiry_time == datetime(2999, 6, 30, 15, tzinfo=UTC).timestamp()


@pytest.mark.parametrize("value", ["2001-02-03", "2001-02-03T00:00:00", "2001-02-03T02:00:00+02:00"])
def test_expiry_is_in_utc_unless_it_has_an_offset(path, value):
    header = issue_header(path, f"expires = {value}")
    with pytest.raises(TokenExpiredError, match='"grader" expired at 2001-02-03 00:00:00 UTC'):
        TokenStore(path).authenticate(header)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("max_runs = 0", "max_runs must be a positive integer, got 0"),
        ("max_running = 1.5", "max_running must be a positive integer"),
        ("max_threads = true", "max_threads must be a positive integer"),
        ("max_seconds = nan", "max_seconds must be a positive number"),
        ('max_seconds = "60"', "max_seconds must be a positive number"),
        ('expires = "2030-01-01"', "expires must be a date or date-time without quotes"),
        ("expires = 12:00:00", "expires must be a date"),
        ("expire = 2030-01-01", 'unknown key "expire"; did you mean "expires"'),
    ],
)
def test_invalid_value_is_reported_with_its_entry(path, line, expected):
    issue_header(path, line)
    with pytest.raises(StartupError, match=rf"\[grader\].*{expected}"):
        TokenStore(path)


@pytest.mark.parametrize("text", ["", "soon", "0d", "-1d", "2001-01-01", "2030-13-01", "9" * 30 + "d"])
def test_invalid_or_past_expiry_option_is_refused(text):
    with pytest.raises(ValueError, match="--expires must be"):
        parse_expiry_option(text)


async def sleep_with_token(store, header, seconds):
    async with store.enforce_validity(header):
        await asyncio.sleep(seconds)


def test_open_call_ends_at_the_expiry(path):
    header = issue_header(path, expires=datetime.now(UTC) + timedelta(seconds=0.2))
    with pytest.raises(TokenExpiredError):
        asyncio.run(sleep_with_token(TokenStore(path), header, 180))


def test_invalid_file_rejects_new_calls_but_not_open_ones(path, monkeypatch):
    monkeypatch.setattr(auth, "_RECHECK_INTERVAL_SECONDS", 0.01)
    header = issue_header(path)
    store = TokenStore(path)
    path.write_text("[grader")
    asyncio.run(sleep_with_token(store, header, 0.05))
    with pytest.raises(UnauthenticatedError):
        store.authenticate(header)
