// A row holds only the start of a long text. The whole is put in when the row is opened or printed.
"use strict";

shell.ready("#steps", (list) => {
  shell.actions.unclamp = (button) => {
    button.textContent = button.previousElementSibling.classList.toggle("clamped") ? "Show all" : "Show less";
  };

  list.addEventListener("toggle", async ({ target }) => {
    const preview = target.matches("[open]:not(.opened-to-print)") && one("[data-preview]", target);
    const inspection = preview && (await inspector.read(one("[data-inspect]", target)).catch(() => null));
    const whole = inspection && one(`[data-whole=${preview.dataset.preview}] pre`, inspection);
    if (whole && whole.textContent.length > preview.firstChild.length) shell.swap(preview, whole);
  }, true);

  // Paper gets every step, with each prompt, reply, thought and command whole.
  printing.preparers.push(() => {
    const page = one(".more", list) && printing.loadNow("?page=1&through=end");
    if (page) steps.change(() => steps.adopt(page));
    for (const start of all(":is(.prose, .command):has(.cut)", list)) {
      const link = one("[data-inspect]", start.closest(".step"));
      const inspection = inspector.held(link) ?? printing.loadNow(link.href);
      const whole = inspection && one("[data-whole=value] pre, pre.command", inspection);
      if (whole) start.replaceChildren(start.matches("pre") ? whole.textContent : whole);
    }
    return printing.open(all("details:not([open]):has(.command, .prose, .callout)", list));
  });
});
