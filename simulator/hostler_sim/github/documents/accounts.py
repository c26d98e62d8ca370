"""Users, organizations and repositories, which are mostly links."""

from functools import lru_cache

from hostler_sim.github.accounts import Organization, Repository
from hostler_sim.github.documents.text import API, LONG_AGO, WEB, splice
from hostler_sim.github.wire import encode

_USER_LINKS = (
    "events followers following gists organizations received_events repos starred subscriptions"
)
_ORGANIZATION_LINKS = "events hooks issues members public_members repos"
_REPOSITORY_LINKS = (
    "archive assignees blobs branches collaborators comments commits compare contents"
    " contributors deployments downloads events forks git_commits git_refs git_tags hooks"
    " issue_comment issue_events issues keys labels languages merges milestones notifications"
    " pulls releases stargazers statuses subscribers subscription tags teams trees"
)
_REPOSITORY_COUNTS = (
    "forks forks_count network_count open_issues open_issues_count size stargazers_count"
    " subscribers_count watchers watchers_count"
)
_REPOSITORY_FLAGS = (
    "archived disabled has_discussions has_downloads has_issues has_pages has_projects has_wiki"
)


@lru_cache(maxsize=64)
def user(user_id: int, login: str, kind: str = "Organization") -> str:
    url = f"{API}/users/{login}"
    return encode(
        {
            "login": login,
            "id": user_id,
            "node_id": f"U_{user_id}",
            "avatar_url": f"{WEB}/{login}.png",
            "gravatar_id": "",
            "url": url,
            "html_url": f"{WEB}/{login}",
            **_links(url, _USER_LINKS),
            "type": kind,
            "site_admin": False,
        }
    )


def organization(owner: Organization) -> str:
    url = f"{API}/orgs/{owner.login}"
    return encode(
        {
            "login": owner.login,
            "id": owner.id,
            "node_id": f"O_{owner.id}",
            "url": url,
            **_links(url, _ORGANIZATION_LINKS),
            "avatar_url": f"{WEB}/{owner.login}.png",
            "description": None,
        }
    )


def repository(of: Repository, *, minimal: bool = False) -> str:
    return _repository(of.id, of.owner.id, of.full_name, of.private, minimal)


@lru_cache(maxsize=2_048)
def _repository(number: int, owner_id: int, full_name: str, private: bool, minimal: bool) -> str:
    login, _, name = full_name.partition("/")
    url = f"{API}/repos/{full_name}"
    fields = {
        "id": number,
        "node_id": f"R_{number}",
        "name": name,
        "full_name": full_name,
        "private": private,
        "html_url": f"{WEB}/{full_name}",
        "description": None,
        "fork": False,
        "url": url,
        **_links(url, _REPOSITORY_LINKS),
    }
    if not minimal:
        fields |= {
            "clone_url": f"{WEB}/{full_name}.git",
            "git_url": f"git://github.com/{full_name}.git",
            "ssh_url": f"git@github.com:{full_name}.git",
            "svn_url": f"{WEB}/{full_name}",
            "default_branch": "main",
            "visibility": "private" if private else "public",
            **dict.fromkeys(("homepage", "language", "license", "mirror_url")),
            **dict.fromkeys(("created_at", "updated_at", "pushed_at"), LONG_AGO),
            **dict.fromkeys(_REPOSITORY_COUNTS.split(), 0),
            **dict.fromkeys(_REPOSITORY_FLAGS.split(), False),
        }
    return splice(fields, owner=user(owner_id, login))


def _links(url: str, names: str) -> dict[str, str]:
    return {f"{name}_url": f"{url}/{name}" for name in names.split()}
