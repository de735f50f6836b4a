"""Recording as it happens: the hook, the proxy and the watcher."""
