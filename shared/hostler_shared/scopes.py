"""The places at GitHub where runners are registered and jobs are looked for."""


class Scope(str):
    """An organization's login, or a repository's `owner/name`.

    It is a string, so it is compared, stored and sent as one.
    """

    __slots__ = ()

    @property
    def is_repository(self) -> bool:
        return "/" in self

    @property
    def owner(self) -> "Scope":
        """The organization or user that owns a repository. An organization is its own owner."""
        return Scope(self.partition("/")[0])

    @property
    def name(self) -> str:
        """A repository's name without its owner, or an organization's login."""
        return self.rpartition("/")[2]

    @property
    def api_path(self) -> str:
        return f"/repos/{self}" if self.is_repository else f"/orgs/{self}"
