"""The worker: Celery tasks that claim jobs, around one engine that batches them."""
