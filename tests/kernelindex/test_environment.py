import pytest
from django.core.exceptions import ImproperlyConfigured

from kernelindex import environment


def test_the_secret_key_is_generated_once_and_kept_private(tmp_path, monkeypatch):
    monkeypatch.delenv("SECRET_KEY", raising=False)
    key = environment.secret_key(tmp_path)
    assert len(key) >= 50
    assert environment.secret_key(tmp_path) == key
    assert (tmp_path / "secret-key").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("name", "value", "read"),
    [
        ("DATABASE_URL", "mysql://me:hunter2@localhost/x", lambda: environment.database(environment.PACKAGE)),
        ("DATABASE_URL", "postgres://me:hunter2@localhost:port/x", lambda: environment.database(environment.PACKAGE)),
        ("EMAIL_URL", "localhost:25", environment.mail_server),
        ("SITE_URL", "example.org", environment.site_url),
        ("SITE_URL", "https://example.org/kernels", environment.site_url),
        ("GITHUB_CLIENT_SECRET", "hunter2", environment.sign_in_providers),
        ("KERNELINDEX_HOME", __file__, environment.home),
    ],
)
def test_a_bad_setting_is_refused_by_name_without_its_password(monkeypatch, name, value, read):
    monkeypatch.setenv(name, value)
    with pytest.raises(ImproperlyConfigured, match=name) as refused:
        read()
    assert "hunter2" not in str(refused.value)


def test_a_provider_is_offered_only_when_its_keys_are_set(monkeypatch):
    assert environment.sign_in_providers() == {}
    monkeypatch.setenv("ORCID_CLIENT_ID", "id")
    monkeypatch.setenv("ORCID_CLIENT_SECRET", "secret")
    assert list(environment.sign_in_providers()) == ["orcid"]


def test_commands_in_a_clone_use_the_state_that_make_run_left(tmp_path, monkeypatch):
    monkeypatch.delenv("KERNELINDEX_HOME")
    monkeypatch.setattr("runs.home.CLONE_STATE", tmp_path / ".state")
    monkeypatch.setattr("platformdirs.user_data_path", lambda *args, **kwargs: tmp_path / "data")
    assert environment.home().name == "data"
    (tmp_path / ".state").mkdir()
    assert environment.home().name == ".state"
