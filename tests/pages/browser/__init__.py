"""The paths that people take, in a real browser. As a package, its tests share one browser and their servers."""
