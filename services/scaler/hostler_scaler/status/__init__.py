"""The deployment's status: one document, and the page that shows it."""
