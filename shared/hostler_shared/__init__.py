"""What the four services have in common."""

from hostler_shared.alias_finder import install

install()
