// A served timeline follows its session. The server sends only the rows that changed, and names the rest.
"use strict";

shell.ready("#steps[data-from]", (list) => {
  function renew(old, row) {
    row.classList.toggle("selected", old === steps.selected);
    one(".subagent", row)?.setAttribute("aria-expanded", one(".subagent", old).ariaExpanded);
    if (old === filter.exception) filter.exception = row;
    shell.swap(old, row);
    if (row === steps.selected && inspector.isOpen) inspector.show(row);
  }

  news.follow = () => steps.inTurn(async () => {
    const range = `?page=${list.dataset.from}&through=${one("#later") ? list.dataset.through : "end"}`;
    let page = await shell.load(`${range}&since=${one("#following").dataset.head}`);
    if (all("[data-unchanged]", page).some((row) => !document.getElementById(row.id))) page = await shell.load(range);
    const isAtEnd = !one("#later") && innerHeight + scrollY >= document.body.scrollHeight - 40;
    steps.change(() => {
      for (const row of all(".step:not([data-unchanged])", page)) {
        const old = document.getElementById(row.id);
        if (old) renew(old, row.cloneNode(true));
      }
      steps.adopt(page);
      news.swapParts("[data-live]", page);
    });
    if (isAtEnd && !player.isPlaying && !inspector.isOpen) scrollTo(0, document.body.scrollHeight);
  });
});
