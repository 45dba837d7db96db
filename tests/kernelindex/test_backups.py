"""What `backup` and `restore` refuse. tests/releases and tests/faults restore real ones."""

from pathlib import Path

import pytest
import zstandard
from allauth.mfa.totp.internal.auth import TOTP
from django.core.management import CommandError, call_command

from tests.support.cast import upload

FIRST = Path(__file__).parents[1] / "releases/0.1.0"


def repacked(change):
    lines = zstandard.open(FIRST / "site.backup.zst").read()
    return zstandard.compress(change(lines))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: b"", "not a backup"),
        (lambda: b"PK\x03\x04", "not a backup"),
        (lambda: (FIRST / "catalog.jsonl.zst").read_bytes(), "export is read by `import`"),
        (lambda: (FIRST / "site.backup.zst").read_bytes()[:-500], "truncated|damaged"),
        (lambda: repacked(lambda lines: lines.removesuffix(b'{"end":true}\n')), "truncated"),
        (
            lambda: repacked(lambda lines: lines.replace(b'"formatVersion":1', b'"formatVersion":99', 1)),
            "newer release",
        ),
        (
            lambda: repacked(lambda lines: lines.replace(b'"runs","0001_initial"', b'"runs","0099_later"', 1)),
            "0099_later",
        ),
    ],
)
def test_a_file_that_cannot_be_restored_is_refused_with_its_cause(db, tmp_path, content, cause):
    (tmp_path / "file").write_bytes(content())
    with pytest.raises(CommandError, match=cause):
        call_command("restore", tmp_path / "file")


def test_a_site_in_use_is_never_restored_over(member):
    with pytest.raises(CommandError, match="has accounts or runs"):
        call_command("restore", FIRST / "site.backup.zst")


def test_another_secret_key_is_refused_where_two_factor_needs_the_old_one(db, monkeypatch):
    monkeypatch.setenv("SECRET_KEY", "another")
    with pytest.raises(CommandError, match="another SECRET_KEY"):
        call_command("restore", FIRST / "site.backup.zst")


def test_tables_that_are_newer_than_the_backup_are_refused(db, tmp_path):
    (tmp_path / "file").write_bytes(repacked(lambda lines: lines.replace(b',["sessions","0001_initial"]', b"", 1)))
    with pytest.raises(CommandError, match="older than this database"):
        call_command("restore", tmp_path / "file")


def test_a_shell_with_the_wrong_settings_never_replaces_a_good_backup(transactional_db, request, settings, tmp_path):
    def refused(cause):
        with pytest.raises(CommandError, match=cause):
            call_command("backup", file)
        assert file.read_text() == "the good one"

    (file := tmp_path / "site.backup.zst").write_text("the good one")
    refused("no account and no run")
    member, key = request.getfixturevalue("member"), settings.SECRET_KEY
    TOTP.activate(member, "JBSWY3DPEHPK3PXP")
    settings.SECRET_KEY = "another"
    refused("SECRET_KEY is not the site's own")
    settings.SECRET_KEY = key
    upload(member)
    settings.MEDIA_ROOT = tmp_path / "elsewhere"
    refused("2 stored files are missing")
    call_command("backup", file, skip_missing=True)
    assert zstandard.open(file).read().endswith(b'{"end":true}\n')
