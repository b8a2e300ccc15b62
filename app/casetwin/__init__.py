"""The service: HTTP, storage, jobs, console, CLI and client."""
