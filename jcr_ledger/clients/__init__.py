"""What is known of each agent's client: a folder each, behind `contract.Client`, found through `registry`."""
