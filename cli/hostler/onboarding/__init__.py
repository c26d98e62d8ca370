"""Getting to a first config and a GitHub App: from nothing, or from another scaler."""
