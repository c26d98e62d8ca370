"""The whole deployment at a glance: one document, and the page that shows it."""
