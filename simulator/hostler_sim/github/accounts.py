"""Organizations, their repositories and their runner groups. Names ignore case."""

import itertools
from dataclasses import dataclass, field

DEFAULT_GROUP_ID = 1
_ENTERPRISES = "enterprises/"


@dataclass(eq=False)
class Repository:
    id: int
    owner: "Organization"
    name: str
    private: bool

    @property
    def full_name(self) -> str:
        return f"{self.owner.login}/{self.name}"


@dataclass(eq=False)
class Group:
    id: int
    name: str
    # These are full names in lower case. None admits all.
    repositories: tuple[str, ...] | None = None
    allows_public_repositories: bool = False
    workflows: tuple[str, ...] | None = None  # These are file names. None admits all.
    default: bool = False
    # It is the enterprise's, so the organization cannot register runners in it.
    inherited: bool = False

    def visible_to(self, repository: Repository) -> bool:
        return self.repositories is None or repository.full_name.lower() in self.repositories

    def admits(self, repository: Repository, workflow: str) -> bool:
        return (
            self.visible_to(repository)
            and (repository.private or self.allows_public_repositories)
            and (self.workflows is None or workflow in self.workflows)
        )


@dataclass(eq=False)
class Organization:
    id: int
    login: str
    repositories: dict[str, Repository] = field(default_factory=dict)
    groups: dict[int, Group] = field(
        default_factory=lambda: {DEFAULT_GROUP_ID: Group(DEFAULT_GROUP_ID, "Default", default=True)}
    )
    enterprise: "Enterprise | None" = field(default=None, repr=False)

    def ensure_group(self, name: str, inherited: bool = False) -> Group:
        for group in self.groups.values():
            if group.name == name and group.inherited == inherited:
                return group
        group = Group(max(self.groups) + 1, name, inherited=inherited)
        self.groups[group.id] = group
        return group


@dataclass(eq=False)
class Enterprise(Organization):
    """It has runners, groups and hooks as an organization does. Its login is `enterprises/SLUG`."""

    members: list[Organization] = field(default_factory=list, repr=False)

    @property
    def slug(self) -> str:
        return self.login.removeprefix(_ENTERPRISES)


# Where a runner is registered, or a hook is set.
Scope = Organization | Repository


def scope_name(scope: Scope) -> str:
    return scope.login if isinstance(scope, Organization) else scope.full_name


def owner_of(scope: Scope) -> Organization:
    return scope if isinstance(scope, Organization) else scope.owner


class Accounts:
    def __init__(self) -> None:
        self.organizations: dict[str, Organization] = {}
        self.enterprises: dict[str, Enterprise] = {}  # The keys are logins in lower case.
        self.repositories: dict[int, Repository] = {}
        self.former_names: dict[str, Repository] = {}  # The keys are full names in lower case.
        self._ids = itertools.count(7_001)

    def find(self, name: str) -> Scope | None:
        """The organization `owner`, the repository `owner/name`, or `enterprises/SLUG`."""
        if name.startswith(_ENTERPRISES):
            return self.enterprises.get(name.lower())
        login, _, repository = name.lower().partition("/")
        organization = self.organizations.get(login)
        if organization and repository:
            return organization.repositories.get(repository)
        return organization

    def ensure(self, name: str) -> Scope:
        is_repository = "/" in name and not name.startswith(_ENTERPRISES)
        return self.ensure_repository(name) if is_repository else self.ensure_organization(name)

    def ensure_enterprise(self, slug: str) -> Enterprise:
        if (login := _ENTERPRISES + slug.lower()) not in self.enterprises:
            self.enterprises[login] = Enterprise(next(self._ids), login)
        return self.enterprises[login]

    def ensure_organization(self, login: str) -> Organization:
        if login.startswith(_ENTERPRISES):
            return self.ensure_enterprise(login.removeprefix(_ENTERPRISES))
        if login.lower() not in self.organizations:
            self.organizations[login.lower()] = Organization(next(self._ids), login)
        return self.organizations[login.lower()]

    def ensure_repository(self, full_name: str) -> Repository:
        login, _, name = full_name.partition("/")
        if not login or not name or "/" in name:
            raise ValueError(f"a repository is named owner/name, not {full_name!r}")
        owner = self.ensure_organization(login)
        if name.lower() not in owner.repositories:
            repository = Repository(next(self._ids), owner, name, True)
            owner.repositories[name.lower()] = self.repositories[repository.id] = repository
            self.former_names.pop(full_name.lower(), None)
        return owner.repositories[name.lower()]

    def rename(self, repository: Repository, full_name: str) -> None:
        """The old name redirects until another repository takes it."""
        owner, old = repository.owner, repository.full_name.lower()
        login, _, name = full_name.partition("/")
        if login.lower() != owner.login.lower() or not name or self.find(full_name):
            raise ValueError(f"{full_name!r} is not a free name in {owner.login}")
        del owner.repositories[repository.name.lower()]
        repository.name = name
        owner.repositories[name.lower()] = self.former_names[old] = repository
        self.former_names.pop(full_name.lower(), None)
        for group in owner.groups.values():
            if group.repositories and old in group.repositories:
                others = (each for each in group.repositories if each != old)
                group.repositories = (*others, full_name.lower())

    def remove(self, repository: Repository) -> None:
        del repository.owner.repositories[repository.name.lower()], self.repositories[repository.id]
