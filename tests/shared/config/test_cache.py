import pytest

from hostler_shared.config import ConfigError, parse_config
from tests.support.foundation import settings


def cache(**keys):
    return parse_config(settings(cache=keys)).pools["linux"].cache


def test_paths_are_read_as_people_type_them():
    paths = cache(paths=["~/.gradle/", " ~/.gradle", "/opt//my tools/./bin"]).paths
    assert paths == ("~/.gradle", "/opt/my tools/bin")


@pytest.mark.parametrize(
    ("paths", "words"),
    [
        ([], "expected `paths`, or `docker: true`"),
        (["node_modules"], "starts with ~/ or /"),
        (["~/.cache/*"], "with no \\*"),
        (["$HOME/.npm"], "starts with ~/ or /"),
        (["~/a,upperdir=/etc"], "expected a directory"),
        (["~/../root"], "without \\.\\."),
        (["~/"], "below ~ or /"),
        (["/"], "would hide /bin"),
        (["/var/lib/docker"], "set `docker: true`"),
        (["~/.cache/pip", "~/.cache"], "~/.cache/pip is already kept with ~/.cache"),
    ],
)
def test_a_path_that_cannot_be_kept_is_refused(paths, words):
    with pytest.raises(ConfigError, match=words):
        cache(paths=paths)


def test_windows_has_no_cache():
    with pytest.raises(ConfigError, match="cache: cannot work with `os: windows`"):
        parse_config(settings(os="windows", cache={"docker": True}))
