"""The shapes of requests, results, jobs and model descriptions, shared by HTTP, the command line and Python."""
