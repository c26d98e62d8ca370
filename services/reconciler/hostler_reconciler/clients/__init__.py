"""The reconciler's calls to GitHub and to the scaler."""
