"""The web server: a thin front on `findry.Workspace`."""
